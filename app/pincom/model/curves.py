"""Piecewise-linear curves: one, several for look-up inside kernels, and recall-precision."""

from collections.abc import Iterable
from dataclasses import dataclass
from typing import Self

import numpy as np

from pincom.arrays import Floats, Ints
from pincom.model.jit import Indices, Vector, kernel


@dataclass(frozen=True)
class Curve:
    """Linear between its knots and level outside them; `x` is strictly ascending."""

    x: Floats
    y: Floats

    def __call__(self, x: Floats | float) -> Floats:
        return np.asarray(np.interp(x, self.x, self.y))


@dataclass(frozen=True)
class RecallPrecision:
    """Precision and recall of the predictions that score at least a threshold.

    Precision never falls and recall never rises along `thresholds` (Ko and Windle).

    Examples
    --------
    >>> curve = RecallPrecision(np.array([0.2, 0.6]), np.array([0.5, 0.9]), np.array([0.5, 0.1]))
    >>> round(curve.threshold_for_precision(0.7), 6), round(curve.threshold_for_recall(0.4), 6)
    (0.4, 0.3)
    >>> curve.threshold_for_precision(0.95)
    inf
    """

    thresholds: Floats
    precision: Floats
    recall: Floats

    def precision_at(self, threshold: Floats | float) -> Floats:
        return Curve(self.thresholds, self.precision)(threshold)

    def recall_at(self, threshold: Floats | float) -> Floats:
        return np.asarray(np.interp(threshold, self.thresholds, self.recall, right=0.0))

    def threshold_for_precision(self, precision: float) -> float:
        """The lowest threshold that reaches `precision`: infinity if none does, 0 if all do."""
        if precision <= self.precision[0]:
            return 0.0
        return _first_crossing(self.thresholds, self.precision, precision, otherwise=np.inf)

    def threshold_for_recall(self, recall: float) -> float:
        """The highest threshold that keeps `recall`; 0, which keeps every row, if none does."""
        return _first_crossing(self.thresholds[::-1], self.recall[::-1], recall, otherwise=0.0)


def _first_crossing(x: Floats, rising: Floats, level: float, otherwise: float) -> float:
    after = int(np.searchsorted(rising, level))
    if after == len(rising):
        return otherwise
    around = slice(max(after - 1, 0), after + 1)
    return float(np.interp(level, rising[around], x[around]))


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
    if not x > xs[first]:  # NaN too, which must not lead past the knots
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
