"""Piecewise-linear curves, and the recall-precision curve of a score."""

from dataclasses import dataclass

import numpy as np

from pincom.arrays import Floats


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
