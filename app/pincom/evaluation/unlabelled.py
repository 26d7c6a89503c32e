"""How many calls on unlabelled rows should be right (Ko and Windle, figures 8 and 9)."""

from typing import Literal

import numpy as np

from pincom.arrays import Floats
from pincom.evaluation.comparators import Ranked
from pincom.evaluation.measures import pic_of
from pincom.evaluation.predictions import NO_CLASS, PINCOM, by_pin
from pincom.fit.held_out import HeldOut
from pincom.fit.pin import recall_precision
from pincom.model.scorer import Scorer
from pincom.model.scores import Scores
from pincom.schemas.evaluation import Estimate, Unlabelled

_THRESHOLDS = np.arange(51) / 50


def estimate_unlabelled(
    scorer: Scorer, known: HeldOut, basis: str, scores: Scores, rows: int | None = None
) -> Unlabelled:
    """Count the calls above each cut-off, and give them the precision that it had in `known`.

    By PIC this is done class by class. Where `scores` is a sample, `rows` is what it stands for.
    """
    n_classes, rows = len(scorer.classes), rows or len(scores.predicted)
    estimates = []
    names = (PINCOM, *scorer.member_names)
    for name, old, new in zip(names, by_pin(known.scores), by_pin(scores), strict=True):
        correct = old.predicted == known.truth
        calls = _at_least(new.scores[new.predicted != NO_CLASS])
        right = calls * recall_precision(old.scores, correct).precision_at(_THRESHOLDS)
        estimates.append(_estimate(name, "pin", calls, right, new, rows))
        old_pic, new_pic = (pic_of(one, old, known.truth, n_classes) for one in (old, new))
        calls, right = np.zeros((2, len(_THRESHOLDS)))
        for k in range(n_classes):
            own, passing = old.predicted == k, _at_least(new_pic[new.predicted == k])
            calls += passing
            right += passing * recall_precision(old_pic[own], correct[own]).precision_at(
                _THRESHOLDS
            )
        estimates.append(_estimate(name, "pic", calls, right, new, rows))
    return Unlabelled(rows=rows, basis=basis, estimates=estimates)


def _at_least(scores: Floats) -> Floats:
    return np.asarray(len(scores) - np.searchsorted(np.sort(scores), _THRESHOLDS), np.float64)


def _estimate(
    name: str, score: Literal["pin", "pic"], calls: Floats, right: Floats, new: Ranked, rows: int
) -> Estimate:
    some, scored = calls > 0, len(new.scores)
    return Estimate(
        method=name,
        score=score,
        thresholds=_THRESHOLDS[some].tolist(),
        calls=(calls[some] * rows / scored).tolist(),
        correct=(right[some] * rows / scored).tolist(),
        precision=(right[some] / calls[some]).tolist(),
        recall=(right[some] / scored).tolist(),
    )
