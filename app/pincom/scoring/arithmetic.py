"""Matrix products and exponentials whose result for a row does not depend on its batch.

BLAS sums in an order that changes with the shape of the batch, and a steep PIN curve turns that
rounding into another call. Here every output is one fixed chain of operations.

Kernels lay a block of rows out as (features, rows), so that loops run across rows.
"""

import numpy as np

from pincom.arrays import Floats
from pincom.scoring.jit import Matrix, Vector, WritableMatrix, kernel, step
from pincom.scoring.lanes import VECTOR_BYTES, load, multiply_add, repeat, store

_ROWS = VECTOR_BYTES // 8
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
def _affine_of_row(x: Floats, row: int, weights: Floats, bias: Floats, sums: Floats) -> None:
    """The same chains as for a tile of rows, with the vectors running across the outputs."""
    inputs, outputs = weights.shape
    if outputs < _ROWS:
        for output in range(outputs):
            sums[output] = bias[output]
        for j in range(inputs):
            for output in range(outputs):
                sums[output] += x[j, row] * weights[j, output]
        return
    last = outputs - _ROWS
    for start in range(0, outputs, 2 * _ROWS):
        # The last vectors overlap those before, and write the same values again.
        a, b = min(start, last), min(start + _ROWS, last)
        sum_a, sum_b = load(bias, a), load(bias, b)
        for j in range(inputs):
            value = repeat(x[j, row])
            sum_a = multiply_add(value, load(weights, j * outputs + a), sum_a)
            sum_b = multiply_add(value, load(weights, j * outputs + b), sum_b)
        store(sums, a, sum_a)
        store(sums, b, sum_b)


@kernel
def affine_into(x: Matrix, weights: Matrix, bias: Vector, out: WritableMatrix) -> None:
    """Write `weights.T @ x + bias` to `out`, of shape (outputs, rows)."""
    inputs, rows = x.shape
    outputs = len(bias)
    tiled = rows - rows % _ROWS
    for a in range(0, outputs if tiled else 0, 4):
        # Past the last output the tile repeats it, which is cheaper than a second loop.
        b, c, d = min(a + 1, outputs - 1), min(a + 2, outputs - 1), min(a + 3, outputs - 1)
        for row in range(0, tiled, _ROWS):
            sum_a, sum_b = repeat(bias[a]), repeat(bias[b])
            sum_c, sum_d = repeat(bias[c]), repeat(bias[d])
            for j in range(inputs):
                values = load(x, j * rows + row)
                sum_a = multiply_add(values, repeat(weights[j, a]), sum_a)
                sum_b = multiply_add(values, repeat(weights[j, b]), sum_b)
                sum_c = multiply_add(values, repeat(weights[j, c]), sum_c)
                sum_d = multiply_add(values, repeat(weights[j, d]), sum_d)
            store(out, a * rows + row, sum_a)
            store(out, b * rows + row, sum_b)
            store(out, c * rows + row, sum_c)
            store(out, d * rows + row, sum_d)
    if rows == 1:
        _affine_of_row(x, 0, weights, bias, out.ravel())
    elif tiled < rows:
        sums = np.empty(outputs)
        for row in range(tiled, rows):
            _affine_of_row(x, row, weights, bias, sums)
            for output in range(outputs):
                out[output, row] = sums[output]


@kernel
def affine(x: Matrix, weights: Matrix, bias: Vector) -> Floats:
    out = np.empty((len(bias), x.shape[1]))
    affine_into(x, weights, bias, out)
    return out


@kernel
def squared_distances(x: Matrix, points: Matrix, squared_norms: Vector) -> Floats:
    """From each row to each point; `points` is (features, points), already times -2."""
    out = affine(x, points, squared_norms)
    own = np.zeros(x.shape[1])
    for j in range(x.shape[0]):
        for row in range(len(own)):
            own[row] += x[j, row] * x[j, row]
    for point in range(len(out)):
        for row in range(len(own)):
            out[point, row] = max(out[point, row] + own[row], 0.0)
    return out


@kernel
def softmax(scores: Matrix, sharpness: float) -> Floats:
    """Probabilities of shape (classes, rows); a score of minus infinity gives exactly 0."""
    classes, rows = scores.shape
    out = np.empty((classes, rows))
    top = scores[0].copy()
    total = np.zeros(rows)
    for k in range(1, classes):
        for row in range(rows):
            top[row] = max(top[row], scores[k, row])
    for k in range(classes):
        for row in range(rows):
            gap = (scores[k, row] - top[row]) * sharpness
            share = exp(gap)
            out[k, row] = share if gap > -700.0 else 0.0
        for row in range(rows):
            total[row] += out[k, row]
    for row in range(rows):
        total[row] = 1.0 / total[row]
    for k in range(classes):
        for row in range(rows):
            out[k, row] *= total[row]
    return out
