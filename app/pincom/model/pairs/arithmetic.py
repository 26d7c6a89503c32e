"""Kernels on matrices of rows by classes, in single precision, as they hold millions of pairs."""

import numpy as np

from pincom.arrays import Floats
from pincom.model.jit import IndexMatrix, Singles, WritableSingles, kernel

_TILE = 512


def singles(values: Floats) -> Floats:
    return np.ascontiguousarray(values, np.float32)


def product(left: Floats, right: Floats) -> Floats:
    """`left @ right`. Unlike in BLAS, each cell is one fixed chain of sums whatever the shapes."""
    if left.shape[1] != len(right):
        raise ValueError(f"the shapes {left.shape} and {right.shape} do not fit")
    return _product(singles(left), singles(right))


@kernel
def _product(left: Singles, right: Singles) -> Floats:
    inner, width = right.shape
    out = np.zeros((len(left), width), np.float32)
    for start in range(0, width, _TILE):
        tile = slice(start, start + _TILE)
        for j in range(0, inner - 3, 4):
            a, b, c, d = right[j, tile], right[j + 1, tile], right[j + 2, tile], right[j + 3, tile]
            for row in range(len(left)):
                w, x, y, z = left[row, j], left[row, j + 1], left[row, j + 2], left[row, j + 3]
                sums = out[row, tile]
                for k in range(len(sums)):
                    sums[k] = sums[k] + w * a[k] + x * b[k] + y * c[k] + z * d[k]
        for j in range(inner - inner % 4, inner):
            a = right[j, tile]
            for row in range(len(left)):
                w, sums = left[row, j], out[row, tile]
                for k in range(len(sums)):
                    sums[k] += w * a[k]
    return out


@kernel
def cap_by_parents(values: WritableSingles, links: IndexMatrix) -> None:
    """Lower each class to its parents, in place. `links` is as `Hierarchy.links` gives it."""
    for row in values:
        for at in range(len(links)):
            row[links[at, 1]] = min(row[links[at, 1]], row[links[at, 0]])
