"""Temperature scaling: the one factor that turns a member's scores into log probabilities."""

import numpy as np

from pincom.arrays import Floats, Ints

_MOST_STEPS = 40


def fit_sharpness(scores: Floats, truth: Ints, rows: int | None = None) -> tuple[float, float]:
    """The factor that gives held-out scores their least log loss under softmax, and that loss.

    As in Platt's scaling, a target is a little short of certain, so that scores which make no
    mistake still get a finite factor and do not saturate at 1.

    Parameters
    ----------
    scores : ndarray of shape (n_classes, n_predictions)
        Minus infinity for a class that the fold lacked.
    truth : ndarray of shape (n_predictions,)
    rows : int, optional
        The distinct rows behind the predictions, where rows were predicted repeatedly.
    """
    known = np.isfinite(scores)
    places = np.arange(len(truth))
    fair = known[truth, places]
    gaps = np.where(known, scores - scores.max(axis=0), 0.0)
    size = float(-gaps.mean())
    if size <= 0 or not fair.any():
        return 1.0, np.inf
    doubt = 1 / ((rows or len(truth)) + 2)
    target = (1 - doubt) * gaps[truth, places] + doubt * gaps.sum(axis=0) / known.sum(axis=0)
    gaps, known, target = gaps[:, fair] / size, known[:, fair], target[fair] / size
    factor = 1.0
    for _ in range(_MOST_STEPS):
        shares = np.exp(factor * gaps) * known
        total = shares.sum(axis=0)
        weighted = shares * gaps / total
        mean = weighted.sum(axis=0)
        curvature = ((weighted * gaps).sum(axis=0) - mean**2).sum()
        newton = factor - (mean - target).sum() / max(curvature, 1e-12)
        # Never zero or negative, which would undo the member's own ranking of the classes.
        previous, factor = factor, float(np.clip(newton, max(factor / 3, 1e-3), factor * 3))
        if abs(factor - previous) < 1e-3 * factor:
            break
    return factor / size, float((np.log(total) - previous * target).mean())
