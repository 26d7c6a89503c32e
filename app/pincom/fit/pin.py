"""PIN, PIC and recall-precision curves, as Ko and Windle define them."""

import numpy as np
from scipy.optimize import isotonic_regression

from pincom.arrays import Bools, Floats, Ints
from pincom.model.curves import Curve, RecallPrecision


def recall_precision(scores: Floats, correct: Bools, total: int | None = None) -> RecallPrecision:
    """Fit the recall-precision curve of held-out predictions.

    Precision is an isotonic regression of the tail precision on the score, with one point per
    prediction. Tied scores are kept or dropped together.

    Parameters
    ----------
    scores, correct : ndarray of shape (n_predictions,)
    total : int, optional
        The denominator of recall; by default, all predictions.

    Returns
    -------
    RecallPrecision
        Zero everywhere when there is no prediction.

    Examples
    --------
    >>> recall_precision(np.array([0.9, 0.6, 0.4]), np.array([True, False, True])).precision
    array([0.58333333, 0.58333333, 1.        ])
    """
    if not len(scores):
        return RecallPrecision(np.zeros(1), np.zeros(1), np.zeros(1))
    thresholds, place, ties = np.unique(scores, return_inverse=True, return_counts=True)
    kept = np.cumsum(ties[::-1])[::-1]
    right = np.cumsum(np.bincount(place, correct)[::-1])[::-1]
    precision = np.minimum(isotonic_regression(right / kept, weights=ties).x, 1.0)
    return RecallPrecision(thresholds, precision, right / max(total or len(scores), 1))


def precision_index(scores: Floats, correct: Bools) -> Curve:
    """PIN as a function of MaxP; given one predicted class's MaxPIN, its PIC."""
    curve = recall_precision(scores, correct)
    rises = np.diff(curve.precision) != 0
    knots = np.append(True, rises) | np.append(rises, True)
    return Curve(curve.thresholds[knots], curve.precision[knots])


def class_precision_indices(
    scores: Floats, predicted: Ints, truth: Ints, n_classes: int
) -> list[Curve]:
    """PIC for each class, as a function of PIN or MaxPIN; 0 for a class never predicted."""
    return [
        precision_index(scores[predicted == k], truth[predicted == k] == k)
        for k in range(n_classes)
    ]


def class_recall_precision(
    scores: Floats, predicted: Ints, truth: Ints, n_classes: int
) -> list[RecallPrecision]:
    """The curve inside each predicted class; recall counts the rows truly of that class."""
    return [
        recall_precision(
            scores[predicted == k], truth[predicted == k] == k, int((truth == k).sum())
        )
        for k in range(n_classes)
    ]
