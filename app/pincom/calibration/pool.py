"""Weights that pool the members' log probabilities into one set of probabilities."""

import numpy as np
from scipy.optimize import minimize

from pincom.arrays import Floats, Ints

# In rows of evidence: how strongly the weights are drawn towards being equal.
_TOWARDS_EQUAL = 20.0
# Keeps the weights finite when no held-out row is wrong.
_TOWARDS_ZERO = 0.5


def fit_pool(logs: Floats, truth: Ints, weights: Floats) -> Floats:
    """Non-negative weights, one a member, that give the least penalised log loss.

    Parameters
    ----------
    logs : ndarray of shape (n_members, n_classes, n_predictions)
    truth, weights : ndarray of shape (n_predictions,)
    """
    members = len(logs)
    flat = logs.reshape(members, -1)
    of_truth = logs[:, truth, np.arange(len(truth))] @ weights
    total_weight = max(float(weights.sum()), 1.0)

    def loss(mix: Floats) -> tuple[float, Floats]:
        shares = np.exp(mix @ flat).reshape(logs.shape[1:])
        totals = np.maximum(shares.sum(axis=0), 1e-300)
        uneven = mix - mix.mean()
        value = weights @ np.log(totals) - mix @ of_truth
        value += _TOWARDS_EQUAL * uneven @ uneven + _TOWARDS_ZERO * mix @ mix
        slope = flat @ (shares * (weights / totals)).ravel() - of_truth
        slope += 2 * _TOWARDS_EQUAL * uneven + 2 * _TOWARDS_ZERO * mix
        return float(value / total_weight), slope / total_weight

    start, bounds = np.full(members, 1 / members), [(0, 4)] * members
    found = minimize(loss, start, jac=True, bounds=bounds, options={"ftol": 1e-6})
    return np.asarray(found.x)
