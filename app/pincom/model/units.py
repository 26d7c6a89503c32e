"""Changes of unit that leave values near their training range: a logarithm's base, and TPM.

Each compares raw rows of shape (n_rows, n_features), where NaN is missing, with the quantiles of
the features that most training rows express. Rarely detected ones follow the depth instead.
"""

from dataclasses import dataclass
from itertools import permutations
from math import e, log

import numpy as np

from pincom.arrays import Floats, Ints, column_means, evenly
from pincom.model.value_profile import LARGEST_LOGARITHM, ValueProfile

_BASES = {"log2": 2, "the natural logarithm": e, "log10": 10}
_LEAST_GENES, _MOST_GENES = 10, 1000
# A base multiplies low and high values alike. An offset or another depth moves the low ones more.
_LEVELS = (0.15, 0.5, 0.85)
_TOLERANCE = log(1.12)
# Shares, such as methylation's, end at 1.
_LEAST_TOP_LOGARITHM = 2
# Reads of one gene alone give a whole count. Rounding to one decimal makes a tenth whole.
_WHOLE_IN_ESTIMATES = 0.2
# Lengths move the median gene by about 1.7-fold.
_LEAST_DISTORTION = log(1.3)
# The share of genes outside their training range, and how much more chance gives one row.
_OUT_OF_RANGE, _OF_ONE_ROW = 0.15, 0.1


@dataclass(frozen=True)
class OtherUnit:
    """What the values seem to be, and whether they can hardly be the training's."""

    finding: str
    remedy: str
    sure: bool = True

    def __str__(self) -> str:
        return f"{self.finding} {self.remedy}"


def holds_logarithms(profile: ValueProfile) -> bool:
    return not profile.counts and _LEAST_TOP_LOGARITHM < profile.highest < LARGEST_LOGARITHM


def are_estimated_counts(values: Floats) -> bool:
    """Whether unlogged values are whole as often as a quantifier's counts are.

    >>> are_estimated_counts(np.array([0, 3, 7.25, 12, 90.5, 410.75]))
    True
    """
    positive = values[values > 0]
    # Arrays are often cut off at round numbers.
    inner = positive[
        (positive > positive.min(initial=np.inf)) & (positive < positive.max(initial=0))
    ]
    return bool(np.count_nonzero(inner % 1 == 0) > _WHOLE_IN_ESTIMATES * len(inner))


def other_base(profile: ValueProfile, rows: Floats, size: float | None = None) -> OtherUnit | None:
    """Whether the rows are the training's logarithms times the ratio of two usual bases.

    `size` is their magnitude against the training's. It alone raises a doubt, as the quantiles of
    a single class need not follow those of all.
    """
    if not holds_logarithms(profile) or np.fmax.reduce(rows, axis=None) > LARGEST_LOGARITHM:
        return None
    genes = _expressed(profile, rows)
    theirs, ours = (part[part > 0] for part in (rows[:, genes], profile.quantiles[1:-1, genes]))
    if min(len(genes), len(theirs)) >= _LEAST_GENES:
        ratios = np.quantile(theirs, _LEVELS) / np.quantile(ours, _LEVELS)
        if unit := _change_of_base(ratios, sure=True):
            return unit
    return _change_of_base(np.array([size]), sure=False) if size else None


def _change_of_base(ratios: Floats, sure: bool) -> OtherUnit | None:
    for (trained, old), (given, new) in permutations(_BASES.items(), 2):
        factor = log(old) / log(new)
        if np.abs(np.log(ratios / factor)).max() < _TOLERANCE:
            return OtherUnit(
                f"The logarithm seems to have another base: the values are about {factor:.3g} "
                f"times those of training, as with {given} in place of {trained}.",
                f"If so, multiply them by {1 / factor:.4f}.",
                sure,
            )
    return None


def divided_by_length(profile: ValueProfile, rows: Floats) -> OtherUnit | None:
    """Whether rows with fractions have each gene at a factor of its own from the trained counts."""
    if np.fmin.reduce(rows, axis=None) < 0:
        return None
    genes = _expressed(profile, rows)
    means = column_means(rows[:, genes])
    genes, means = genes[means > 0], means[means > 0]
    if len(genes) < _LEAST_GENES or are_estimated_counts(rows[:, genes]):
        return None
    quantiles = profile.quantiles[1:-1, genes]
    if not (profile.counts or are_estimated_counts(quantiles)):
        return None
    factors = np.log(means / quantiles.mean(axis=0))
    depth = np.median(factors)
    middle, upper = np.quantile(quantiles, (0.5, 0.85), axis=0)
    by_chance = np.median(np.log(upper / middle)) / np.sqrt(len(rows))
    if np.median(np.abs(factors - depth)) < np.hypot(_LEAST_DISTORTION, by_chance):
        return None
    scaled = means / np.exp(depth)
    outside = np.mean((scaled < quantiles[0]) | (scaled > quantiles[-1]))
    return OtherUnit(
        "The values look like TPM or FPKM, and the model wants counts of reads: they have "
        "fractions, and each gene is off by a factor of its own, as after division by gene "
        "length.",
        "If so, send the counts, which may be a quantifier's estimates.",
        bool(outside > _OUT_OF_RANGE + _OF_ONE_ROW / len(rows)),
    )


def _expressed(profile: ValueProfile, rows: Floats) -> Ints:
    medians = profile.quantiles[len(profile.quantiles) // 2]
    usable = (medians > 0) & (profile.negative_shares < 0.25) & ~np.isnan(rows).all(axis=0)
    return evenly(np.flatnonzero(usable), _MOST_GENES)
