"""PINCom: take the class of the member with the highest PIN (Ko and Windle, step A2)."""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from pincom.arrays import Bools, Floats, Ints
from pincom.model.curves import Curves, interpolate
from pincom.model.jit import Flags, Indices, Stack, Vector, kernel

_TIE = 1e-9


class Votes(NamedTuple):
    """Rows run along the last axis. A member that sat out has class -1 and a PIN of NaN."""

    member_classes: Ints
    member_pins: Floats
    predicted: Ints
    max_pin: Floats


@dataclass(frozen=True)
class Combination:
    """Each member's PIN as a function of its MaxP, and the members from best to worst.

    PINs within 1e-9 are tied, and the member with the best held-out accuracy then decides.
    """

    pins: Curves
    ranking: Ints

    def votes(self, probabilities: Floats, active: Bools) -> Votes:
        """Combine probabilities of shape (members, classes, rows)."""
        pins = self.pins
        return Votes(*_combine(probabilities, active, self.ranking, pins.x, pins.y, pins.starts))


@kernel
def _combine(
    probabilities: Stack, active: Flags, ranking: Indices, xs: Vector, ys: Vector, starts: Indices
) -> tuple[Ints, Floats, Ints, Floats]:
    members, n_classes, rows = probabilities.shape
    classes = np.full((members, rows), -1, np.int64)
    pins = np.full((members, rows), np.nan)
    max_pin = np.zeros(rows)
    for member in range(members):
        if not active[member]:
            continue
        max_p, classes[member] = np.full(rows, -1.0), 0
        for k in range(n_classes):
            for row in range(rows):
                leads = probabilities[member, k, row] > max_p[row]
                classes[member, row] = k if leads else classes[member, row]
                max_p[row] = probabilities[member, k, row] if leads else max_p[row]
        for row in range(rows):
            pins[member, row] = interpolate(xs, ys, starts[member], starts[member + 1], max_p[row])
            max_pin[row] = max(max_pin[row], pins[member, row])
    predicted = np.zeros(rows, np.int64)
    for member in ranking[::-1]:
        for row in range(rows):
            if pins[member, row] >= max_pin[row] - _TIE:
                predicted[row] = classes[member, row]
    return classes, pins, predicted, max_pin
