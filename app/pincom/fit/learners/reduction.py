"""Fit wide data in fewer directions: its components, or the span of its rows."""

from collections.abc import Callable, Iterable
from dataclasses import replace

import numpy as np
from sklearn.utils.extmath import randomized_svd

from pincom.arrays import Floats, Ints
from pincom.model.rows import Rows
from pincom.model.view import View


def reduce_view(
    view: View, sample: Rows, parts: Callable[[], Iterable[Rows]], y: Ints, count: int, seed: int
) -> tuple[View, Floats]:
    """Project onto `count` principal components, and onto one more direction for each class.

    Components alone lose the faint differences that many rows make plain. They come from
    `sample`. A class's direction is the sum of all rows, which `parts` gives in the order of `y`,
    each weighted by what the components leave unexplained of its being in that class.

    Returns the view, and those rows as members should learn them: each without its own term in
    the sums. Otherwise a small class would seem to lie far out, where no new row of it does.
    """
    x = view(sample).astype(np.float32)
    axes = randomized_svd(x, min(count, *x.shape), n_iter=2, random_state=seed)[2].astype(float)
    components = _project(view, axes, parts())
    design, indicators = np.insert(components, 0, 1.0, axis=1), y[:, None] == np.unique(y)
    weights = indicators - design @ (np.linalg.pinv(design.T @ design) @ (design.T @ indicators))
    sums, squares = _weighted_sums(map(view, parts()), weights)
    sums -= sums @ axes.T @ axes
    lengths = np.maximum(np.linalg.norm(sums, axis=1), 1e-6)
    directions = sums / lengths[:, None]
    own_terms = weights * (squares - (components**2).sum(axis=1))[:, None] / lengths
    seen = np.hstack((components, _project(view, directions, parts()) - own_terms))
    spread = np.sqrt(max(float(np.mean(seen**2)), 1e-30))
    projection = np.ascontiguousarray(np.vstack((axes, directions)).T / spread)
    return replace(view, projection=projection), seen / spread


def _project(view: View, axes: Floats, parts: Iterable[Rows]) -> Floats:
    return np.vstack(list(map(replace(view, projection=np.ascontiguousarray(axes.T)), parts)))


def _weighted_sums(parts: Iterable[Floats], weights: Floats) -> tuple[Floats, Floats]:
    """The rows summed by each column of `weights`, and each row's squared length."""
    sums, squares, first = np.zeros(1), np.empty(len(weights)), 0
    for x in parts:
        own = slice(first, first := first + len(x))
        sums = sums + weights[own].T @ x
        squares[own] = np.einsum("ij,ij->i", x, x)
    return sums, squares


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
