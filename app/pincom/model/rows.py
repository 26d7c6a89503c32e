"""Rows without their zeros, which is how dense and sparse input alike reach the members."""

from dataclasses import dataclass
from typing import Any, Self

import numpy as np
from numpy.typing import NDArray

from pincom.arrays import Floats, Ints
from pincom.model.jit import Columns, IndexMatrix, Matrix, Vector, kernel


@dataclass(slots=True)
class Rows:
    """Row `i` holds `values[slice(*spans[i])]`, in ascending `columns`, and zero elsewhere.

    NaN is a missing value. Taking rows copies no values.

    Examples
    --------
    >>> rows = Rows.of(np.array([[0.0, 2.0, 0.0], [np.nan, 0.0, 3.0]]))
    >>> len(rows.values), rows[1:].dense()
    (3, array([[nan,  0.,  3.]]))
    """

    values: Floats
    columns: NDArray[np.int32]
    spans: Ints  # (rows, 2)
    width: int

    @classmethod
    def of(cls, matrix: Any, run: slice = slice(None)) -> Self:
        """From an array or a CSR matrix of shape (rows, features), or from a run of its rows."""
        width = matrix.shape[1]
        if isinstance(matrix, np.ndarray):
            return cls(*_compress(np.ascontiguousarray(matrix[run], np.float64)), width)
        # SciPy's own slicing tests every column, and takes longer than a member does.
        first, end, _ = run.indices(matrix.shape[0])
        starts = matrix.indptr[first : end + 1]
        own = slice(starts[0], starts[-1])
        stored = (matrix.data[own].astype(np.float64), matrix.indices[own].copy())
        part = type(matrix)((*stored, starts - own.start), (end - first, width))
        part.sum_duplicates()
        spans = np.column_stack((part.indptr[:-1], part.indptr[1:])).astype(np.int64)
        return cls(part.data, part.indices.astype(np.int32, copy=False), spans, width)

    @classmethod
    def join(cls, parts: list[Rows]) -> Self:
        offsets = np.cumsum([0, *(len(part.values) for part in parts[:-1])])
        return cls(
            np.concatenate([part.values for part in parts]),
            np.concatenate([part.columns for part in parts]),
            np.vstack([part.spans + offset for part, offset in zip(parts, offsets, strict=True)]),
            parts[0].width,
        )

    def __len__(self) -> int:
        return len(self.spans)

    def __getitem__(self, places: Ints | slice) -> Rows:
        return Rows(self.values, self.columns, np.ascontiguousarray(self.spans[places]), self.width)

    def dense(self) -> Floats:
        return _expand(self.values, self.columns, self.spans, self.width)


@kernel
def _compress(matrix: Matrix) -> tuple[Floats, NDArray[np.int32], Ints]:
    values, columns = np.empty(matrix.size), np.empty(matrix.size, np.int32)
    spans = np.empty((len(matrix), 2), np.int64)
    count = np.uint64(0)
    for row in range(len(matrix)):
        spans[row, 0] = count
        for j in range(matrix.shape[1]):
            values[count], columns[count] = matrix[row, j], j
            count += np.uint64(matrix[row, j] != 0)
        spans[row, 1] = count
    return values[:count], columns[:count], spans


@kernel
def _expand(values: Vector, columns: Columns, spans: IndexMatrix, width: int) -> Floats:
    matrix = np.zeros((len(spans), width))
    for row in range(len(spans)):
        for at in range(np.uint64(spans[row, 0]), np.uint64(spans[row, 1])):
            matrix[row, np.uint64(columns[at])] = values[at]
    return matrix
