"""Weigh a table's features by what they say about all classes together."""

import numpy as np
from sklearn.utils.extmath import randomized_svd

from pincom.arrays import Floats, Ints
from pincom.fit.pairs.learners import PairTask, inverse_of
from pincom.fit.pairs.sources import TABLE_SHARPNESS
from pincom.model.pairs.arithmetic import singles

_MOST_ROWS, _MOST_ANNOTATED, _MOST_TARGETS = 1300, 1100, 150
_STEPS, _RATE, _DECAY = 12, 0.12, 0.03


def fit_feature_weights(task: PairTask, rows: Ints, points: Floats, penalty: float) -> Floats:
    """A few steps up the marginal likelihood of kernel ridge, from equal weights.

    `points` has the shape (all rows, features), and only the classes of `rows` are read.
    """
    rows = task.rng.permutation(rows)
    annotated = np.diff(task.memberships.starts)[rows] > 0
    first = annotated & (np.cumsum(annotated) <= _MOST_ANNOTATED)
    rows = np.concatenate((rows[first], rows[~annotated], rows[annotated & ~first]))[:_MOST_ROWS]
    targets, points = task.memberships.matrix[rows].toarray(), points[rows] - points[rows].mean(0)
    targets -= targets.mean(axis=0)
    logs, momentum, size = np.zeros(points.shape[1]), np.zeros(points.shape[1]), 0.0
    if not (targets.any() and points.any()):
        return np.exp(logs)
    if min(targets.shape) > _MOST_TARGETS:
        left, strengths, _ = randomized_svd(targets, _MOST_TARGETS, n_iter=1, random_state=0)
        targets = singles(left * strengths)
    for step in range(1, _STEPS + 1):
        slope = _slope(singles(points * np.exp(logs)), targets, penalty)
        momentum = 0.7 * momentum + 0.3 * slope
        size = 0.9 * size + 0.1 * float(np.mean(slope**2)) + 1e-20
        logs += _RATE * momentum / (1 - 0.7**step) / np.sqrt(size / (1 - 0.9**step)) - _DECAY * logs
    return np.exp(logs)


def _slope(x: Floats, targets: Floats, penalty: float) -> Floats:
    """By the log of each weight, while the usual distance between the centred rows stays at 1."""
    x = x / np.sqrt(2 * x.var(axis=0).sum())
    norms = (x * x).sum(axis=1)
    distances = np.sqrt(np.maximum(norms[:, None] + norms - 2 * x @ x.T, 1e-6))
    kernel = np.exp(-TABLE_SHARPNESS * distances)
    inverse = inverse_of(kernel.copy(), penalty)
    fitted = inverse @ targets
    pull = fitted @ fitted.T * (len(x) / np.vdot(fitted, targets)) - inverse
    pull *= kernel / distances
    np.fill_diagonal(pull, 0)
    slope = ((pull @ x) * x).sum(axis=0) - pull.sum(axis=1) @ (x * x)
    return np.asarray(slope - 2 * x.var(axis=0) * slope.sum(), np.float64)
