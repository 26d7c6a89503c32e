"""The hypergeometric test and its correction.

`scipy.stats` has both, but importing it takes longer than all the rest of `pincom enrich`.
"""

import math
from functools import lru_cache

import numpy as np

from pincom.arrays import Floats, Ints


def overlap_chances(overlaps: Ints, sizes: Ints, drawn: int, background: int) -> Floats:
    """For sets of these `sizes`, the chance that `drawn` random genes overlap at least as much.

    >>> overlap_chances(np.array([3, 3]), np.array([5, 10]), 3, 10).round(4)
    array([0.0833, 1.    ])
    """
    factorials = _log_factorials(background)

    def log_ways(among: int, chosen: Ints | int) -> Floats:
        return np.asarray(factorials[among] - factorials[chosen] - factorials[among - chosen])

    chances = np.empty(len(sizes))
    for size in set(sizes.tolist()):
        least = max(0, size + drawn - background)
        possible = np.arange(least, min(size, drawn) + 1)
        ways = log_ways(size, possible) + log_ways(background - size, drawn - possible)
        # Summed from the far end, so that a tiny tail keeps its digits.
        tails = np.exp(ways - ways.max())[::-1].cumsum()[::-1]
        own = sizes == size
        chances[own] = tails[overlaps[own] - least] / tails[0]
    return chances


@lru_cache(maxsize=1)
def _log_factorials(most: int) -> Floats:
    return np.array(list(map(math.lgamma, range(1, most + 2))))


def discovery_rates(p_values: Floats) -> Floats:
    """The false discovery rate of each test, by Benjamini and Hochberg.

    >>> discovery_rates(np.array([0.04, 0.01, 0.03]))
    array([0.04, 0.03, 0.04])
    """
    falling = np.argsort(-p_values)
    ranks = np.arange(len(falling), 0, -1)
    rates = np.empty(len(falling))
    rates[falling] = np.minimum.accumulate(p_values[falling] * (len(falling) / ranks))
    return rates
