"""Members that work from a row's distances to stored points."""

from dataclasses import dataclass
from typing import ClassVar, Self

import numpy as np

from pincom.arrays import Floats, Ints
from pincom.model.arithmetic import affine, exp, squared_distances
from pincom.model.jit import Indices, Matrix, WritableMatrix, kernel


@dataclass(frozen=True)
class Points:
    """Training rows, laid out so that distances are one product."""

    doubled: Floats  # -2 times the points, (features, points)
    squared_norms: Floats

    @classmethod
    def of(cls, points: Floats) -> Self:
        points = points.astype(np.float64)
        return cls(np.ascontiguousarray(-2 * points.T), (points**2).sum(axis=1))

    def squared_distances(self, x: Floats) -> Floats:
        return squared_distances(x, self.doubled, self.squared_norms)


@dataclass(frozen=True)
class KernelRidge:
    """Ridge regression on class indicators, with the kernel exp(-decay * distance)."""

    gives_scores: ClassVar[bool] = True

    points: Points
    decay: float
    weights: Floats  # (points, classes)
    bias: Floats

    def __call__(self, x: Floats) -> Floats:
        similarity = self.points.squared_distances(x)
        to_similarity(similarity, self.decay)
        return affine(similarity, self.weights, self.bias)


@dataclass(frozen=True)
class Neighbours:
    """Votes of the nearest points. Of points equally far, the earlier ones vote.

    With `by_cosine`, rows have unit length and a vote weighs its cosine, or nothing where that
    is negative. A row with no weight at all is shared equally among the classes.
    """

    gives_scores: ClassVar[bool] = False

    points: Points
    labels: Ints
    n_classes: int
    count: int
    by_cosine: bool

    def __call__(self, x: Floats) -> Floats:
        distances = self.points.squared_distances(x)
        return _vote(distances, self.labels, self.n_classes, self.count, self.by_cosine)


@kernel
def to_similarity(squared: WritableMatrix, decay: float) -> None:
    flat = squared.ravel()
    for i in range(len(flat)):
        flat[i] = exp(-decay * np.sqrt(flat[i]))


@kernel
def _vote(squared: Matrix, labels: Indices, n_classes: int, count: int, by_cosine: bool) -> Floats:
    points, rows = squared.shape
    nearest = np.full((rows, count), np.inf)
    voters = np.zeros((rows, count), np.int64)
    for point in range(points):
        for row in range(rows):
            distance = squared[point, row]
            if distance < nearest[row, count - 1]:
                place = count - 1
                while place > 0 and nearest[row, place - 1] > distance:
                    nearest[row, place] = nearest[row, place - 1]
                    voters[row, place] = voters[row, place - 1]
                    place -= 1
                nearest[row, place], voters[row, place] = distance, labels[point]
    out = np.zeros((n_classes, rows))
    for row in range(rows):
        total = 0.0
        for place in range(count):
            weight = max(1 - nearest[row, place] / 2, 0.0) if by_cosine else 1.0
            out[voters[row, place], row] += weight
            total += weight
        for k in range(n_classes):
            out[k, row] = out[k, row] / total if total > 0 else 1 / n_classes
    return out
