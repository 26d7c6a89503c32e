"""Train several one-layer nets at once, as one stack of matrix products."""

from collections.abc import Callable
from dataclasses import replace

import numpy as np

from pincom.arrays import Floats
from pincom.fit.learners.reduction import RowSpan
from pincom.fit.learners.task import Task
from pincom.model.kernels.nets import Nets

_BATCH_ROWS = 512
_MOST_TUNING_ROWS = 2000


def fit_nets(task: Task, count: int, penalties: tuple[float, ...]) -> Nets:
    """The mean of `count` nets; of several weight penalties, inner folds choose one."""
    span = RowSpan(task.x)
    width, task = task.x.shape[1], replace(task, x=span.coordinates)
    penalty = _tune(task.at_most(_MOST_TUNING_ROWS), width, penalties)
    stack = _Stack(task, width, np.full(count, penalty))
    stack.train(task.x, task.indicators)
    hidden, hidden_bias, output, output_bias = (p.astype(np.float64) for p in stack.parameters)
    return Nets(
        span.on_features(hidden.T),
        hidden_bias.ravel(),
        np.ascontiguousarray(output.transpose(0, 2, 1)),
        np.ascontiguousarray(output_bias[:, :, 0]),
    )


def _tune(task: Task, width: int, penalties: tuple[float, ...]) -> float:
    losses = np.zeros(len(penalties))
    for fit, held in task.inner_folds(3) if len(penalties) > 1 else ():
        stack = _Stack(task, width, np.array(penalties))
        stack.train(task.x[fit], task.indicators[fit])
        shares = stack.forward(task.x[held].T.astype(np.float32))[1]
        losses -= np.log(shares[:, task.y[held], np.arange(len(held))] + 1e-3).sum(axis=1)
    return penalties[int(losses.argmin())]


def adam(parameters: Floats, gradient: Callable[[int], Floats], steps: int, rate: float) -> None:
    """Minimise in place, in float32, at a rate that falls to zero."""
    momentum, size = np.zeros((2, len(parameters)), np.float32)
    for step in range(1, steps + 1):
        slope = gradient(step)
        momentum += 0.1 * (slope - momentum)
        size += 0.01 * (slope**2 + 1e-16 - size)
        unbiased = (1 - 0.99**step) ** 0.5 / (1 - 0.9**step)
        parameters -= rate * (1 - step / (steps + 1)) * unbiased * momentum / np.sqrt(size)


class _Stack:
    """ReLU nets with softmax outputs, fitted by Adam in float32. Rows run along the last axis."""

    def __init__(self, task: Task, width: int, penalties: Floats) -> None:
        self._rng = task.rng
        # Few features need large weights, which the same number of steps must reach.
        self._rate = float(np.clip(0.24 / np.sqrt(width), 0.03, 0.15))
        nets, units = len(penalties), 64 if task.tall else 32
        shapes = [
            (nets * units, task.x.shape[1]),
            (nets * units, 1),
            (nets, task.n_classes, units),
            (nets, task.n_classes, 1),
        ]
        # Parameters and gradients are windows on flat arrays, so that one update moves them all.
        ends = np.cumsum([np.prod(shape) for shape in shapes])
        self._flat, self._gradient, self._penalty = np.zeros((3, ends[-1]), np.float32)
        self.parameters, self._gradients, decays = (
            [part.reshape(s) for part, s in zip(np.split(flat, ends[:-1]), shapes, strict=True)]
            for flat in (self._flat, self._gradient, self._penalty)
        )
        self.parameters[0][:] = self._rng.normal(0, width**-0.5, shapes[0])
        self.parameters[2][:] = self._rng.normal(0, units**-0.5, shapes[2])
        decays[0][:] = np.repeat(penalties, units)[:, None]
        decays[2][:] = penalties[:, None, None]

    def forward(self, x: Floats) -> tuple[Floats, Floats]:
        hidden_weights, hidden_bias, weights, bias = self.parameters
        hidden = hidden_weights @ x
        hidden += hidden_bias
        hidden = np.maximum(hidden, 0, out=hidden).reshape(len(weights), -1, x.shape[1])
        shares = weights @ hidden
        shares += bias
        shares -= shares.max(axis=1, keepdims=True)
        # The floor keeps products clear of subnormal numbers, which are slow.
        np.exp(np.maximum(shares, -30, out=shares), out=shares)
        shares /= shares.sum(axis=1, keepdims=True)
        return hidden, shares

    def train(self, x: Floats, indicators: Floats) -> None:
        n = len(x)
        order = self._rng.permutation(n)
        batches = [
            (x[rows].T.astype(np.float32, "C"), indicators[rows].T.astype(np.float32, "C"))
            for rows in np.array_split(order, -(-n // _BATCH_ROWS))
        ]
        steps = int(np.clip(25 * len(batches), 60, 1000))
        penalty = self._penalty / n

        def gradient(step: int) -> Floats:
            self._backward(*batches[step % len(batches)])
            self._gradient += penalty * self._flat
            return np.asarray(self._gradient)

        adam(self._flat, gradient, steps, self._rate)

    def _backward(self, x: Floats, indicators: Floats) -> None:
        hidden, error = self.forward(x)
        error -= indicators
        error /= x.shape[1]
        inner = self.parameters[2].transpose(0, 2, 1) @ error
        inner *= hidden > 0
        inner = inner.reshape(-1, x.shape[1])
        np.matmul(inner, x.T, out=self._gradients[0])
        inner.sum(axis=1, keepdims=True, out=self._gradients[1])
        np.matmul(error, hidden.transpose(0, 2, 1), out=self._gradients[2])
        error.sum(axis=2, keepdims=True, out=self._gradients[3])
