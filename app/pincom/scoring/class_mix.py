"""Estimate a batch's class mix, and what it does to the chance that each call is right."""

import numpy as np

from pincom.arrays import Floats, Ints

# The mix is drawn towards the training mix as if by some rows. They grow with the batch, because
# in a large one small errors of calibration would otherwise outweigh them.
_PRIOR_ROWS, _PRIOR_SHARE = 5.0, 0.04
_MOST_STEPS = 60


def confidence_in_mix(probabilities: Floats, predicted: Ints, trained_mix: Floats) -> Floats:
    """Each call's confidence under the mix that best explains the batch.

    The mix is found by expectation-maximisation (Saerens, Latinne and Decaestecker 2002).

    Parameters
    ----------
    probabilities : ndarray of shape (n_classes, n_rows)
        Calibrated for rows in the training mix.
    """
    rows = len(predicted)
    prior = _PRIOR_ROWS + _PRIOR_SHARE * rows
    lift = np.ones(len(trained_mix))
    for _ in range(_MOST_STEPS):
        found = lift * (probabilities @ (1 / (lift @ probabilities)))
        previous, lift = lift, (found / trained_mix + prior) / (rows + prior)
        if np.abs(lift - previous) @ trained_mix < 2e-3:
            break
    own = probabilities[predicted, np.arange(rows)]
    return np.asarray(own * lift[predicted] / (lift @ probabilities))
