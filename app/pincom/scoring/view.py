"""What one member sees of a row: its columns, filled, scaled, weighted and maybe projected."""

from dataclasses import dataclass

import numpy as np

from pincom.arrays import Floats, Ints
from pincom.scoring.arithmetic import affine
from pincom.scoring.jit import Indices, Matrix, Vector, kernel

AS_GIVEN, SHAPE, UNIT_LENGTH = 0, 1, 2
_LARGEST = 1e30


@dataclass(frozen=True)
class View:
    """Preprocessing learnt from one fold's training rows.

    `row_scaling` acts across all of `columns`. SHAPE z-scores the row and appends its mean and
    the logarithm of its spread as two more features. `keep` then selects features, and `centre`
    and `scale` apply to those.
    """

    columns: Ints
    fill: Floats
    row_scaling: int
    least_spread: float
    keep: Ints
    centre: Floats
    scale: Floats
    projection: Floats | None = None

    def __call__(self, rows: Floats) -> Floats:
        """From normalised rows, (n, features), to the kernels' layout, (kept features, n)."""
        x = _apply(
            rows,
            self.columns,
            self.fill,
            self.row_scaling,
            self.least_spread,
            self.keep,
            self.centre,
            self.scale,
        )
        if self.projection is None:
            return x
        return affine(x, self.projection, np.zeros(self.projection.shape[1]))


@kernel
def _apply(
    rows: Matrix,
    columns: Indices,
    fill: Vector,
    row_scaling: int,
    least_spread: float,
    keep: Indices,
    centre: Vector,
    scale: Vector,
) -> Floats:
    n, width = len(rows), len(columns)
    x = np.empty((width + 2, n))
    for j in range(width):
        column, usual = columns[j], fill[j]
        for row in range(n):
            value = rows[row, column]
            x[j, row] = usual if np.isnan(value) else min(max(value, -_LARGEST), _LARGEST)
    mean, spread = np.zeros(n), np.zeros(n)
    if row_scaling == SHAPE:
        for j in range(width):
            for row in range(n):
                mean[row] += x[j, row]
        mean /= width
    if row_scaling != AS_GIVEN:
        for j in range(width):
            for row in range(n):
                x[j, row] -= mean[row]
                spread[row] += x[j, row] * x[j, row]
        for row in range(n):
            size = max(np.sqrt(spread[row] / (width if row_scaling == SHAPE else 1)), least_spread)
            x[width, row], x[width + 1, row], spread[row] = mean[row], np.log(size), 1 / size
        for j in range(width):
            for row in range(n):
                x[j, row] *= spread[row]
    out = np.empty((len(keep), n))
    for j in range(len(keep)):
        source, middle, factor = x[keep[j]], centre[j], scale[j]
        for row in range(n):
            out[j, row] = (source[row] - middle) * factor
    return out
