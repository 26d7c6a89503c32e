"""The estimator: cross-validate the members, calibrate on that, and export a scorer."""
