"""Recognise a row by its values, whatever its id, its place and its file's format.

The registry stores fingerprints, so the arithmetic here must never change.
"""

import numpy as np
from numpy.typing import NDArray

from pincom.arrays import chunks
from pincom.datasets.labelled import Dataset
from pincom.datasets.matrix import Values
from pincom.model.jit import Indices, Matrix, Vector, inlined, kernel

Fingerprints = NDArray[np.uint64]


def fingerprints(values: Values) -> Fingerprints:
    """A 64-bit hash of each row of the model's features, dense or CSR."""
    if isinstance(values, np.ndarray):
        return _of_dense(np.ascontiguousarray(values, np.float64))
    return _of_sparse(
        np.ascontiguousarray(values.data, np.float64),
        values.indices.astype(np.int64),
        values.indptr.astype(np.int64),
    )


def labelled_fingerprints(dataset: Dataset) -> Fingerprints:
    """Of the rows that a model learns from."""
    parts = chunks(np.flatnonzero(list(map(bool, dataset.labels))), len(dataset.features))
    return np.concatenate([fingerprints(dataset.values[part]) for part in parts])


@inlined
def _term(column: int, value: float) -> np.uint64:
    """SplitMix64's mix of a column and a value. A zero adds nothing, stored or not."""
    # Single precision, so that the same row read from another format still matches.
    single = np.float32(value if value == value else np.inf)
    mixed = np.uint64(column) << np.uint64(32) | np.uint64(np.float32(single).view(np.uint32))
    mixed = (mixed ^ mixed >> np.uint64(30)) * np.uint64(0xBF58476D1CE4E5B9)
    mixed = (mixed ^ mixed >> np.uint64(27)) * np.uint64(0x94D049BB133111EB)
    return (mixed ^ mixed >> np.uint64(31)) * np.uint64(single != 0)


@kernel
def _of_dense(values: Matrix) -> Fingerprints:
    sums = np.empty(len(values), np.uint64)
    for row in range(len(values)):
        total = np.uint64(0)
        for column in range(values.shape[1]):
            total += _term(column, values[row, column])
        sums[row] = total
    return sums


@kernel
def _of_sparse(values: Vector, columns: Indices, row_starts: Indices) -> Fingerprints:
    sums = np.empty(len(row_starts) - 1, np.uint64)
    for row in range(len(sums)):
        total = np.uint64(0)
        for at in range(row_starts[row], row_starts[row + 1]):
            total += _term(columns[at], values[at])
        sums[row] = total
    return sums
