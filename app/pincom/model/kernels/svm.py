"""An RBF support vector machine with probabilities by pairwise coupling.

Each pair of classes has a decision value and a sigmoid (Platt 1999). The pairs are coupled by the
second method of Wu, Lin and Weng (2004), with LIBSVM's stopping rule so that results match it.
"""

from dataclasses import dataclass
from typing import ClassVar

import numpy as np

from pincom.arrays import Floats, Ints
from pincom.model.arithmetic import affine_into, affine_room, exp
from pincom.model.jit import Indices, Matrix, Vector, WritableMatrix, inlined, kernel
from pincom.model.kernels.distance import Points

_LEAST_PAIR_PROBABILITY = 1e-7
_MOST_SWEEPS = 100


@dataclass(frozen=True)
class CoupledSvm:
    """Support vectors are sorted by class; pairs run (0, 1), (0, 2), ..., (1, 2), ..."""

    gives_scores: ClassVar[bool] = False

    points: Points
    gamma: float
    class_starts: Ints  # (classes + 1,)
    coefficients: Floats  # (points, classes - 1): against each other class, in order
    slopes: Floats  # per pair: P(first class) = 1 / (1 + exp(slope * sum + offset))
    offsets: Floats

    def __call__(self, x: Floats) -> Floats:
        distances = self.points.squared_distances(x)
        return _probabilities(
            distances, self.gamma, self.class_starts, self.coefficients, self.slopes, self.offsets
        )


@kernel
def to_gaussian(squared: WritableMatrix, gamma: float) -> None:
    flat = squared.ravel()
    for i in range(len(flat)):
        flat[i] = exp(-gamma * flat[i])


@inlined
def _class_sums(similarity: Floats, starts: Ints, coefficients: Floats) -> Floats:
    """What each class's support vectors add to its pairs: (classes, classes - 1, rows)."""
    classes, rows = len(starts) - 1, similarity.shape[1]
    sums, zeros = np.empty((classes, classes - 1, rows)), np.zeros(classes - 1)
    room = affine_room(classes, rows)
    for k in range(classes):
        first, last = starts[k], starts[k + 1]
        affine_into(similarity[first:last], coefficients[first:last], zeros, sums[k], room)
    return sums


@inlined
def _coupling_matrix(sums: Floats, slopes: Floats, offsets: Floats, rows: int) -> Floats:
    classes, pair = len(sums), 0
    wins = np.empty((len(slopes), rows))
    for i in range(classes):
        for j in range(i + 1, classes):
            slope, offset = slopes[pair], offsets[pair]
            for row in range(rows):
                wins[pair, row] = slope * (sums[i, j - 1, row] + sums[j, i, row]) + offset
            pair += 1
    flat = wins.ravel()
    for at in range(len(flat)):
        win = 1 / (1 + exp(flat[at]))
        flat[at] = min(max(win, _LEAST_PAIR_PROBABILITY), 1 - _LEAST_PAIR_PROBABILITY)
    q, pair = np.empty((classes, classes, rows)), 0
    for i in range(classes):
        for row in range(rows):
            q[i, i, row] = 0.0
    for i in range(classes):
        for j in range(i + 1, classes):
            for row in range(rows):
                q[i, j, row] = wins[pair, row] * (wins[pair, row] - 1)
            for row in range(rows):
                q[j, i, row] = wins[pair, row] * (wins[pair, row] - 1)
            for row in range(rows):
                q[i, i, row] += (1 - wins[pair, row]) * (1 - wins[pair, row])
            for row in range(rows):
                q[j, j, row] += wins[pair, row] * wins[pair, row]
            pair += 1
    return q


@inlined
def _couple(sums: Floats, slopes: Floats, offsets: Floats, rows: int) -> Floats:
    """Minimise p'Qp on the simplex by coordinate descent; p is rescaled only at the end."""
    classes, q = len(sums), _coupling_matrix(sums, slopes, offsets, rows)
    p, qp = np.ones((classes, rows)), np.zeros((classes, rows))
    total, pqp = np.full(rows, float(classes)), np.zeros(rows)
    for i in range(classes):
        for j in range(classes):
            for row in range(rows):
                qp[i, row] += q[i, j, row]
        for row in range(rows):
            pqp[row] += qp[i, row]
    change, error = np.empty(rows), np.empty(rows)
    for _ in range(max(_MOST_SWEEPS, classes)):
        for row in range(rows):
            change[row], error[row] = pqp[row] / total[row], 0.0
        for i in range(classes):
            for row in range(rows):
                error[row] = max(error[row], abs(qp[i, row] - change[row]))
        moving = 0.0
        for row in range(rows):
            # A row that has converged stands still while the others go on.
            error[row] = 1.0 if error[row] >= total[row] * 0.005 / classes else 0.0
            moving += error[row]
        if not moving:
            break
        for i in range(classes):
            for row in range(rows):
                gap = pqp[row] - qp[i, row] * total[row]
                change[row] = error[row] * gap / (q[i, i, row] * total[row])
            for row in range(rows):
                pqp[row] += change[row] * (change[row] * q[i, i, row] + 2 * qp[i, row])
            for row in range(rows):
                p[i, row] += change[row]
                total[row] += change[row]
            for j in range(classes):
                for row in range(rows):
                    qp[j, row] += change[row] * q[i, j, row]
    for i in range(classes):
        for row in range(rows):
            p[i, row] /= total[row]
    return p


@kernel
def _probabilities(
    squared: WritableMatrix,
    gamma: float,
    starts: Indices,
    coefficients: Matrix,
    slopes: Vector,
    offsets: Vector,
) -> Floats:
    to_gaussian(squared, gamma)
    sums, rows = _class_sums(squared, starts, coefficients), squared.shape[1]
    return _couple(sums, slopes, offsets, 1) if rows == 1 else _couple(sums, slopes, offsets, rows)
