"""The evidence behind adaptation: fit its calibration, and score it on pairs of studies."""
