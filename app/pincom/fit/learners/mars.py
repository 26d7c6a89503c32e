"""Additive MARS (Friedman 1991), fitted to all class indicators at once.

The `mars-earth` package takes one response only, and several hundred times as long.
"""

import numpy as np
from scipy import linalg

from pincom.arrays import Floats, Ints
from pincom.fit.learners.task import Task
from pincom.model.kernels.linear import Hinges

MOST_MARS_ROWS = 3000
MOST_MARS_FEATURES = 100
# Ko and Windle's limit, counting the constant. More classes need more terms to be told apart.
_TERMS, _SPARE_TERMS = 15, 4
_KNOTS = 24
# Friedman's price of choosing a knot in an additive model, in degrees of freedom.
_KNOT_PENALTY = 2.0
_NEGLIGIBLE = 1e-9


def fit_mars(task: Task) -> Hinges:
    """Add mirrored pairs of hinges greedily, then prune by generalised cross-validation."""
    task = task.at_most(MOST_MARS_ROWS)
    x, targets = task.x, task.indicators
    grid = np.quantile(x, np.arange(_KNOTS) / _KNOTS, axis=0, method="lower").T
    features, knots, signs = _grow(x, targets, grid, max(_TERMS, task.n_classes + _SPARE_TERMS))
    terms = np.maximum(signs * (x[:, features] - knots), 0)
    centre, prior = terms.mean(axis=0), targets.mean(axis=0)
    kept, weights = _prune(terms - centre, targets - prior)
    return Hinges(features[kept], knots[kept], signs[kept], weights, prior - centre[kept] @ weights)


def _grow(x: Floats, targets: Floats, grid: Floats, most: int) -> tuple[Ints, Floats, Floats]:
    """The forward pass. `grid` holds each feature's knots, the first at its lowest value.

    Beside the constant, a mirrored pair spans what the feature and one of the hinges span. So all
    pairs are judged from the rising hinges, kept orthogonal to the terms chosen so far.
    """
    hinges = np.maximum(x.T[:, None] - grid[:, :, None], 0)  # (features, knots, rows)
    hinges -= hinges.mean(axis=2, keepdims=True)
    least = _NEGLIGIBLE * np.einsum("fkn,fkn->fk", hinges, hinges) + 1e-300
    chosen: list[tuple[int, float, float]] = []
    while len(chosen) + 3 <= most:
        gains = _pair_gains(hinges, targets, least)
        feature, knot = np.unravel_index(gains.argmax(), gains.shape)
        if gains[feature, knot] < _NEGLIGIBLE * len(x):
            break
        for sign, place in ((1.0, knot), (-1.0, 0)):
            direction = hinges[feature, place]
            if (size := direction @ direction) > least[feature, place]:
                hinges -= (hinges @ direction / size)[:, :, None] * direction
                chosen.append((int(feature), grid[feature, knot], sign))
    features, knots, signs = np.reshape(chosen, (-1, 3)).T
    return features.astype(np.int64), knots, signs


def _pair_gains(hinges: Floats, targets: Floats, least: Floats) -> Floats:
    """The fall in squared error that each pair would bring, of shape (features, knots)."""
    sizes, fits = np.einsum("fkn,fkn->fk", hinges, hinges), hinges @ targets
    line_size = np.where(sizes[:, :1] > least[:, :1], sizes[:, :1], np.inf)
    overlap = np.einsum("fkn,fn->fk", hinges, hinges[:, 0])
    rest = sizes - overlap**2 / line_size
    beyond = fits - (overlap / line_size)[:, :, None] * fits[:, :1]
    of_line = (fits[:, :1] ** 2).sum(axis=2) / line_size
    return np.asarray(of_line + (beyond**2).sum(axis=2) / np.where(rest > least, rest, np.inf))


def _prune(terms: Floats, targets: Floats) -> tuple[Ints, Floats]:
    """The backward pass, on centred terms and targets: the terms to keep, and their weights."""
    n, kept = len(terms), np.arange(terms.shape[1])
    gram, fits, total = terms.T @ terms, terms.T @ targets, (targets**2).sum()
    best = (total / (n - 1) ** 2 if n > 1 else 0.0, kept[:0], fits[:0])
    while len(kept):
        inverse = linalg.pinvh(gram[np.ix_(kept, kept)])
        weights = inverse @ fits[kept]
        freedom = n - 1 - len(kept) * (1 + _KNOT_PENALTY / 2)
        if freedom > 0 and (loss := (total - (weights * fits[kept]).sum()) / freedom**2) <= best[0]:
            best = (loss, kept, weights)
        costs = (weights**2).sum(axis=1) / np.maximum(np.diag(inverse), 1e-300)
        kept = np.delete(kept, costs.argmin())
    return best[1], np.ascontiguousarray(best[2])
