"""Recall at a fixed precision, PIC for any method, and other figures of held-out predictions."""

from collections.abc import Sequence

import numpy as np

from pincom.arrays import Bools, Floats, Ints
from pincom.evaluation.comparators import Ranked
from pincom.evaluation.predictions import NO_CLASS
from pincom.fit.pin import class_precision_indices
from pincom.model.curves import RecallPrecision
from pincom.schemas.card import CurveCard
from pincom.schemas.evaluation import Delivered

_CURVE_POINTS = 40


def recalls_at(curve: RecallPrecision, precisions: Sequence[float]) -> list[float]:
    """The recall where the curve reaches each precision; 0 where it never does.

    Examples
    --------
    >>> curve = RecallPrecision(np.array([0.2, 0.6]), np.array([0.5, 0.9]), np.array([0.5, 0.1]))
    >>> [round(recall, 6) for recall in recalls_at(curve, [0.4, 0.7, 0.95])]
    [0.5, 0.3, 0.0]
    """
    return [float(curve.recall_at(curve.threshold_for_precision(one))) for one in precisions]


def pic_of(ranked: Ranked, known: Ranked, truth: Ints, n_classes: int) -> Floats:
    """The PIC of `ranked`, by curves fitted on `known` and its `truth`."""
    pic = np.zeros(len(ranked.scores))
    curves = class_precision_indices(known.scores, known.predicted, truth, n_classes)
    for k, curve in enumerate(curves):
        own = ranked.predicted == k
        pic[own] = curve(ranked.scores[own])
    return pic


def cross_fitted_pic(ranked: Ranked, truth: Ints, parts: Ints, n_classes: int) -> Floats:
    """Each prediction's PIC, by curves fitted on the other parts."""
    pic = np.zeros(len(truth))
    for part in np.unique(parts):
        own = parts == part
        pic[own] = pic_of(ranked.where(own), ranked.where(~own), truth[~own], n_classes)
    return pic


def delivered(asked: float, accepted: Bools, correct: Bools, total: int, rounds: int) -> Delivered:
    """`total` is the denominator of recall, in predictions."""
    calls, right = int(accepted.sum()), int((accepted & correct).sum())
    return Delivered(
        asked=asked,
        accepted=calls / rounds,
        correct=right / rounds,
        precision=right / calls if calls else None,
        recall=right / max(total, 1),
    )


def confusion_counts(truth: Ints, predicted: Ints, n_classes: int) -> Ints:
    """True class by predicted class, with a last row and column for what is in neither."""
    size = n_classes + 1
    cells = truth * size + np.where(predicted == NO_CLASS, n_classes, predicted)
    return np.bincount(cells, minlength=size * size).reshape(size, size)


def thinned(curve: RecallPrecision) -> CurveCard:
    """Enough points to draw the curve, closest together among the surest calls."""
    count = len(curve.thresholds)
    from_top = np.append(
        np.geomspace(1, count, _CURVE_POINTS), np.linspace(1, count, _CURVE_POINTS)
    )
    kept = np.unique(count - np.rint(from_top).astype(int))
    return CurveCard(**{name: part[kept].round(5).tolist() for name, part in vars(curve).items()})
