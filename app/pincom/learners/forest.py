"""Grow random forests and extremely randomised trees, straight into the kernel's arrays.

Cross-validation fits a forest a hundred times, and scikit-learn's grower would take most of the
training time. This one splits on up to 256 bins a feature; the trees are otherwise the same: grown
in full, by Gini impurity, on the square root of the features at each split.
"""

import numpy as np
from numpy.typing import NDArray

from pincom.arrays import Floats, Ints
from pincom.learners.task import Task
from pincom.scoring.jit import ByteMatrix, Indices, Matrix, kernel, step
from pincom.scoring.kernels.forest import FEATURE, LEFT, LIMIT, N_EDGES, Forest, to_bins

# Together these keep a split's four numbers within 16 bits.
MOST_TREE_ROWS = 40_000
MOST_TREE_FEATURES = 60_000
_TALL = 3000
_FEW_ROWS = 28


def fit_forest(task: Task, trees: int, oversample: bool = False, extra: bool = False) -> Forest:
    """A forest of `trees` trees, or a third as many on tall data, where each tree is steadier.

    With `extra`, every tree sees every row and each candidate split is cut at random.
    """
    task = task.at_most(MOST_TREE_ROWS)
    n = len(task.y)
    edges = bin_edges(task.x)
    bins = to_bins(np.ascontiguousarray(task.x.T), edges)
    pool = np.repeat(np.arange(n), task.oversampled() if oversample else 1)
    trees = trees if n <= _TALL else trees // 3
    seed = int(task.rng.integers(1, 2**62))
    splits, starts, depth = _grow(bins, edges, task.y, task.n_classes, pool, trees, extra, seed)
    return Forest(edges, splits, starts, task.n_classes, depth)


def bin_edges(x: Floats) -> Floats:
    """Midpoints between each feature's distinct values, thinned evenly to `N_EDGES`."""
    return _midpoints(np.sort(x.T.copy(), axis=1))


@kernel
def _midpoints(ordered: Matrix) -> Floats:
    edges = np.full((len(ordered), N_EDGES), np.inf)
    middles = np.empty(ordered.shape[1])
    for j in range(len(ordered)):
        gaps = 0
        for i in range(1, ordered.shape[1]):
            if ordered[j, i] > ordered[j, i - 1]:
                middles[gaps] = (ordered[j, i] + ordered[j, i - 1]) / 2
                gaps += 1
        count = min(gaps, N_EDGES)
        for i in range(count):
            edges[j, i] = middles[i * (gaps - 1) // max(count - 1, 1)]
    return edges


@step
def _draw(state: NDArray[np.uint64], below: int) -> int:
    """A random integer from a generator of the forest's own, so that threads share nothing."""
    state[0] = state[0] * np.uint64(6364136223846793005) + np.uint64(1442695040888963407)
    return np.int64((state[0] >> np.uint64(32)) * np.uint64(below) >> np.uint64(32))  # type: ignore[return-value]


@step
def _sort(keys: Ints, out: Ints, count: int, low: int, high: int, slots: Ints) -> None:
    """Order keys by their top byte. Counting has no branches to mispredict."""
    if count <= _FEW_ROWS:
        for i in range(count):
            place = 0
            for j in range(count):
                place += keys[j] < keys[i]
            out[place] = keys[i]
        return
    for level in range(low, high + 2):
        slots[level] = 0
    for i in range(count):
        slots[(keys[i] >> 16) + 1] += 1
    for level in range(low + 1, high + 1):
        slots[level] += slots[level - 1]
    for i in range(count):
        out[slots[keys[i] >> 16]] = keys[i]
        slots[keys[i] >> 16] += 1


@step
def _best_cut(
    keys: Ints, count: int, y: Ints, weights: Floats, totals: Floats, left: Floats
) -> tuple[float, int]:
    """The purity and limit of the best cut through sorted keys."""
    size = right_squares = 0.0
    for k in range(len(totals)):
        left[k] = 0.0
        size += totals[k]
        right_squares += totals[k] * totals[k]
    left_size = left_squares = best = 0.0
    place = 0
    for i in range(count - 1):
        row = keys[i] & 0xFFFF
        k, weight = y[row], weights[row]
        left_squares += weight * (2 * left[k] + weight)
        right_squares -= weight * (2 * (totals[k] - left[k]) - weight)
        left[k] += weight
        left_size += weight
        right_size = size - left_size
        purity = (left_squares * right_size + right_squares * left_size) / (left_size * right_size)
        better = (purity > best) & (keys[i] >> 16 != keys[i + 1] >> 16)
        best, place = (purity if better else best), (i if better else place)
    return best, ((keys[place] >> 16) + (keys[place + 1] >> 16) - 1) // 2


@step
def _purity_at(keys: Ints, count: int, limit: int, y: Ints, totals: Floats, left: Floats) -> float:
    for k in range(len(totals)):
        left[k] = 0.0
    for i in range(count):
        left[y[keys[i] & 0xFFFF]] += (keys[i] >> 16) <= limit
    left_size = left_squares = right_squares = 0.0
    for k in range(len(totals)):
        left_size += left[k]
        left_squares += left[k] * left[k]
        right_squares += (totals[k] - left[k]) ** 2
    return left_squares / left_size + right_squares / (count - left_size)


@step
def _random_limit(edges: Floats, low: int, high: int, state: NDArray[np.uint64]) -> int:
    """The edge nearest to a value drawn evenly between the lowest and the highest edge."""
    value = edges[low] + (edges[high - 1] - edges[low]) * _draw(state, 1 << 20) / (1 << 20)
    span = high - low
    while span > 1:
        half = span >> 1
        low += half * ((edges[low + half - 1] + edges[low + half]) / 2 <= value)
        span -= half
    return low


@step
def _partition(rows: Ints, first: int, end: int, levels: NDArray[np.uint8], limit: int) -> int:
    middle = first
    for i in range(first, end):
        row = rows[i]
        rows[i] = rows[middle]
        rows[middle] = row
        middle += levels[row] <= limit
    return middle


@kernel
def _grow(
    bins: ByteMatrix,
    edges: Matrix,
    y: Indices,
    n_classes: int,
    pool: Indices,
    trees: int,
    extra: bool,
    seed: int,
) -> tuple[NDArray[np.uint16], Ints, float]:
    """Grow each tree breadth first, on rows drawn from `pool`."""
    n_features, n = bins.shape
    state = np.full(1, seed, np.uint64)
    splits, starts = np.zeros((trees * n, 4), np.uint16), np.zeros(trees + 1, np.int64)
    rows, keys, ordered = np.empty(n, np.int32), np.empty(n, np.int32), np.empty(n, np.int32)
    weights, totals, left = np.empty(n), np.empty(n_classes), np.empty(n_classes)
    features, slots = np.arange(n_features), np.empty(N_EDGES + 2, np.int32)
    spans = np.empty((n, 2), np.int64)  # the rows that reach each split
    steps = walks = 0
    for tree in range(trees):
        weights[:] = 1.0 if extra else 0.0
        for _ in range(0 if extra else len(pool)):
            weights[pool[_draw(state, len(pool))]] += 1
        drawn = 0
        for row in range(n):
            rows[drawn] = row
            drawn += weights[row] > 0
        own, at, size = splits[starts[tree] :], 0, 1
        spans[0, 0], spans[0, 1] = 0, drawn
        while at < size:
            first, end = spans[at, 0], spans[at, 1]
            count = end - first
            totals[:] = 0.0
            for i in range(first, end):
                totals[y[rows[i]]] += weights[rows[i]]
            best, feature, limit = 0.0, -1, 0
            for tried in range(n_features):
                if tried >= int(np.sqrt(n_features)) and feature >= 0:
                    break
                other = tried + _draw(state, n_features - tried)
                candidate = features[other]
                features[other], features[tried] = features[tried], candidate
                low, high = N_EDGES, 0
                for i in range(count):
                    level: int = np.int64(bins[candidate, rows[first + i]])  # type: ignore[assignment]
                    keys[i] = (level << 16) | rows[first + i]
                    low, high = min(low, level), max(high, level)
                if low == high:
                    continue
                if extra:
                    cut = _random_limit(edges[candidate], low, high, state)
                    purity = _purity_at(keys, count, cut, y, totals, left)
                else:
                    _sort(keys, ordered, count, low, high, slots)
                    purity, cut = _best_cut(ordered, count, y, weights, totals, left)
                if purity > best:
                    best, feature, limit = purity, candidate, cut
            if feature < 0:  # rows that no feature tells apart vote for their commonest class
                own[at, LEFT:] = totals.argmax()
            else:
                own[at, FEATURE], own[at, LIMIT] = feature, limit
                middle = _partition(rows, first, end, bins[feature], limit)
                for side in range(2):
                    begin, stop = (first, middle) if side == 0 else (middle, end)
                    pure = True
                    for i in range(begin + 1, stop):
                        pure &= y[rows[i]] == y[rows[begin]]
                    own[at, LEFT + side] = y[rows[begin]] if pure else n_classes + size
                    if not pure:
                        spans[size, 0], spans[size, 1] = begin, stop
                        size += 1
            steps += count
            at += 1
        walks += drawn
        starts[tree + 1] = starts[tree] + size
    return splits[: starts[trees]].copy(), starts, steps / walks
