"""Tell what scale a study's values are on, and put them on a logarithmic one."""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any, Literal, Self

import numpy as np

from pincom.arrays import Bools, Floats, Ints, dense

Kind = Literal["counts", "unlogged", "signed", "logarithms", "centred"]

# Few enough for a block's intermediate arrays to stay in the processor's cache.
_BLOCK_VALUES = 250_000
_JUDGED_VALUES, _LEAST_JUDGED_ROWS = 500_000, 50
# Unlogged values reach far above their usual size, and no logarithm of a measurement reaches 40.
_HEAVY_TAIL, _LARGEST_LOGARITHM = 8, 40
# Sums of squares must stay finite in single precision.
_LARGEST_VALUE = 1e9


@dataclass(frozen=True)
class Scale:
    """`size` is the library that counts are scaled to, or the width of asinh's linear part.

    "signed" is unlogged with values below zero, as arrays give once the background is taken off.
    `zeros` is the share of values that are 0, which is high in single cells.
    """

    kind: Kind
    size: float
    zeros: float

    @classmethod
    def of(cls, values: Any) -> Self:
        """From raw rows of shape (n_rows, n_features), dense or CSR, where NaN is missing."""
        most = max(_LEAST_JUDGED_ROWS, _JUDGED_VALUES // values.shape[1])
        rows = dense(values[spaced(values.shape[0], most)])
        known = rows[np.isfinite(rows)]
        sizes = np.abs(known[known != 0])
        if not len(sizes):
            return cls("logarithms", 1.0, 1.0)
        zeros, usual = 1 - len(sizes) / len(known), float(np.median(sizes))
        top, lowest = np.quantile(sizes, 0.999), known.min()
        if lowest >= 0 and (sizes == np.rint(sizes)).all() and top > _HEAVY_TAIL * known.mean():
            return cls("counts", max(float(np.median(np.nansum(rows, axis=1))), 1.0), zeros)
        if top > max(_LARGEST_LOGARITHM, _HEAVY_TAIL * usual):
            return cls("unlogged", 1.0, zeros) if lowest >= 0 else cls("signed", usual, zeros)
        return cls("centred" if (known < 0).mean() > 0.25 else "logarithms", 1.0, zeros)

    def logs(self, rows: Floats, genes: Ints | None = None) -> Floats:
        """Raw rows on a logarithmic scale, in single precision; only `genes`, if given."""
        chosen = rows if genes is None else rows.take(genes, axis=1)
        values = np.clip(chosen, -_LARGEST_VALUE, _LARGEST_VALUE).astype(np.float32, order="C")
        if self.kind == "signed":
            return np.arcsinh(values / np.float32(self.size))
        if self.kind in ("logarithms", "centred"):
            return values
        if self.kind == "counts":
            totals = np.fmax(rows, 0, order="C", dtype=np.float32).sum(axis=1, keepdims=True)
            values *= np.float32(self.size) / np.maximum(totals, 1)
        return np.log(np.maximum(values, 0) + 1)

    def raw(self, logs: Floats) -> Floats:
        """The inverse of `logs`, but for a row's library size."""
        if self.kind == "signed":
            return np.sinh(logs) * np.float32(self.size)
        return np.exp(logs) - 1 if self.kind in ("counts", "unlogged") else logs


def spaced(count: int, most: int) -> Ints:
    """The places of `most` evenly spaced rows among `count`, or of all."""
    kept = min(count, most)
    return np.arange(kept) * count // max(kept, 1)


def blocks(values: Any, rows: Ints | None = None) -> Iterator[Floats]:
    """The rows of an array or a CSR matrix, or some of them, dense and a few at a time."""
    rows = np.arange(values.shape[0]) if rows is None else rows
    step = max(1, _BLOCK_VALUES // values.shape[1])
    return (dense(values[rows[at : at + step]]) for at in range(0, len(rows), step))


def filled_logs(values: Any, scale: Scale, genes: Ints, most: int) -> tuple[Floats, Floats]:
    """Up to `most` rows that vary, with each gap filled by its gene's mean; and those means."""
    rows = spaced(values.shape[0], most)
    logs = np.vstack([scale.logs(block, genes) for block in blocks(values, rows)])
    logs = logs[usable] if (usable := informative(logs)).any() else logs
    means = known_means(logs)
    return np.where(np.isnan(logs), means, logs), means


def informative(logs: Floats) -> Bools:
    """The rows that have at least half of their values, and not all the same."""
    varied = np.fmax.reduce(logs, axis=1) > np.fmin.reduce(logs, axis=1)
    return np.asarray(varied & (np.isnan(logs).mean(axis=1) <= 0.5))


def known_means(values: Floats) -> Floats:
    """Each column's mean over the values present, or 0."""
    counts = np.maximum((~np.isnan(values)).sum(axis=0), 1)
    return np.asarray(np.nansum(values, axis=0) / counts, np.float32)


def standardised(logs: Floats) -> Floats:
    """Each row's z-scores, which no base of logarithm and no array's brightness changes."""
    centred = logs - logs.mean(axis=1, keepdims=True)
    return np.asarray(centred / np.maximum(centred.std(axis=1, keepdims=True), 1e-12))
