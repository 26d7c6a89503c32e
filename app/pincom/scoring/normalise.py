"""Row-wise normalisation. It reads no labels, so one normaliser serves every fold."""

from dataclasses import dataclass
from typing import Literal

import numpy as np

from pincom.arrays import LARGEST_VALUE, Floats, Ints
from pincom.scoring.jit import IndexMatrix, Matrix, Vector, WritableMatrix, kernel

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

    def __call__(self, values: Floats) -> Floats:
        match self.method:
            case "none":
                return values
            case "log2":
                return np.asarray(np.sign(values) * np.log2(1 + np.abs(values)))
            case "asinh":
                return np.asarray(np.arcsinh(values / self.size))
            case "cpm":
                return _log_counts(values, self.shares, self.size)
            case "zscore":
                present = _total(~np.isnan(values) * 1.0)
                centred = values - _divided(_total(values), present)
                return _divided(centred, np.sqrt(_divided(_total(centred**2), present)))
            case "rank":
                return _quantile_ranks(values)
            case "unit":
                return _divided(values, np.sqrt(_total(values**2)))


def normalise(normalisers: tuple[Normaliser, ...], values: Floats) -> Floats:
    """Normalise rows of shape (n, features); missing values stay missing."""
    values = np.ascontiguousarray(values, dtype=np.float64)
    if not normalisers:
        return values
    values = np.clip(values, -LARGEST_VALUE, LARGEST_VALUE)
    for normaliser in normalisers:
        if len(normaliser.columns) == values.shape[1]:
            return normaliser(values)
        values[:, normaliser.columns] = normaliser(values.take(normaliser.columns, axis=1))
    return values


def _total(values: Floats) -> Floats:
    return np.asarray(np.nansum(values, axis=1, keepdims=True))


def _divided(values: Floats, divisor: Floats) -> Floats:
    return np.asarray(values / np.where(divisor > 0, divisor, 1))


@kernel
def _log_counts(counts: Matrix, shares: Vector, size: float) -> Floats:
    """Most single-cell counts are zero, and those take no logarithm."""
    out = np.empty(counts.shape)
    filled = np.empty(counts.shape[1], np.int64)
    for row in range(len(counts)):
        total = seen = 0.0
        count = 0
        for j in range(counts.shape[1]):
            value = counts[row, j]
            missing = np.isnan(value)
            out[row, j] = value if missing else 0.0
            seen += 0.0 if missing else shares[j]
            total += value if value > 0 else 0.0
            filled[count] = j
            count += value > 0
        for j in filled[:count]:
            out[row, j] = np.log2(1 + counts[row, j] * (seen * size / total))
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
