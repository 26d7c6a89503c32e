"""Weights that pool the members' log probabilities into one set of probabilities."""

import numpy as np
from scipy.optimize import minimize

from pincom.arrays import Floats, Ints

# Penalties, in rows of evidence.
_TOWARDS_EQUAL = 20.0
_TOWARDS_ZERO = 0.5  # keeps the weights finite when no held-out row is wrong
_ON_OFFSETS = 3.0


def fit_pool(logs: Floats, truth: Ints, weights: Floats) -> tuple[Floats, Floats]:
    """A non-negative weight for each member and an offset for each class, by penalised log loss.

    Parameters
    ----------
    logs : ndarray of shape (n_members, n_classes, n_predictions)
    truth, weights : ndarray of shape (n_predictions,)
    """
    members, classes, count = logs.shape
    flat = logs.reshape(members, -1)
    of_truth = np.append(
        logs[:, truth, np.arange(count)] @ weights, np.bincount(truth, weights, classes)
    )
    ridge = np.repeat((_TOWARDS_ZERO, _ON_OFFSETS), (members, classes))
    total_weight = max(float(weights.sum()), 1.0)

    def loss(fitted: Floats) -> tuple[float, Floats]:
        mix, offsets = fitted[:members], fitted[members:]
        shares = np.exp((mix @ flat).reshape(classes, count) + offsets[:, None])
        totals = np.maximum(shares.sum(axis=0), 1e-300)
        shares *= weights / totals
        uneven = mix - mix.mean()
        value = weights @ np.log(totals) - fitted @ of_truth
        value += _TOWARDS_EQUAL * uneven @ uneven + ridge @ fitted**2
        slope = np.append(flat @ shares.ravel() + 2 * _TOWARDS_EQUAL * uneven, shares.sum(axis=1))
        return float(value / total_weight), (slope - of_truth + 2 * ridge * fitted) / total_weight

    start = np.append(np.full(members, 1 / members), np.zeros(classes))
    bounds = [(0, 4)] * members + [(-10, 10)] * classes
    found = minimize(loss, start, jac=True, bounds=bounds, options={"ftol": 1e-6}).x
    return found[:members], found[members:]
