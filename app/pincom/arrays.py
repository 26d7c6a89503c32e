"""The array types that cross package borders, and what every layer needs of arrays."""

from collections.abc import Iterator
from typing import Any

import numpy as np
from numpy.typing import NDArray

Floats = NDArray[np.floating[Any]]
Ints = NDArray[np.integer[Any]]
Bools = NDArray[np.bool_]

# Far above any measurement; it is finite in single precision, and its square in double.
LARGEST_VALUE = 1e30
_CHUNK_VALUES = 1_000_000


def column_means(values: Any) -> Floats:
    """The mean of each column's present values, dense or sparse; NaN where there is none."""
    if not isinstance(values, np.ndarray):
        return np.asarray(values.mean(axis=0)).ravel()
    if len(values) and not np.isnan(means := values.mean(axis=0)).any():
        return np.asarray(means)
    present = ~np.isnan(values)
    with np.errstate(invalid="ignore"):
        return np.asarray(values.sum(axis=0, where=present) / present.sum(axis=0))


def dense(values: Any) -> Floats:
    """An array of the same values, which may be sparse."""
    array: Floats = values if isinstance(values, np.ndarray) else values.toarray()
    return array


def dense_rows(matrix: Any, places: Ints) -> Floats:
    """Some rows of a dense or CSR matrix, as C-ordered float64."""
    return np.ascontiguousarray(dense(matrix[places]), np.float64)


def in_runs(places: Ints, size: int) -> Iterator[Ints]:
    return (places[start : start + size] for start in range(0, len(places), size))


def chunks(places: Ints, width: int) -> Iterator[Ints]:
    """Runs of `places` that are small when dense."""
    return in_runs(places, max(1, _CHUNK_VALUES // width))


def evenly[Element: np.generic](rows: NDArray[Element], most: int) -> NDArray[Element]:
    """At most `most` rows, evenly spaced."""
    return rows[:: max(1, -(-len(rows) // most))]


def connected(one: Ints, other: Ints, count: int) -> Ints:
    """The connected component of each of `count` nodes, where `one[i]` is linked to `other[i]`."""
    # Most commands never need SciPy, which is slow to load.
    from scipy.sparse import coo_array, csgraph

    graph = coo_array((np.ones(len(one)), (one, other)), shape=(count, count))
    return np.asarray(csgraph.connected_components(graph, directed=False)[1], dtype=np.int64)


def join_groups(one: Ints, other: Ints) -> Ints:
    """The finest grouping that keeps the groups of both together."""
    shifted = other + one.max() + 1
    return connected(one, shifted, shifted.max() + 1)[one]
