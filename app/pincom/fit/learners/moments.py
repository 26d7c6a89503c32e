"""Each column's mean and spread, and how well it tells the classes apart."""

from typing import NamedTuple

import numpy as np

from pincom.arrays import Floats, Ints
from pincom.model.jit import Indices, Matrix, kernel


class Moments(NamedTuple):
    mean: Floats
    spread: Floats
    ratio: Floats  # between-class over within-class variance; 0 for a constant column


def class_moments(x: Floats, y: Ints) -> Moments:
    """Of the columns of `x`, which has shape (rows, features) and no missing value.

    Examples
    --------
    >>> x = np.array([[0.0, 1.0, 5.0], [2.0, 3.0, 5.0], [4.0, 1.0, 5.0], [6.0, 3.0, 5.0]])
    >>> class_moments(x, np.array([0, 0, 1, 1])).ratio
    array([3.2, 0. , 0. ])
    """
    _, codes, sizes = np.unique(y, return_inverse=True, return_counts=True)
    mean, total, between = _sums_of_squares(np.ascontiguousarray(x, np.float64), codes, sizes)
    # The extra share of the total bounds the ratio of a feature that separates by luck.
    ratio = between / np.maximum(1.05 * total - between, 1e-300)
    return Moments(mean, np.sqrt(total / len(x)), ratio)


@kernel
def _sums_of_squares(x: Matrix, codes: Indices, sizes: Indices) -> tuple[Floats, Floats, Floats]:
    """In one pass. Values are taken from the first row's, so that no large offset cancels."""
    width = x.shape[1]
    sums, total = np.zeros((len(sizes), width)), np.zeros(width)
    for row in range(len(x)):
        own = sums[codes[row]]
        for j in range(width):
            gap = x[row, j] - x[0, j]
            own[j] += gap
            total[j] += gap * gap
    shift, between = np.zeros(width), np.zeros(width)
    for k in range(len(sizes)):
        for j in range(width):
            shift[j] += sums[k, j] / len(x)
    for k in range(len(sizes)):
        for j in range(width):
            between[j] += (sums[k, j] - sizes[k] * shift[j]) ** 2 / sizes[k]
    for j in range(width):
        total[j] = max(total[j] - len(x) * shift[j] ** 2, between[j])
        shift[j] += x[0, j]
    return shift, total, between
