"""The one training: cross-validate, calibrate, and assemble the scorer.

The estimator, the workflows and every outer fold of an evaluation all come here.
"""

from collections.abc import Sequence
from concurrent.futures import ThreadPoolExecutor, wait
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
from numpy.typing import NDArray

from pincom.arrays import dense_rows, evenly
from pincom.fit.calibration import Calibrator, fit_temperatures, unlabelled_outputs
from pincom.fit.card import describe
from pincom.fit.cross_validation import Rounds, choose_rounds, cross_validate
from pincom.fit.expectations import UnlabelledScores, fit_labelled_odds, measure_expectations
from pincom.fit.held_out import HeldOut
from pincom.fit.missingness import active_members, plan_coverage
from pincom.fit.training_set import TrainingSet, prepare
from pincom.model.fitted_members import apply_temperatures
from pincom.model.scorer import Scorer
from pincom.model.value_profile import ValueProfile
from pincom.parallel import fitting_conditions, local_threads
from pincom.progress import Progress, silent
from pincom.schemas.card import ModelCard
from pincom.schemas.method import MethodOptions

_MOST_UNLABELLED_ROWS = 20_000
_MOST_PROFILED_VALUES = 30_000_000


@dataclass(frozen=True)
class Model:
    """A finished training. `classes` are the labels as they were given, in the scorer's order."""

    classes: NDArray[Any]
    scorer: Scorer
    card: ModelCard
    held_out: HeldOut


def fit_model(
    X: Any,
    y: Any,
    groups: Any,
    features: Sequence[str] | None,
    options: MethodOptions,
    members: Sequence[Any] | None = None,
    n_jobs: int = -1,
    progress: Progress = silent,
) -> Model:
    """Prepare a user's table, train on it, and describe the result. See `prepare`."""
    with fitting_conditions():
        data = prepare(X, y, groups, features, options, members, local_threads(n_jobs))
        rounds = choose_rounds(data, options.preset, options.folds, options.repeats)
        scorer, held_out, unlabelled = train(data, rounds, n_jobs, progress)
    card = describe(data, scorer, held_out, unlabelled, *rounds)
    return Model(data.classes, scorer, card, held_out)


def train(
    data: TrainingSet, rounds: Rounds, n_jobs: int = 1, progress: Progress = silent
) -> tuple[Scorer, HeldOut, UnlabelledScores | None]:
    """The scorer, its held-out predictions, and its scores for the unlabelled rows."""
    threads = local_threads(n_jobs)
    with ThreadPoolExecutor(1) as beside:
        profiling = beside.submit(_profile, data)
        if threads == 1:
            wait([profiling])
        coverage = plan_coverage(data)
        fitted, out_of_fold = cross_validate(data, coverage, rounds, n_jobs, progress)

    progress("calibrating", 0, len(out_of_fold))
    inverse_temperatures = fit_temperatures(data, fitted, out_of_fold[0])
    for found in out_of_fold:
        apply_temperatures(found.outputs, inverse_temperatures)
    background = unlabelled_outputs(data, fitted, inverse_temperatures)
    calibrator, calibrated = Calibrator(data, out_of_fold[0], background, threads), []
    for case, found in enumerate(out_of_fold):
        calibrated.append(calibrator.calibrate(found, active_members(data, coverage, case)))
        progress("calibrating", case + 1, len(out_of_fold))

    whole = calibrated[0]
    scorer = Scorer(
        features=data.features,
        classes=data.class_names,
        member_names=tuple(data.members),
        blocks=data.blocks,
        profile=profiling.result(),
        normalisers=data.rows.normalisers,
        coverage=coverage,
        fitted=fitted,
        inverse_temperatures=inverse_temperatures,
        combination=calibrator.combination,
        calibrations=tuple(one.calibration for one in calibrated),
        expectations=measure_expectations(data, whole),
    )
    if unlabelled := _score_unlabelled(data, scorer, threads):
        odds = fit_labelled_odds(data, whole, unlabelled)
        scorer = replace(scorer, expectations=replace(scorer.expectations, labelled_odds=odds))
    return scorer, whole.held_out, unlabelled


def _profile(data: TrainingSet) -> ValueProfile:
    everything = np.arange(data.rows.matrix.shape[0])
    sample = evenly(everything, max(100, _MOST_PROFILED_VALUES // data.rows.width))
    return ValueProfile.of(dense_rows(data.rows.matrix, sample))


def _score_unlabelled(data: TrainingSet, scorer: Scorer, threads: int) -> UnlabelledScores | None:
    unseen = evenly(np.setdiff1d(data.unlabelled, data.background), _MOST_UNLABELLED_ROWS)
    if not len(unseen):
        return None
    scores = scorer.score(data.rows.matrix[unseen], threads)
    return UnlabelledScores(scores, len(data.unlabelled) / len(unseen))
