"""The small regressions behind confidence: a member's temperature, the pool, and its odds."""

from dataclasses import dataclass

import numpy as np
from scipy.optimize import minimize

from pincom.arrays import Bools, Floats, Ints

_MOST_STEPS = 40
# Penalties, in rows of evidence.
_TOWARDS_EQUAL = 20.0
_TOWARDS_ZERO = 0.5  # keeps the weights finite when no held-out row is wrong
_ON_OFFSETS = 3.0
_MOST_STEPS = 30


def fit_temperature(scores: Floats, truth: Ints, rows: int | None = None) -> tuple[float, float]:
    """The factor that gives held-out scores their least log loss under softmax, and that loss.

    As in Platt's scaling, a target is a little short of certain, so that scores which make no
    mistake still get a finite factor and do not saturate at 1.

    Parameters
    ----------
    scores : ndarray of shape (n_classes, n_predictions)
        Minus infinity for a class that the fold lacked.
    truth : ndarray of shape (n_predictions,)
    rows : int, optional
        The distinct rows behind the predictions, where rows were predicted repeatedly.
    """
    known = np.isfinite(scores)
    places = np.arange(len(truth))
    fair = known[truth, places]
    gaps = np.where(known, scores - scores.max(axis=0), 0.0)
    size = float(-gaps.mean())
    if size <= 0 or not fair.any():
        return 1.0, np.inf
    doubt = 1 / ((rows or len(truth)) + 2)
    target = (1 - doubt) * gaps[truth, places] + doubt * gaps.sum(axis=0) / known.sum(axis=0)
    gaps, known, target = gaps[:, fair] / size, known[:, fair], target[fair] / size
    factor = 1.0
    for _ in range(_MOST_STEPS):
        shares = np.exp(factor * gaps) * known
        total = shares.sum(axis=0)
        weighted = shares * gaps / total
        mean = weighted.sum(axis=0)
        curvature = ((weighted * gaps).sum(axis=0) - mean**2).sum()
        newton = factor - (mean - target).sum() / max(curvature, 1e-12)
        # Never zero or negative, which would undo the member's own ranking of the classes.
        previous, factor = factor, float(np.clip(newton, max(factor / 3, 1e-3), factor * 3))
        if abs(factor - previous) < 1e-3 * factor:
            break
    return factor / size, float((np.log(total) - previous * target).mean())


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


@dataclass(frozen=True)
class Shrinkage:
    """Ridge penalties, in rows of evidence, and the slope that the first input is drawn to."""

    first_slope: float
    intercept: float
    slopes: float
    class_intercepts: float
    class_slopes: float


def fit_class_logistic(
    inputs: Floats,
    classes: Ints,
    n_classes: int,
    outcome: Bools,
    weights: Floats,
    shrinkage: Shrinkage,
) -> Floats:
    """Coefficients of shape (n_classes, 1 + n_inputs): each class's intercept, then slopes.

    Parameters
    ----------
    inputs : ndarray of shape (n_inputs, n_rows)
        Only the first has a slope that differs by class.
    classes, outcome, weights : ndarray of shape (n_rows,)
    """
    shared = len(inputs) + 1
    own = (classes == np.arange(n_classes)[:, None]).astype(np.float64)
    design = np.vstack((np.ones(len(classes)), inputs, own, own * inputs[0]))
    penalty = np.repeat(
        (shrinkage.intercept, shrinkage.slopes, shrinkage.class_intercepts, shrinkage.class_slopes),
        (1, len(inputs), n_classes, n_classes),
    )
    prior = np.zeros(len(design))
    prior[1] = shrinkage.first_slope
    # From zero every row has full curvature, so the first steps cannot overshoot.
    fitted = np.zeros(len(design))
    for _ in range(_MOST_STEPS):
        chance = 0.5 + np.tanh(fitted @ design / 2) / 2
        scaled = design * np.sqrt(weights * chance * (1 - chance))
        gradient = design @ (weights * (chance - outcome)) + penalty * (fitted - prior)
        change = np.linalg.solve(scaled @ scaled.T + np.diag(penalty), gradient)
        largest = np.abs(change).max()
        fitted -= change / max(1, largest / 2)
        if largest < 1e-3:
            break
    coefficients = np.tile(fitted[:shared], (n_classes, 1))
    coefficients[:, :2] += fitted[shared:].reshape(2, n_classes).T
    return coefficients
