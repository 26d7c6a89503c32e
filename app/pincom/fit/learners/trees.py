"""Grow trees on binned features, straight into the forest kernel's arrays.

Cross-validation fits a forest a hundred times, and scikit-learn's grower would take most of the
training time. Apart from the bins the trees are the same: grown in full, by Gini impurity, on the
square root of the features at each split.

Most splits are of a handful of rows, so a split works on the classes that it has and no others.
A key is a row's bin and its place among the split's rows, in one number that sorts by bin.
"""

import numpy as np
from numpy.typing import NDArray

from pincom.arrays import Floats, Ints
from pincom.model.jit import ByteMatrix, Indices, Matrix, kernel, step
from pincom.model.kernels.forest import FEATURE, LEFT, LIMIT, N_EDGES

_FEW_ROWS = 28
_ABSENT = 2**16 - 1


@step
def _draw(state: NDArray[np.uint64], below: int) -> int:
    """A random integer from a generator of the forest's own, so that threads share nothing."""
    state[0] = state[0] * np.uint64(6364136223846793005) + np.uint64(1442695040888963407)
    return np.int64((state[0] >> np.uint64(32)) * np.uint64(below) >> np.uint64(32))  # type: ignore[return-value]


@step
def _number_classes(
    rows: Ints, y: Ints, number: Ints, classes: Ints, labels: Ints, weights: Ints, totals: Ints
) -> int:
    """List the `classes` of `rows` and their `totals`; `labels` are places in that list."""
    present = 0
    for i in range(len(rows)):
        k = np.uint64(y[rows[i]])
        new = number[k] == _ABSENT
        classes[np.uint64(present)], totals[np.uint64(present)] = k, 0
        number[k] = labels[i] = present if new else number[k]
        present += new
        totals[labels[i]] += weights[rows[i]]
    for place in range(present):
        number[classes[place]] = _ABSENT
    return present


@step
def _sort(keys: Ints, out: Ints, low: int, high: int, slots: Ints) -> None:
    """Order keys by their bin. Counting has no branches to mispredict."""
    if len(keys) <= _FEW_ROWS:
        for i in range(len(keys)):
            place = np.uint32(0)
            for j in range(len(keys)):
                place += np.uint32(keys[j] < keys[i])
            out[place] = keys[i]
        return
    for level in range(np.uint64(low), np.uint64(high + 2)):
        slots[level] = 0
    for i in range(len(keys)):
        slots[np.uint64((keys[i] >> 16) + 1)] += 1
    for level in range(np.uint64(low), np.uint64(high)):
        slots[level + np.uint64(1)] += slots[level]
    for i in range(len(keys)):
        level = np.uint64(keys[i] >> 16)  # type: ignore[assignment]
        out[slots[level]] = keys[i]
        slots[level] += 1


@step
def _best_cut(
    keys: Ints, rows: Ints, labels: Ints, weights: Ints, totals: Ints, left: Ints
) -> tuple[float, int]:
    """The purity and limit of the best cut through sorted keys. Pure sides give their size."""
    size = right_squares = left_size = left_squares = 0
    for k in range(len(totals)):
        left[k] = 0
        size += totals[k]
        right_squares += totals[k] * totals[k]
    best, place = 0.0, 0
    for i in range(len(keys) - 1):
        own = np.uint16(keys[i])
        k, weight = labels[own], weights[rows[own]]
        left_squares += weight * (2 * left[k] + weight)
        right_squares -= weight * (2 * (totals[k] - left[k]) - weight)
        left[k] += weight
        left_size += weight
        purity = left_squares / left_size + right_squares / (size - left_size)
        purity = purity if keys[i] >> 16 != keys[i + 1] >> 16 else 0.0
        best, place = max(purity, best), (i if purity > best else place)
    return best, ((keys[place] >> 16) + (keys[place + 1] >> 16) - 1) // 2


@step
def _purity_at(keys: Ints, limit: int, labels: Ints, totals: Ints, left: Ints) -> float:
    """For rows of weight 1. `left` comes zeroed, and is left so."""
    for i in range(len(keys)):
        left[labels[i]] += keys[i] >> 16 <= limit
    left_size = left_squares = right_squares = 0
    for k in range(len(totals)):
        left_size += left[k]
        left_squares += left[k] * left[k]
        right_squares += (totals[k] - left[k]) * (totals[k] - left[k])
        left[k] = 0
    return left_squares / left_size + right_squares / (len(keys) - left_size)


@step
def _random_limit(edges: Floats, low: int, high: int, state: NDArray[np.uint64]) -> int:
    """The edge nearest to a value drawn evenly between the lowest and the highest edge."""
    value = edges[low] + (edges[high - 1] - edges[low]) * (_draw(state, 1 << 20) * 2.0**-20)
    below = 0
    for j in range(N_EDGES):  # comparing all at once is quicker than a search
        below += edges[j] < value
    above = min(max(below, low), high - 1)
    return above - int((above > low) & (value - edges[above - 1] < edges[above] - value))


@step
def _partition(rows: Ints, levels: NDArray[np.uint8], limit: int) -> int:
    middle = np.uint64(0)
    for i in range(len(rows)):
        row = rows[i]
        rows[i] = rows[middle]
        rows[middle] = row
        middle += np.uint64(levels[row] <= limit)
    return np.int64(middle)  # type: ignore[return-value]


@step
def _is_pure(rows: Ints, y: Ints) -> bool:
    pure = True
    for i in range(1, len(rows)):
        pure &= y[rows[i]] == y[rows[0]]
    return pure


@step
def _choose_split(
    bins: NDArray[np.uint8],
    edges: Floats,
    y: Ints,
    weights: Ints,
    rows: Ints,
    extra: bool,
    state: NDArray[np.uint64],
    room: tuple[Ints, ...],
) -> tuple[int, int]:
    """A feature and a limit; or, where no feature parts the rows, -1 and their commonest class."""
    features, number, classes, labels, totals, left, keys, ordered, slots = room
    totals = totals[: _number_classes(rows, y, number, classes, labels, weights, totals)]
    keys, ordered = keys[: len(rows)], ordered[: len(rows)]
    size = commonest = 0
    for k in range(len(totals)):
        size += totals[k]
        commonest = k if totals[k] > totals[commonest] else commonest
    best, feature, limit = 0.0, -1, int(classes[commonest])
    enough = int(np.sqrt(len(features)))
    for tried in range(len(features)):
        if best >= size or (tried >= enough and feature >= 0):
            break
        other = tried + _draw(state, len(features) - tried)
        candidate = features[other]
        features[other], features[tried] = features[tried], candidate
        levels, low, high = bins[candidate], N_EDGES, 0
        for i in range(len(rows)):
            level: int = np.int64(levels[rows[i]])  # type: ignore[assignment]
            keys[i] = (level << 16) | i
            low, high = min(low, level), max(high, level)
        if low == high:
            continue
        if extra:
            cut = _random_limit(edges[candidate], low, high, state)
            purity = _purity_at(keys, cut, labels, totals, left)
        else:
            _sort(keys, ordered, low, high, slots)
            purity, cut = _best_cut(ordered, rows, labels, weights, totals, left)
        if purity > best:
            best, feature, limit = purity, candidate, cut
    return feature, limit


@step
def _grow_tree(
    bins: NDArray[np.uint8],
    edges: Floats,
    y: Ints,
    weights: Ints,
    rows: Ints,
    extra: bool,
    state: NDArray[np.uint64],
    room: tuple[Ints, ...],
    spans: Ints,
    splits: NDArray[np.uint16],
) -> tuple[int, int]:
    """Fill `splits` breadth first. Gives their number, and the rows they met in all."""
    n_classes, at, size, visits = len(room[1]), 0, 1, 0
    spans[0, 0], spans[0, 1] = 0, len(rows)
    while at < size:
        first, end = spans[at, 0], spans[at, 1]
        feature, limit = _choose_split(bins, edges, y, weights, rows[first:end], extra, state, room)
        if feature < 0:
            splits[at, LEFT] = splits[at, LEFT + 1] = limit
        else:
            splits[at, FEATURE], splits[at, LIMIT] = feature, limit
            middle = first + _partition(rows[first:end], bins[feature], limit)
            for side, (begin, stop) in enumerate(((first, middle), (middle, end))):
                pure = _is_pure(rows[begin:stop], y)
                splits[at, LEFT + side] = y[rows[begin]] if pure else n_classes + size
                spans[size, 0], spans[size, 1] = begin, stop
                size += not pure
        at, visits = at + 1, visits + end - first
    return size, visits


@kernel
def grow_trees(
    bins: ByteMatrix, edges: Matrix, y: Indices, pool: Indices, trees: int, extra: bool, seed: int
) -> tuple[NDArray[np.uint16], Ints, float]:
    """Grow each tree on rows drawn from `pool`, or with `extra` on all. See `Forest`."""
    (n_features, n), n_classes = bins.shape, y.max() + 1
    state = np.full(1, seed, np.uint64)
    splits, starts = np.zeros((trees * n, 4), np.uint16), np.zeros(trees + 1, np.int64)
    rows, labels, weights = np.empty(n, np.uint16), np.empty(n, np.uint16), np.ones(n, np.int64)
    keys, ordered = np.empty(n, np.int32), np.empty(n, np.int32)
    number, classes = np.full(n_classes, _ABSENT, np.uint16), np.empty(n_classes + 1, np.uint16)
    totals, left = np.empty(n_classes + 1, np.int64), np.zeros(n_classes, np.int64)
    features, slots = np.arange(n_features), np.empty(N_EDGES + 2, np.uint32)
    spans = np.empty((n + 1, 2), np.int64)  # the rows that reach each split
    room = (features, number, classes, labels, totals, left, keys, ordered, slots)
    steps = walks = 0
    for tree in range(trees):
        if not extra:
            weights[:] = 0
            for _ in range(len(pool)):
                weights[pool[_draw(state, len(pool))]] += 1
        drawn = 0
        for row in range(n):
            rows[drawn] = row
            drawn += weights[row] > 0
        size, visits = _grow_tree(
            bins, edges, y, weights, rows[:drawn], extra, state, room, spans, splits[starts[tree] :]
        )
        steps, walks, starts[tree + 1] = steps + visits, walks + drawn, starts[tree] + size
    return splits[: starts[trees]].copy(), starts, steps / walks
