"""The mean of several one-layer ReLU nets, whose hidden layers are one product."""

from dataclasses import dataclass
from typing import ClassVar

import numpy as np

from pincom.arrays import Floats
from pincom.model.arithmetic import affine, softmax
from pincom.model.jit import Matrix, Stack, Vector, kernel


@dataclass(frozen=True)
class Nets:
    gives_scores: ClassVar[bool] = False

    hidden_weights: Floats  # (features, nets * units)
    hidden_bias: Floats
    output_weights: Floats  # (nets, units, classes)
    output_bias: Floats  # (nets, classes)

    def __call__(self, x: Floats) -> Floats:
        return _mean_probabilities(
            x, self.hidden_weights, self.hidden_bias, self.output_weights, self.output_bias
        )


@kernel
def _mean_probabilities(
    x: Matrix, hidden_weights: Matrix, hidden_bias: Vector, weights: Stack, bias: Matrix
) -> Floats:
    nets, units, classes = weights.shape
    hidden = affine(x, hidden_weights, hidden_bias)
    flat = hidden.ravel()
    for i in range(len(flat)):
        flat[i] = max(flat[i], 0.0)
    out = np.zeros((classes, x.shape[1]))
    total = out.ravel()
    for net in range(nets):
        scores = affine(hidden[net * units : (net + 1) * units], weights[net], bias[net])
        shares = softmax(scores, 1.0).ravel()
        for i in range(len(total)):
            total[i] += shares[i] * (1 / nets)
    return out
