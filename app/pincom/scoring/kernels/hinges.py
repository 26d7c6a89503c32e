"""MARS: class scores that are sums of hinge functions."""

from dataclasses import dataclass
from typing import ClassVar

import numpy as np

from pincom.arrays import Floats, Ints
from pincom.scoring.arithmetic import affine


@dataclass(frozen=True)
class Hinges:
    """Term `t` is max(0, signs[t] * (x[features[t]] - knots[t])); `weights` is (terms, classes)."""

    gives_scores: ClassVar[bool] = True

    features: Ints
    knots: Floats
    signs: Floats
    weights: Floats
    bias: Floats

    def __call__(self, x: Floats) -> Floats:
        terms = np.maximum(self.signs[:, None] * (x[self.features] - self.knots[:, None]), 0.0)
        return affine(terms, self.weights, self.bias)
