"""A forest of trees that split on binned features and vote for one class each."""

from dataclasses import dataclass
from typing import ClassVar

import numpy as np
from numpy.typing import NDArray

from pincom.arrays import Floats, Ints
from pincom.model.jit import ByteMatrix, Indices, Matrix, ShortMatrix, inlined, kernel, step
from pincom.model.simd import (
    VECTOR_BYTES,
    aligned_vectors,
    choose,
    count_equal,
    load,
    repeat,
    store,
)

Bytes = NDArray[np.uint8]

N_EDGES = 255
FEATURE, LIMIT, LEFT, RIGHT = range(4)
_WALKED_TOGETHER = 1024
_COUNTED_TOGETHER = 125
_ZERO, _ONE, _ROOT_SHIFT, _ROW_SHIFT = map(np.uint64, (0, 1, 16, 42))
MOST_SPLITS = 2**26
_PLACE_MASK, _ROOT_MASK = map(np.uint64, (2**16 - 1, MOST_SPLITS - 1))
# One split of a full vector of rows costs about as much as this many steps of a walk.
_STEPS_PER_SPLIT = 1.5


@dataclass(frozen=True)
class Forest:
    """`splits` holds one row of feature, limit, left and right for every split of every tree.

    A row goes left when its bin is at most the limit, that is, when its value is at most
    `edges[feature, limit]`. A child below `n_classes` is a vote for that class; any other is
    `n_classes` plus the place of a later split in the same tree.
    """

    gives_scores: ClassVar[bool] = False

    edges: Floats  # (features, 2**k - 1) and at most N_EDGES, ascending, padded with infinity
    splits: NDArray[np.uint16]
    tree_starts: Ints  # (trees + 1,)
    n_classes: int
    mean_depth: float

    def __call__(self, x: Floats) -> Floats:
        return _vote(x, self.edges, self.splits, self.tree_starts, self.n_classes, self.mean_depth)


@inlined
def _to_bins(x: Floats, edges: Floats, rows: int) -> Bytes:
    bins = np.zeros((len(x), rows), np.uint8)
    # One halving step at a time for all values, so that the look-ups overlap.
    for shift in range(7, -1, -1):
        half = 1 << shift
        for j in range(len(x) if half <= edges.shape[1] else 0):
            if rows > 1 and edges[j, half - 1] == np.inf:  # as in most features of a wide table
                continue
            for row in range(rows):
                edge = edges[j, np.uint64(bins[j, row] + (half - 1))]
                bins[j, row] |= np.uint8(edge < np.float32(x[j, row])) << shift
    return bins


@kernel
def to_bins(x: Matrix, edges: Matrix) -> Bytes:
    """How many of its feature's edges lie below each value, taken as float32 like scikit-learn."""
    return _to_bins(x, edges, 1) if x.shape[1] == 1 else _to_bins(x, edges, x.shape[1])


@kernel
def vote_by_walk(bins: ByteMatrix, splits: ShortMatrix, starts: Indices, n_classes: int) -> Floats:
    """Walk many (tree, row) pairs a level at a time, without branches. Best for few rows."""
    rows, trees = bins.shape[1], len(starts) - 1
    votes = np.zeros((n_classes, rows))
    together = min(trees, max(1, _WALKED_TOGETHER // rows))
    # A walker is three numbers in one: its row, its tree's first split, and where it stands.
    walkers = np.empty(together * rows, np.uint64)
    finished = np.empty(together * rows + 1, np.uint64)
    classes = np.uint64(n_classes)
    for first in range(0, trees, together):
        walking = done = _ZERO
        for tree in range(first, min(first + together, trees)):
            for row in range(rows):
                walkers[walking] = (row << _ROW_SHIFT) | (starts[tree] << _ROOT_SHIFT) | n_classes
                walking += _ONE
        while walking:
            # Stepping and sifting are separate loops, so that no look-up waits for another.
            for i in range(walking):
                walker = walkers[i]
                at = (walker >> _ROOT_SHIFT & _ROOT_MASK) + (walker & _PLACE_MASK) - classes
                goes_right = bins[splits[at, FEATURE], walker >> _ROW_SHIFT] > splits[at, LIMIT]
                walkers[i] = walker & ~_PLACE_MASK | splits[at, LEFT + goes_right]
            kept = _ZERO
            for i in range(walking):
                walker = walkers[kept] = finished[done] = walkers[i]
                arrived = np.uint64(walker & _PLACE_MASK < classes)
                kept += _ONE - arrived
                done += arrived
            walking = kept
        for i in range(done):
            votes[finished[i] & _PLACE_MASK, finished[i] >> _ROW_SHIFT] += 1
    return votes / trees


@step
def _sweep_tree(block: Bytes, splits: NDArray[np.uint16], outcomes: Bytes, n_classes: int) -> None:
    for back in range(len(splits)):
        at = np.uint64(len(splits) - 1 - back)
        outcome = choose(
            load(block, splits[at, FEATURE] * VECTOR_BYTES),
            repeat(np.uint8(splits[at, LIMIT])),
            load(outcomes, splits[at, LEFT] * VECTOR_BYTES),
            load(outcomes, splits[at, RIGHT] * VECTOR_BYTES),
        )
        store(outcomes, (n_classes + np.int64(at)) * VECTOR_BYTES, outcome)


@step
def _count_votes(roots: Bytes, trees: int, votes: Floats) -> None:
    """Add the first `trees` vectors of `roots` to `votes`; the vector after them is scratch."""
    for k in range(len(votes)):
        counts = repeat(np.uint8(0))
        for tree in range(trees):
            counts = count_equal(load(roots, tree * VECTOR_BYTES), repeat(np.uint8(k)), counts)
        store(roots, trees * VECTOR_BYTES, counts)
        for row in range(votes.shape[1]):
            votes[k, row] += roots[np.uint64(trees * VECTOR_BYTES + row)]


@kernel
def vote_by_sweep(bins: ByteMatrix, splits: ShortMatrix, starts: Indices, n_classes: int) -> Floats:
    """Settle every split for 128 rows at once, from the leaves up. Best for small trees."""
    (features, rows), trees = bins.shape, len(starts) - 1
    largest = 0
    for tree in range(trees):
        largest = max(largest, starts[tree + 1] - starts[tree])
    outcomes = aligned_vectors(n_classes + largest)
    for k in range(n_classes):
        store(outcomes, k * VECTOR_BYTES, repeat(np.uint8(k)))
    block = aligned_vectors(features).reshape(features, VECTOR_BYTES)
    roots = aligned_vectors(_COUNTED_TOGETHER + 1)
    out = np.zeros((n_classes, rows))
    for first in range(0, rows, VECTOR_BYTES):
        count = min(VECTOR_BYTES, rows - first)
        for j in range(features):
            for row in range(count):
                block[j, row] = bins[j, np.uint64(first + row)]
        for tree in range(trees):
            _sweep_tree(block, splits[starts[tree] : starts[tree + 1]], outcomes, n_classes)
            waiting = tree % _COUNTED_TOGETHER
            store(roots, waiting * VECTOR_BYTES, load(outcomes, n_classes * VECTOR_BYTES))
            if waiting == _COUNTED_TOGETHER - 1 or tree == trees - 1:
                _count_votes(roots, waiting + 1, out[:, first : first + count])
    return out / trees


@kernel
def _vote(
    x: Matrix, edges: Matrix, splits: ShortMatrix, starts: Indices, n_classes: int, depth: float
) -> Floats:
    bins, rows = to_bins(x, edges), x.shape[1]
    steps, vectors = rows * depth * (len(starts) - 1), -(-rows // VECTOR_BYTES)
    if n_classes <= 256 and steps > _STEPS_PER_SPLIT * vectors * len(splits):
        return vote_by_sweep(bins, splits, starts, n_classes)
    return vote_by_walk(bins, splits, starts, n_classes)
