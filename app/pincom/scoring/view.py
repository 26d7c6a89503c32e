"""What one member sees of a row: its columns, filled, scaled, weighted and maybe projected."""

from dataclasses import dataclass

import numpy as np

from pincom.arrays import LARGEST_VALUE, Floats, Ints
from pincom.scoring.arithmetic import affine
from pincom.scoring.jit import Indices, Matrix, Vector, kernel, step

AS_GIVEN, SHAPE, UNIT_LENGTH = 0, 1, 2
_GROUP = 8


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


@step
def _measure_rows(x: Floats, centred: bool, least: float, mean: Floats, factor: Floats) -> None:
    """Find each row's mean and inverse spread, and put its two summaries in the last lines."""
    width, rows = len(x) - 2, x.shape[1]
    for row in range(rows):
        total = squares = 0.0
        for j in range(width if centred else 0):
            total += x[j, row]
        mean[row] = middle = total / width
        for j in range(width):
            squares += (x[j, row] - middle) * (x[j, row] - middle)
        size = max(np.sqrt(squares / (width if centred else 1)), least)
        x[width, row], x[width + 1, row], factor[row] = middle, np.log(size), 1 / size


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
    out = np.empty((len(keep), n))
    # A few rows at a time, so that a wide row stays in the cache between the passes over it.
    x = np.zeros((width + 2, _GROUP if n > 1 else 1))
    mean, factor = np.zeros(_GROUP), np.ones(_GROUP)
    for first in range(0, n, _GROUP):
        count = min(_GROUP, n - first)
        for j in range(width):
            column, usual = np.uint64(columns[j]), fill[j]
            for row in range(count):
                value = rows[first + row, column]
                x[j, row] = (
                    usual if np.isnan(value) else min(max(value, -LARGEST_VALUE), LARGEST_VALUE)
                )
        if row_scaling != AS_GIVEN:
            _measure_rows(x, row_scaling == SHAPE, least_spread, mean, factor)
        for j in range(len(keep)):
            source, middle, weight = np.uint64(keep[j]), centre[j], scale[j]
            for row in range(count):
                value = x[source, row]
                value = (value - mean[row]) * factor[row] if source < width else value
                out[j, np.uint64(first + row)] = (value - middle) * weight
    return out
