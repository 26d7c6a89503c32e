"""How far a row is from the centre of each class, for the distance guard."""

from dataclasses import dataclass

import numpy as np

from pincom.arrays import Bools, Floats, Ints
from pincom.model.jit import Indices, Matrix, Stack, Vector, kernel, summing

# Past this many standard deviations a gap counts linearly. Ordinary rows often have a spike in
# one gene, whereas strangers are somewhat off in many.
_KNEE = 2.0
# Scores this close may be equal once they are probabilities.
_TIE = 1e-9


@dataclass(frozen=True)
class Centroids:
    """The larger of two distances, each scaled so that about 1 is usual in the class.

    One weighs the features by `weights`, and the other takes them all alike.
    """

    centres: Floats  # (classes, features)
    weights: Floats
    factors: Floats  # (2, classes)
    offsets: Floats  # (2,)

    def distances(self, rows: Floats, classes: Ints, outputs: Floats) -> Floats:
        """From rows of shape (n, features) to distances of shape (all classes, n).

        Only a class that leads in some member's `outputs` can be called. The others get 1, as do
        those that are not among the `classes` fitted.
        """
        return _distances(
            rows, classes, outputs, self.centres, self.weights, self.factors, self.offsets
        )


@summing
def _damped_squares(row: Floats, centre: Floats, weights: Floats) -> tuple[float, float]:
    weighted = even = 0.0
    for j in range(len(row)):
        gap = abs(row[j] - centre[j])
        gap *= min(gap, _KNEE)
        weighted += weights[j] * gap
        even += gap
    return weighted, even


@kernel
def _leaders(outputs: Stack) -> Bools:
    members, classes, rows = outputs.shape
    leads, top = np.zeros((classes, rows), np.bool_), np.empty(rows)
    for member in range(members):
        top[:] = -np.inf
        for k in range(classes):
            for row in range(rows):
                top[row] = max(top[row], outputs[member, k, row])
        for k in range(classes):
            for row in range(rows):
                leads[k, row] |= outputs[member, k, row] >= top[row] - _TIE
    return leads


@kernel
def _distances(
    rows: Matrix,
    classes: Indices,
    outputs: Stack,
    centres: Matrix,
    weights: Vector,
    factors: Matrix,
    offsets: Vector,
) -> Floats:
    leads = _leaders(outputs)
    out = np.ones(leads.shape)
    for row in range(len(rows)):
        for place, k in enumerate(classes):
            if leads[k, row]:
                weighted, even = _damped_squares(rows[row], centres[place], weights)
                out[k, row] = max(
                    weighted * factors[0, place] + offsets[0], even * factors[1, place] + offsets[1]
                )
    return out


@kernel
def own_distances(rows: Matrix, classes: Indices, centres: Matrix, weights: Vector) -> Floats:
    """Both distances of each row to its own class, before scaling: (2, rows)."""
    out = np.empty((2, len(rows)))
    for row in range(len(rows)):
        out[0, row], out[1, row] = _damped_squares(rows[row], centres[classes[row]], weights)
    return out
