"""A limit that new values exceed with a given small chance."""

import numpy as np

from pincom.arrays import Floats


def upper_limit(values: Floats, rows: int, chance: float) -> float:
    """The conformal quantile of positive held-out values that come from `rows` distinct rows.

    The largest of n values is exceeded with chance 1 / (n + 1). For a smaller chance than that,
    the tail is continued as a power law. Infinity when there are too few rows to tell.

    Examples
    --------
    >>> round(upper_limit(np.arange(1.0, 1000.0), rows=999, chance=0.01))
    990
    """
    if rows < 4:
        return np.inf
    rank = chance * (rows + 1)
    if rank >= 1:
        return float(np.quantile(values, 1 - (rank - 1) / (rows - 1)))
    logs = np.log(np.maximum(values, 1e-12))
    start = np.quantile(logs, 0.75)
    return float(np.exp(logs.max() - np.log(rank) * (logs[logs >= start] - start).mean()))
