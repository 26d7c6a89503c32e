"""Fit wide data in the span of its rows, which holds all that a penalised model can use."""

import numpy as np

from pincom.arrays import Floats


class RowSpan:
    """`coordinates` keeps every inner product between rows, in at most as many columns as rows."""

    def __init__(self, x: Floats) -> None:
        self._x = x
        self._inverse_root: Floats | None = None
        self.coordinates = x
        if x.shape[1] > 1.5 * len(x):
            sizes, axes = np.linalg.eigh(x @ x.T)
            real = sizes > 1e-10 * sizes[-1]
            roots, axes = np.sqrt(sizes[real]), axes[:, real]
            # The symmetric root spreads variance evenly over the columns, as in the features.
            self.coordinates = (axes * roots) @ axes.T
            self._inverse_root = (axes / roots) @ axes.T

    def on_features(self, weights: Floats) -> Floats:
        """Turn weights on the coordinates into the weights on features that score alike."""
        if self._inverse_root is not None:
            weights = self._x.T @ (self._inverse_root @ weights)
        return np.ascontiguousarray(weights, dtype=np.float64)
