"""Ridge logistic regression with a shrunken intercept and slope for each class."""

from dataclasses import dataclass

import numpy as np

from pincom.arrays import Bools, Floats, Ints

_MOST_STEPS = 30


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
