"""Members whose class scores are linear in the features, their squares, or hinges of them."""

from dataclasses import dataclass
from typing import ClassVar

import numpy as np

from pincom.arrays import Floats, Ints
from pincom.model.arithmetic import affine


@dataclass(frozen=True)
class Linear:
    """LDA, logistic regression and concept vectors; `weights` is (features, classes)."""

    gives_scores: ClassVar[bool] = True

    weights: Floats
    bias: Floats

    def __call__(self, x: Floats) -> Floats:
        return affine(x, self.weights, self.bias)


@dataclass(frozen=True)
class Quadratic:
    """Gaussian naive Bayes; `weights` holds the linear terms above the square ones."""

    gives_scores: ClassVar[bool] = True

    weights: Floats
    bias: Floats

    def __call__(self, x: Floats) -> Floats:
        return affine(np.concatenate((x, x * x)), self.weights, self.bias)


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
