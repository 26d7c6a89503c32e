"""Precision levels: the most that can be promised for the calls above each confidence."""

from dataclasses import dataclass

import numpy as np
from scipy.special import betaincinv

from pincom.arrays import Bools, Floats, Ints
from pincom.model.curves import Curve

# The chance that one bound is too high, for few calls and for many. The promise allows 0.2, but
# a level takes the best of many thresholds, and short tails are where one looks good by luck.
# `python -m benchmarks.audit drawn` shows what a change does.
OVERALL_RISK, CLASS_RISK = (0.17, 0.19), (0.08, 0.16)
# A short tail can look bad by luck too. The confidences, fitted on all rows, then weigh as much
# as this many calls against its count. They add no calls, so the bound gets no narrower.
_CLAIM_WEIGHT = 25
_FEW_AND_MANY_CALLS = np.log((25, 150))
_KNOTS = 100
_GROWTH = np.geomspace(1.1, 100, 40)


@dataclass(frozen=True)
class Trials:
    """Held-out calls. The weights of one row's repeats and duplicates add up to 1."""

    confidence: Floats
    correct: Bools
    weights: Floats
    groups: Ints

    def where(self, kept: Bools) -> Trials:
        return Trials(*(array[kept] for array in vars(self).values()))


@dataclass(frozen=True)
class Tails:
    """For ascending thresholds, the precision above each and the independent calls behind it."""

    thresholds: Floats
    precision: Floats
    calls: Floats
    claimed: Floats  # the mean confidence

    def levels(self, risk: tuple[float, float]) -> Curve:
        """The best lower bound among the thresholds that a confidence passes.

        Below the lowest confidence seen, nothing was measured, and the level falls to zero.
        """
        bounds = np.maximum.accumulate(self._bounds(self.calls, risk))
        return Curve(np.append(-1e-9, self.thresholds), np.append(0.0, bounds))

    def growth_needed(self, precisions: Floats) -> Floats:
        """By what factor the rows must grow to show each precision; infinity if 100 won't do."""
        bounds = self._bounds(np.outer(_GROWTH, self.calls), OVERALL_RISK)
        best = np.maximum.accumulate(bounds.max(axis=1, initial=0))
        return np.append(_GROWTH, np.inf)[np.searchsorted(best, precisions)]

    def _bounds(self, calls: Floats, risk: tuple[float, float]) -> Floats:
        shortfall = np.maximum(self.claimed - self.precision, 0)
        credit = shortfall * _CLAIM_WEIGHT / (_CLAIM_WEIGHT + calls)
        return lower_bound(np.minimum(self.precision + credit, 1), calls, risk)


def lower_bound(precision: Floats, calls: Floats, risk: tuple[float, float]) -> Floats:
    """A Beta bound on a proportion, between Jeffreys's and Clopper and Pearson's.

    Examples
    --------
    >>> calls = np.array([5.0, 50.0, 500.0])
    >>> lower_bound(np.array([1.0, 1.0, 0.9]), calls, (0.2, 0.2)).round(2)
    array([0.79, 0.98, 0.89])
    """
    right = precision * calls
    chance = np.interp(np.log(calls), _FEW_AND_MANY_CALLS, risk)
    return np.asarray(betaincinv(right + 0.25, calls - right + 0.75, chance))


def measure_tails(trials: Trials, correlation: float) -> Tails:
    """Precision is the count of right calls, lowered where the confidences claim less.

    `correlation` is that of errors within a group: see `error_correlation`.
    """
    order = np.argsort(-trials.confidence, kind="stable")
    confidence, weights = trials.confidence[order], trials.weights[order]
    size = np.cumsum(weights)
    counted = np.cumsum(weights * trials.correct[order]) / size
    claimed = np.cumsum(weights * confidence) / size
    group_size = _running_group_size(trials.groups[order], weights)
    calls = size / (1 + correlation * np.maximum(group_size - 1, 0))
    ends = np.flatnonzero(np.diff(confidence, append=-1.0))  # ties stay together
    if len(ends) > 2 * _KNOTS:
        spread = np.append(np.geomspace(1, len(ends), _KNOTS), np.linspace(1, len(ends), _KNOTS))
        ends = ends[np.unique(np.rint(spread).astype(int)) - 1]
    ends = ends[::-1]
    precision = np.clip(np.minimum(counted, (counted + claimed) / 2), 0, 1)
    return Tails(confidence[ends], precision[ends], calls[ends], claimed[ends])


def error_correlation(trials: Trials, rows: Ints) -> float:
    """How alike the errors of two different rows of one group are, from 0 to 1.

    With few errors to go by, small groups are taken to be much alike and large ones less so.
    """
    weights = trials.weights
    if not len(weights):
        return 0.0
    surprise = trials.correct - trials.confidence
    surprise = weights * (surprise - np.average(surprise, weights=weights))
    by_row, row_sizes = np.bincount(rows, surprise), np.bincount(rows, weights)
    by_group, sizes = np.bincount(trials.groups, surprise), np.bincount(trials.groups, weights)
    pairs = sizes @ sizes - row_sizes @ row_sizes
    if pairs < 1e-6:
        return 0.0
    variance = max(float(by_row @ by_row / (row_sizes @ row_sizes)), 1e-12)
    measured = np.clip((by_group @ by_group - by_row @ by_row) / pairs / variance, 0, 1)
    assumed = min(1.0, float(sizes @ sizes / sizes.sum()) ** -0.5)
    errors = weights @ ~trials.correct
    return float((errors * measured + 3 * assumed) / (errors + 3))


def _running_group_size(groups: Ints, weights: Floats) -> Floats:
    """After each call, the mean size so far of the group that a call belongs to."""
    order = np.argsort(groups, kind="stable")
    before = np.cumsum(weights[order]) - weights[order]
    earlier = np.empty(len(groups))
    earlier[order] = before - before[np.searchsorted(groups[order], groups[order])]
    return np.asarray(np.cumsum(weights * (2 * earlier + weights)) / np.cumsum(weights))
