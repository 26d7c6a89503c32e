"""Where the guards draw their lines."""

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


def separating_limit(wanted: Floats, rows: float, unwanted: Floats, most_cost: float) -> float:
    """The limit that stops the largest share of unwanted values beyond its share of wanted ones.

    `wanted` comes from `rows` distinct rows, of which at most the share `most_cost` is stopped.
    Infinity unless the gain is beyond chance, as when both kinds are alike.

    Examples
    --------
    >>> values = np.linspace(0, 1, 200)
    >>> separating_limit(values, 200, values + 2, 0.1), separating_limit(values, 200, values, 0.1)
    (1.0, inf)
    """
    if not len(wanted) or not len(unwanted):
        return np.inf
    costs = np.linspace(0, most_cost, 16)
    limits = np.quantile(wanted, 1 - costs)
    stopped = (unwanted > limits[:, None]).mean(axis=1)
    costs += 1 / (rows + 1)  # new values pass even the largest seen this often
    chance = np.sqrt((stopped * (1 - stopped) + 0.05) / len(unwanted) + costs / rows)
    gain = stopped - costs
    best = int(gain.argmax())
    return float(limits[best]) if gain[best] > 2.5 * chance[best] else np.inf
