"""Fit the class centres and scales of the distance guard."""

import numpy as np

from pincom.arrays import Floats, Ints
from pincom.learners.moments import class_moments
from pincom.scoring.centroids import Centroids, own_distances

# The deviation around 1 that each distance gets among the training rows. A stranger is mostly far
# off in the features that tell the classes apart; the even distance catches one that is not.
_SPREADS = np.array([0.3, 0.25])


def fit_centroids(x: Floats, y: Ints) -> Centroids:
    sizes = np.bincount(y)
    indicators = np.eye(len(sizes))[y]
    centres = indicators.T @ x / sizes[:, None]
    weights = class_moments(x, y).ratio ** 2 + 1e-12
    both = np.array([weights, np.ones_like(weights)])
    distances = own_distances(x, y, centres, weights)
    # Three rows' worth of the overall mean steadies that of a small class.
    usual = (distances @ indicators + 3 * distances.mean(axis=1, keepdims=True)) / (sizes + 2)
    usual = np.maximum(usual, 1e-9 * both.sum(axis=1, keepdims=True))
    # With very few rows, chance alone gives at least the deviation of independent features.
    least = np.sqrt((both**2).sum(axis=1)) / both.sum(axis=1)
    stretch = _SPREADS / np.maximum((distances / usual[:, y]).std(axis=1), least)
    return Centroids(centres, weights, np.ascontiguousarray(stretch[:, None] / usual), 1 - stretch)
