"""Row-wise normalisation. It reads no labels, so one normaliser serves every fold."""

from dataclasses import dataclass, replace
from typing import Literal

import numpy as np

from pincom.arrays import LARGEST_VALUE, Floats, Ints
from pincom.model.jit import Columns, IndexMatrix, Matrix, Vector, WritableMatrix, kernel
from pincom.model.rows import Rows

Method = Literal["none", "log2", "asinh", "cpm", "zscore", "rank", "unit"]


@dataclass(frozen=True)
class Normaliser:
    """One method on one block of columns.

    `size` is the library size that `cpm` scales to, or the width of the linear part of `asinh`.
    `shares` is each feature's usual share of a library, which corrects the total of a row that
    lacks some features.
    """

    method: Method
    columns: Ints
    size: float
    shares: Floats

    def __call__(self, rows: Rows) -> Rows:
        if self.method == "cpm":
            scaled = _scale_counts(rows.values, rows.columns, rows.spans, self.shares, self.size)
            return replace(rows, values=np.log2(scaled, out=scaled))
        values = np.clip(rows.values, -LARGEST_VALUE, LARGEST_VALUE)
        rows = replace(rows, values=values)
        match self.method:
            case "log2":
                np.copysign(np.log2(1 + np.abs(values)), values, out=values)
            case "asinh":
                np.arcsinh(values / self.size, out=values)
            case "zscore":
                return Rows.of(_z_scores(rows.dense()))
            case "rank":
                return Rows.of(_quantile_ranks(rows.dense()))
            case "unit":
                values = rows.dense()
                return Rows.of(_divided(values, np.sqrt(_total(values**2))))
        return rows


def normalise(normalisers: tuple[Normaliser, ...], rows: Rows) -> Rows:
    """Missing values stay missing."""
    if not normalisers:
        return rows
    if len(normalisers[0].columns) == rows.width:
        return normalisers[0](rows)
    values = rows.dense()
    for normaliser in normalisers:
        values[:, normaliser.columns] = normaliser(Rows.of(values[:, normaliser.columns])).dense()
    return Rows.of(values)


def _z_scores(values: Floats) -> Floats:
    present = _total(~np.isnan(values) * 1.0)
    centred = values - _divided(_total(values), present)
    return _divided(centred, np.sqrt(_divided(_total(centred**2), present)))


def _total(values: Floats) -> Floats:
    return np.asarray(np.nansum(values, axis=1, keepdims=True))


def _divided(values: Floats, divisor: Floats) -> Floats:
    return np.asarray(values / np.where(divisor > 0, divisor, 1))


@kernel
def _scale_counts(
    counts: Vector, columns: Columns, spans: IndexMatrix, shares: Vector, size: float
) -> Floats:
    """One more than each count would be in a library of `size`."""
    out = np.ones(len(counts))
    for row in range(len(spans)):
        own = slice(spans[row, 0], spans[row, 1])
        found, scaled = counts[own], out[own]
        total, seen = 0.0, 1.0
        for i in range(len(found)):
            scaled[i] = 0.0 if found[i] < 0 else min(found[i], LARGEST_VALUE)
        for i in range(len(found)):
            if np.isnan(found[i]):
                seen -= shares[columns[own.start + i]]
            else:
                total += scaled[i]
        factor = max(seen, 0.0) * size / total if total > 0 else 0.0
        for i in range(len(found)):
            scaled[i] = found[i] if np.isnan(found[i]) else 1 + scaled[i] * factor
    return out


def _quantile_ranks(values: Floats) -> Floats:
    """Each value's rank among the present values of its row, in (0, 1); ties share the mean."""
    out = np.full(values.shape, np.nan)
    _fill_ranks(values, np.argsort(values, axis=1), out)
    return out


@kernel
def _fill_ranks(values: Matrix, orders: IndexMatrix, out: WritableMatrix) -> None:
    for row in range(len(values)):
        order, present = orders[row], values.shape[1]
        while present and np.isnan(values[row, order[present - 1]]):  # these sort last
            present -= 1
        first = 0
        for last in range(1, present + 1):
            if last == present or values[row, order[last]] != values[row, order[first]]:
                for tied in range(first, last):
                    out[row, order[tied]] = (first + last) / (2 * present)
                first = last
