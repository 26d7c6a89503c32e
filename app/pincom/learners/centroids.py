"""Fit the class centres and scales of the distance guard."""

import numpy as np

from pincom.learners.task import Task
from pincom.learners.views import variance_ratios
from pincom.scoring.kernels.centroids import KNEE, Centroids

# The deviation around 1 that each distance gets among the training rows. A stranger is mostly far
# off in the features that tell the classes apart; the even distance catches one that is not.
_SPREADS = np.array([0.3, 0.25])


def fit_centroids(task: Task) -> Centroids:
    sizes = task.class_sizes
    centres = task.indicators.T @ task.x / sizes[:, None]
    weights = variance_ratios(task.x, task.y) ** 2 + 1e-12
    gaps = np.abs(task.x - centres[task.y])
    gaps *= np.minimum(gaps, KNEE)
    both = np.array([weights, np.ones_like(weights)])
    distances = both @ gaps.T
    # Three rows' worth of the overall mean steadies that of a small class.
    usual = (distances @ task.indicators + 3 * distances.mean(axis=1, keepdims=True)) / (sizes + 2)
    usual = np.maximum(usual, 1e-9 * both.sum(axis=1, keepdims=True))
    # With very few rows, chance alone gives at least the deviation of independent features.
    least = np.sqrt((both**2).sum(axis=1)) / both.sum(axis=1)
    stretch = _SPREADS / np.maximum((distances / usual[:, task.y]).std(axis=1), least)
    return Centroids(centres, weights, np.ascontiguousarray(stretch[:, None] / usual), 1 - stretch)
