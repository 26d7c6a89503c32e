"""Tables with a figure for every pair of training rows."""

import numpy as np

from pincom.arrays import Floats, Ints
from pincom.scoring.jit import Indices, Matrix, Vector, WritableMatrix, kernel


def pairwise_squared(a: Floats, b: Floats) -> Floats:
    squared = np.asarray(a @ b.T)
    _from_products(squared, np.einsum("ij,ij->i", a, a), np.einsum("ij,ij->i", b, b))
    return squared


@kernel
def _from_products(products: WritableMatrix, of_rows: Vector, of_columns: Vector) -> None:
    for i in range(len(of_rows)):
        for j in range(len(of_columns)):
            products[i, j] = max(of_rows[i] + of_columns[j] - 2 * products[i, j], 0.0)


def entries(matrix: Floats, rows: Ints, columns: Ints) -> Floats:
    out = np.empty((len(rows), len(columns)))
    _gather(matrix, rows, columns, out)
    return out


@kernel
def _gather(matrix: Matrix, rows: Indices, columns: Indices, out: WritableMatrix) -> None:
    """NumPy's indexing by two lists takes as long as LIBSVM's fit."""
    for i in range(len(rows)):
        for j in range(len(columns)):
            out[i, j] = matrix[rows[i], np.uint64(columns[j])]
