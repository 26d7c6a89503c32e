"""The chance that PINCom's call is right, and the precision at which it is still accepted."""

from dataclasses import dataclass

import numpy as np

from pincom.arrays import Bools, Floats, Ints
from pincom.model.arithmetic import exp, softmax
from pincom.model.curves import Curves, interpolate
from pincom.model.jit import Flags, Indices, Matrix, Stack, Vector, kernel

# A member's probability of 0 is its rounding, and must not rule a class out.
_FLOOR = 0.005
_SUREST = 1e-7


def floored_logs(probabilities: Floats) -> Floats:
    return np.asarray(np.log(probabilities + _FLOOR))


@dataclass(frozen=True)
class Confidence:
    """Pool the members, then correct the pooled odds of the predicted class by regression."""

    pool: Floats  # (members,)
    offsets: Floats  # (classes,), added to the pooled log probabilities
    coefficients: Floats  # (classes, 3): on 1 and on the two inputs that `weigh` gives

    def __call__(self, logs: Floats, predicted: Ints, distances: Floats) -> tuple[Floats, Floats]:
        """Each row's confidence, and probabilities of shape (classes, rows) that agree with it."""
        pooled, inputs = weigh(logs, self.pool, self.offsets, predicted, distances)
        confidence = class_logistic(inputs, predicted, self.coefficients)
        return confidence, _share_the_rest(pooled, predicted, confidence)


@dataclass(frozen=True)
class Levels:
    """One curve of level against confidence for each class, and last one for all classes.

    A class too small to lean on the others must show its precision by its own curve.
    """

    curves: Curves
    on_its_own: Bools  # (classes,)

    def __call__(self, confidence: Floats, predicted: Ints) -> Floats:
        """Of shape (2, rows): the level overall, and within the predicted class."""
        curves = self.curves
        return _levels(confidence, predicted, self.on_its_own, curves.x, curves.y, curves.starts)


@kernel
def weigh(
    logs: Stack, pool: Vector, offsets: Vector, predicted: Indices, distances: Matrix
) -> tuple[Floats, Floats]:
    """Pooled probabilities; and for the predicted class, their log odds and the log distance."""
    members, classes, rows = logs.shape
    total = np.empty((classes, rows))
    for k in range(classes):
        total[k] = offsets[k]
        for member in range(members):
            for row in range(rows):
                total[k, row] += pool[member] * logs[member, k, row]
    pooled = softmax(total, 1.0)
    inputs = np.empty((2, rows))
    for row in range(rows):
        chance = min(max(pooled[predicted[row], row], _SUREST), 1 - _SUREST)
        inputs[0, row] = np.log(chance / (1 - chance))
        inputs[1, row] = np.log(min(max(distances[predicted[row], row], 0.05), 20.0))
    return pooled, inputs


@kernel
def class_logistic(inputs: Matrix, classes: Indices, coefficients: Matrix) -> Floats:
    out = np.empty(len(classes))
    for row in range(len(classes)):
        odds = coefficients[classes[row], 0]
        for i in range(len(inputs)):
            odds += coefficients[classes[row], i + 1] * inputs[i, row]
        out[row] = 1 / (1 + exp(-odds))
    return out


@kernel
def _share_the_rest(pooled: Matrix, predicted: Indices, confidence: Vector) -> Floats:
    classes, rows = pooled.shape
    out, rest = np.empty((classes, rows)), np.zeros(rows)
    for k in range(classes):
        for row in range(rows):
            out[k, row] = 0.0 if k == predicted[row] else pooled[k, row] + 1e-300
            rest[row] += out[k, row]
    for k in range(classes):
        for row in range(rows):
            other = out[k, row] / rest[row] * (1 - confidence[row])
            out[k, row] = confidence[row] if k == predicted[row] else other
    return out


@kernel
def _levels(
    confidence: Vector,
    predicted: Indices,
    on_its_own: Flags,
    xs: Vector,
    ys: Vector,
    starts: Indices,
) -> Floats:
    out = np.empty((2, len(confidence)))
    for row in range(len(confidence)):
        k, sure = predicted[row], confidence[row]
        within = interpolate(xs, ys, starts[k], starts[k + 1], sure)
        overall = within if on_its_own[k] else interpolate(xs, ys, starts[-2], starts[-1], sure)
        # A call that is more likely wrong than right may not ride on the surer ones.
        most = sure if sure < 0.5 else 1.0
        out[0, row], out[1, row] = min(overall, most), min(within, most)
    return out
