"""What to expect of a model: the precision it can reach, and its calls on unlabelled rows."""

from dataclasses import dataclass

import numpy as np

from pincom.arrays import Floats
from pincom.fit.calibration import Calibrated
from pincom.fit.regressions import Shrinkage, fit_class_logistic
from pincom.fit.training_set import TrainingSet
from pincom.model.missingness_calibration import LIKELY
from pincom.model.scorer import Expectations
from pincom.model.scores import Scores

_PRECISIONS = np.append(np.arange(5, 100) / 100, (0.995, 0.999))
_LABELLED_SHRINKAGE = Shrinkage(
    first_slope=0, intercept=0.01, slopes=0.1, class_intercepts=0.5, class_slopes=0.5
)


@dataclass(frozen=True)
class UnlabelledScores:
    """Scores of unlabelled training rows that no member saw; each stands for `weight` rows."""

    scores: Scores
    weight: float


def precisions_beyond(reachable: float) -> Floats:
    """Those for which a model keeps how many more rows it would take."""
    return np.asarray(_PRECISIONS[reachable < _PRECISIONS])


def measure_expectations(data: TrainingSet, whole: Calibrated) -> Expectations:
    held_out, levels = whole.held_out, whole.calibration.levels
    reachable = levels.curves.y[levels.curves.starts[1:] - 1]
    reachable[-1] = reachable[np.append(levels.on_its_own, True)].max()
    beyond = precisions_beyond(reachable[-1])
    predicted = np.bincount(held_out.scores.predicted, minlength=data.n_classes)
    return Expectations(
        labelled_rows=len(data.y),
        # Not the counts: a class whose probabilities run high would seem to flood every batch.
        class_shares=np.maximum(held_out.scores.probabilities.mean(axis=1), 1e-9),
        predicted_shares=predicted / predicted.sum(),
        reachable=reachable,
        precisions=beyond,
        growth=whole.pooled_tails.growth_needed(beyond),
        by_max_pin=held_out.curve(),
        labelled_odds=None,
    )


def fit_labelled_odds(data: TrainingSet, whole: Calibrated, unlabelled: UnlabelledScores) -> Floats:
    """Regress whether a call is on a labelled row on its confidence and class."""
    held_out = whole.held_out
    scores = Scores.join([held_out.scores, unlabelled.scores])
    labelled = np.arange(len(scores.guard)) < len(held_out.truth)
    weights = np.where(labelled, len(data.y) / len(held_out.truth), unlabelled.weight)
    # The many rows that are never called would otherwise set the fit.
    weights *= (scores.guard == 0) * np.where(scores.confidence >= LIKELY, 1, 0.02)
    return fit_class_logistic(
        scores.confidence[None],
        scores.predicted,
        data.n_classes,
        labelled,
        weights,
        _LABELLED_SHRINKAGE,
    )
