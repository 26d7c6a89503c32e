"""How far a row is from the centre of each class, for the distance guard."""

from dataclasses import dataclass
from typing import ClassVar

import numpy as np

from pincom.arrays import Floats
from pincom.scoring.jit import Matrix, Vector, kernel

# Past this many standard deviations a gap counts linearly. Ordinary rows often have a spike in
# one gene, whereas strangers are somewhat off in many.
KNEE = 2.0


@dataclass(frozen=True)
class Centroids:
    """The larger of two distances, each scaled so that about 1 is usual in the class.

    One weighs the features by `weights`, and the other takes them all alike.
    """

    gives_scores: ClassVar[bool] = False

    centres: Floats  # (classes, features)
    weights: Floats
    factors: Floats  # (2, classes)
    offsets: Floats  # (2,)

    def __call__(self, x: Floats) -> Floats:
        return _distances(x, self.centres, self.weights, self.factors, self.offsets)


@kernel
def _distances(
    x: Matrix, centres: Matrix, weights: Vector, factors: Matrix, offsets: Vector
) -> Floats:
    rows = x.shape[1]
    out, weighted, even = np.empty((len(centres), rows)), np.empty(rows), np.empty(rows)
    for k in range(len(centres)):
        for row in range(rows):
            weighted[row] = even[row] = 0.0
        for j in range(len(x)):
            centre, weight = centres[k, j], weights[j]
            for row in range(rows):
                gap = abs(x[j, row] - centre)
                gap *= min(gap, KNEE)
                weighted[row] += weight * gap
                even[row] += gap
        for row in range(rows):
            out[k, row] = max(
                weighted[row] * factors[0, k] + offsets[0], even[row] * factors[1, k] + offsets[1]
            )
    return out
