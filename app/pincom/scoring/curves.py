"""Several piecewise-linear curves in flat arrays, for look-up inside kernels."""

from collections.abc import Iterable
from dataclasses import dataclass
from typing import Self

import numpy as np

from pincom.arrays import Floats, Ints
from pincom.calibration.curve import Curve
from pincom.scoring.jit import Indices, Vector, kernel


@dataclass(frozen=True)
class Curves:
    x: Floats
    y: Floats
    starts: Ints

    @classmethod
    def of(cls, curves: Iterable[Curve]) -> Self:
        xs, ys = zip(*((curve.x, curve.y) for curve in curves), strict=True)
        starts = np.cumsum([0, *map(len, xs)], dtype=np.int64)
        return cls(np.concatenate(xs, dtype=float), np.concatenate(ys, dtype=float), starts)

    def __getitem__(self, place: int) -> Curve:
        knots = slice(self.starts[place], self.starts[place + 1])
        return Curve(self.x[knots], self.y[knots])

    def at(self, which: Ints, x: Floats) -> Floats:
        """The value of curve `which[i]` at `x[i]`."""
        return _look_up(self.x, self.y, self.starts, which, x)


@kernel
def interpolate(xs: Vector, ys: Vector, first: int, end: int, x: float) -> float:
    """Linear between the knots `first` to `end`, and level outside them."""
    if x <= xs[first]:
        return float(ys[first])
    if x >= xs[end - 1]:
        return float(ys[end - 1])
    span = end - first
    while span > 1:
        half = span >> 1
        first += half * int(xs[first + half] <= x)
        span -= half
    share = (x - xs[first]) / (xs[first + 1] - xs[first])
    return float(ys[first] + share * (ys[first + 1] - ys[first]))


@kernel
def _look_up(xs: Vector, ys: Vector, starts: Indices, which: Indices, x: Vector) -> Floats:
    out = np.empty(len(x))
    for i in range(len(x)):
        out[i] = interpolate(xs, ys, starts[which[i]], starts[which[i] + 1], x[i])
    return out
