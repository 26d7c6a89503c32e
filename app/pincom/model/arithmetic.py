"""Matrix products and exponentials whose result for a row does not depend on its batch.

BLAS sums in an order that changes with the shape of the batch, and a steep PIN curve turns that
rounding into another call. Here every output is one fixed chain of operations.

Kernels lay a block of rows out as (features, rows), so that loops run across rows.
"""

import numpy as np

from pincom.arrays import Floats, Ints
from pincom.model.jit import Matrix, Vector, inlined, kernel, step
from pincom.model.simd import VECTOR_BYTES, aligned_vectors, load, multiply_add, repeat, store

_ROWS = VECTOR_BYTES // 8
_TILE_INPUTS = 128
_LOG2_E = 1.4426950408889634
_LN2 = 0.6931471805599453
_ROUNDER = 1.5 * 2.0**52  # adding it leaves the nearest integer in a float's low bits


@step
def exp(x: float) -> float:
    """Like math.exp to 1e-12, on [-700, 700], in a form that vectorises."""
    x = min(max(x, -700.0), 700.0)
    shifted = x * _LOG2_E + _ROUNDER
    r = x - (shifted - _ROUNDER) * _LN2
    series = 1 / 362880 + r * (1 / 3628800)
    series = 1 / 720 + r * (1 / 5040 + r * (1 / 40320 + r * series))
    series = 1 + r * (1 + r * (1 / 2 + r * (1 / 6 + r * (1 / 24 + r * (1 / 120 + r * series)))))
    power = (np.float64(shifted).view(np.int64) + 1023) << 52
    return series * np.int64(power).view(np.float64)


@step
def sum_lines(x: Floats, lines: Ints | None, weights: Floats, bias: Floats, sums: Floats) -> None:
    """For one row, `bias + x @ weights[lines]`; without `lines`, of all the weights.

    These are the same chains as for a tile of rows, with the vectors running across the outputs.
    """
    outputs = len(bias)
    if outputs < _ROWS:
        for output in range(outputs):
            sums[output] = bias[output]
        for j in range(len(x)):
            line = j if lines is None else lines[j]
            for output in range(outputs):
                sums[output] += x[j] * weights[line, output]
        return
    last = outputs - _ROWS
    for start in range(0, outputs, 3 * _ROWS):
        # The last vectors overlap those before, and write the same values again.
        a, b, c = min(start, last), min(start + _ROWS, last), min(start + 2 * _ROWS, last)
        sum_a, sum_b, sum_c = load(bias, a), load(bias, b), load(bias, c)
        for j in range(len(x)):
            value, first = repeat(x[j]), (j if lines is None else lines[j]) * outputs
            sum_a = multiply_add(value, load(weights, first + a), sum_a)
            sum_b = multiply_add(value, load(weights, first + b), sum_b)
            sum_c = multiply_add(value, load(weights, first + c), sum_c)
        store(sums, a, sum_a)
        store(sums, b, sum_b)
        store(sums, c, sum_c)


@inlined
def affine_room(outputs: int, rows: int) -> Floats:
    """Scratch space for `affine_into`, up to these sizes."""
    vectors = 0 if rows == 1 else max(_TILE_INPUTS, outputs // _ROWS + 1)
    return aligned_vectors(vectors).view(np.float64)


@step
def _add_tile(tile: Floats, weights: Floats, bias: Floats, out: Floats, row: int) -> None:
    """Add what a tile's inputs give to its rows of `out`; with a `bias`, start from that."""
    outputs, rows = out.shape
    for a in range(0, outputs, 4):
        # Past the last output the tile repeats it, which is cheaper than a second loop.
        b, c, d = min(a + 1, outputs - 1), min(a + 2, outputs - 1), min(a + 3, outputs - 1)
        if len(bias):
            sum_a, sum_b = repeat(bias[a]), repeat(bias[b])
            sum_c, sum_d = repeat(bias[c]), repeat(bias[d])
        else:
            sum_a, sum_b = load(out, a * rows + row), load(out, b * rows + row)
            sum_c, sum_d = load(out, c * rows + row), load(out, d * rows + row)
        for j in range(len(weights)):
            values = load(tile, j * _ROWS)
            sum_a = multiply_add(values, repeat(weights[j, a]), sum_a)
            sum_b = multiply_add(values, repeat(weights[j, b]), sum_b)
            sum_c = multiply_add(values, repeat(weights[j, c]), sum_c)
            sum_d = multiply_add(values, repeat(weights[j, d]), sum_d)
        store(out, a * rows + row, sum_a)
        store(out, b * rows + row, sum_b)
        store(out, c * rows + row, sum_c)
        store(out, d * rows + row, sum_d)


@step
def affine_into(x: Floats, weights: Floats, bias: Floats, out: Floats, tile: Floats) -> None:
    """Write `weights.T @ x + bias` to `out`, of shape (outputs, rows)."""
    (inputs, rows), outputs = x.shape, len(bias)
    tiled = rows - rows % _ROWS
    for first in range(0, max(inputs, 1), _TILE_INPUTS):
        own = weights[first : first + _TILE_INPUTS]
        for row in range(0, tiled, _ROWS):
            # Side by side, a tile's values stay in the nearest cache while its weights pass.
            for j in range(len(own)):
                store(tile, j * _ROWS, load(x, (first + j) * rows + row))
            _add_tile(tile, own, bias[: 0 if first else outputs], out, row)
    for row in range(tiled, rows):
        sum_lines(x[:, row], None, weights, bias, out[:, 0] if rows == 1 else tile)
        for output in range(0 if rows == 1 else outputs):
            out[output, row] = tile[output]


@kernel
def affine(x: Matrix, weights: Matrix, bias: Vector) -> Floats:
    out = np.empty((len(bias), x.shape[1]))
    affine_into(x, weights, bias, out, affine_room(len(bias), x.shape[1]))
    return out


def turned(rows: Floats) -> Floats:
    """From (rows, features) to the kernels' layout. NumPy's copy is slow for wide rows."""
    return rows.T if len(rows) == 1 else _transpose(rows)


@kernel
def _transpose(x: Matrix) -> Floats:
    out = np.empty((x.shape[1], len(x)))
    for first in range(0, len(x), _ROWS):
        part = x[first : first + _ROWS]
        for j in range(len(out)):
            for row in range(len(part)):
                out[j, np.uint64(first + row)] = part[row, j]
    return out


@inlined
def _add_norms(x: Floats, out: Floats, rows: int) -> Floats:
    own, flat = np.zeros(rows), out.ravel()
    for j in range(len(x)):
        for row in range(rows):
            own[row] += x[j, row] * x[j, row]
    for point in range(len(out)):
        for row in range(rows):
            at = np.uint64(point * rows + row)
            flat[at] = max(flat[at] + own[row], 0.0)
    return out


@kernel
def squared_distances(x: Matrix, points: Matrix, squared_norms: Vector) -> Floats:
    """From each row to each point; `points` is (features, points), already times -2."""
    out, rows = affine(x, points, squared_norms), x.shape[1]
    # Here and in other kernels, a copy compiled for one row saves a quarter of a one-row call.
    return _add_norms(x, out, 1) if rows == 1 else _add_norms(x, out, rows)


@inlined
def _softmax(scores: Floats, inverse_temperature: float, rows: int) -> Floats:
    classes = len(scores)
    out, line = np.empty((classes, rows)), np.full(rows, -np.inf)
    for k in range(classes):
        for row in range(rows):
            line[row] = max(line[row], scores[k, row])
    for k in range(classes):
        for row in range(rows):
            out[k, row] = (scores[k, row] - line[row]) * inverse_temperature
    flat = out.ravel()
    for i in range(len(flat)):
        share = exp(flat[i])
        flat[i] = share if flat[i] > -700.0 else 0.0
    line[:] = 0.0
    for k in range(classes):
        for row in range(rows):
            line[row] += out[k, row]
    for row in range(rows):
        line[row] = 1.0 / line[row]
    for k in range(classes):
        for row in range(rows):
            out[k, row] *= line[row]
    return out


@kernel
def softmax(scores: Matrix, inverse_temperature: float) -> Floats:
    """Probabilities of shape (classes, rows); a score of minus infinity gives exactly 0."""
    rows = scores.shape[1]
    return (
        _softmax(scores, inverse_temperature, 1)
        if rows == 1
        else _softmax(scores, inverse_temperature, rows)
    )
