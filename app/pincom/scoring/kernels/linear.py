"""Members whose class scores are linear in the features, or in them and their squares."""

from dataclasses import dataclass
from typing import ClassVar

import numpy as np

from pincom.arrays import Floats
from pincom.scoring.arithmetic import affine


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
