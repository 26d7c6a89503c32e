"""What one member sees of a row: its columns, filled, scaled, weighted and maybe projected."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from pincom.arrays import LARGEST_VALUE, Floats, Ints
from pincom.model.arithmetic import sum_lines
from pincom.model.jit import Columns, IndexMatrix, Indices, Matrix, Vector, kernel, step, summing
from pincom.model.rows import Rows

AS_GIVEN, SHAPE, UNIT_LENGTH = 0, 1, 2
_OUTSIDE = -1


@dataclass(frozen=True)
class View:
    """Preprocessing learnt from one fold's training rows.

    `row_scaling` acts across all of `columns`. SHAPE z-scores the row and appends its mean and
    the logarithm of its spread as two more features. `keep` then selects features, those two
    always, and `centre` and `scale` apply to the kept.
    """

    columns: Ints
    fill: Floats
    row_scaling: int
    least_spread: float
    keep: Ints
    centre: Floats
    scale: Floats
    projection: Floats | None = None

    def __call__(self, rows: Rows) -> Floats:
        """From normalised rows to an array of shape (rows, kept features or components)."""
        apply = _scale if self.projection is None else _project
        return apply(rows.values, rows.columns, rows.spans, *self._reading, *self._weights)

    @cached_property
    def _reading(self) -> tuple[Ints, Floats, int, int, float]:
        """By table column, its place among the kept features and its fill; then how to scale.

        One place past the kept is for the columns that only count towards the row's scaling, and
        the last entry stands for all later columns.
        """
        size, width = self.columns.max() + 2, len(self.columns)
        places, fill = np.full(size, _OUTSIDE), np.zeros(size)
        if self.row_scaling != AS_GIVEN:
            places[self.columns] = len(self.keep)
        kept = self.columns[self.keep[self.keep < width]]
        places[kept], fill[self.columns] = np.arange(len(kept)), self.fill
        return places, fill, width, self.row_scaling, self.least_spread

    @cached_property
    def _weights(self) -> tuple[Floats, Floats]:
        """A projected view is linear in the scaled row, so only its non-zero values need work.

        The line added to the weights takes the row's mean from all its values at once.
        """
        if self.projection is None:
            return self.centre, self.scale
        weights = self.scale[:, None] * self.projection
        of_values = weights[self.keep < len(self.columns)].sum(axis=0)
        return np.vstack((weights, of_values)), -(self.centre[:, None] * weights).sum(axis=0)


@step
def _read_row(
    values: Floats, columns: Ints, places: Ints, fill: Floats, found: Floats, found_at: Ints
) -> int:
    """List the row's filled values in the view that are not zero, and their places."""
    count = np.uint64(0)
    for i in range(len(values)):
        column = np.uint64(min(columns[i], len(places) - 1))
        value = min(max(values[i], -LARGEST_VALUE), LARGEST_VALUE)
        value = fill[column] if np.isnan(values[i]) else value
        found[count], found_at[count] = value, places[column]
        count += np.uint64((value != 0) & (places[column] != _OUTSIDE))
    return np.int64(count)  # type: ignore[return-value]


@summing
def _mean_and_size(found: Floats, width: int, scaling: int, least: float) -> tuple[float, float]:
    """What to take from a row, and what to divide it by. `found` lacks the row's zeros."""
    if scaling == AS_GIVEN:
        return 0.0, 1.0
    total = squares = 0.0
    for i in range(len(found) if scaling == SHAPE else 0):
        total += found[i]
    mean = total / width
    for i in range(len(found)):
        squares += (found[i] - mean) * (found[i] - mean)
    squares += (width - len(found)) * mean * mean
    return mean, max(np.sqrt(squares / (width if scaling == SHAPE else 1)), least)


@kernel
def _scale(
    values: Vector,
    columns: Columns,
    spans: IndexMatrix,
    places: Indices,
    fill: Vector,
    width: int,
    scaling: int,
    least: float,
    centre: Vector,
    scale: Vector,
) -> Floats:
    kept = len(centre)
    plain = kept - 2 * (scaling == SHAPE)
    out, line = np.empty((len(spans), kept)), np.zeros(kept + 1)
    found, found_at = np.empty(width + 1), np.empty(width + 1, np.int64)
    for row in range(len(spans)):
        own = slice(spans[row, 0], spans[row, 1])
        count = _read_row(values[own], columns[own], places, fill, found, found_at)
        mean, size = _mean_and_size(found[:count], width, scaling, least)
        for i in range(count):
            line[np.uint64(found_at[i])] = found[i]
        factor = 1 / size
        for j in range(plain):
            out[row, j] = ((line[j] - mean) * factor - centre[j]) * scale[j]
            line[j] = 0.0
        if scaling == SHAPE:
            out[row, plain] = (mean - centre[plain]) * scale[plain]
            out[row, plain + 1] = (np.log(size) - centre[plain + 1]) * scale[plain + 1]
    return out


@kernel
def _project(
    values: Vector,
    columns: Columns,
    spans: IndexMatrix,
    places: Indices,
    fill: Vector,
    width: int,
    scaling: int,
    least: float,
    weights: Matrix,
    bias: Vector,
) -> Floats:
    kept = len(weights) - 1
    out = np.empty((len(spans), len(bias)))
    found, found_at = np.empty(width + 3), np.empty(width + 3, np.int64)
    for row in range(len(spans)):
        own = slice(spans[row, 0], spans[row, 1])
        count = _read_row(values[own], columns[own], places, fill, found, found_at)
        mean, size = _mean_and_size(found[:count], width, scaling, least)
        terms, factor = np.uint64(0), 1 / size
        for i in range(count):
            place = found_at[i]
            found[terms], found_at[terms] = found[i] * factor, place
            terms += np.uint64(place < kept)
        count = np.int64(terms)  # type: ignore[assignment]
        if scaling == SHAPE:
            for term, place in ((mean, kept - 2), (np.log(size), kept - 1), (-mean * factor, kept)):
                found[count], found_at[count] = term, place
                count += 1
        sum_lines(found[:count], found_at, weights, bias, out[row])
    return out
