"""From the evidence on an adapted row to its confidence, and on to a precision level."""

import json
from collections.abc import Callable
from dataclasses import dataclass
from functools import cache
from pathlib import Path
from typing import Self

import numpy as np

from pincom.adaptation.discriminant import expit, softmax
from pincom.arrays import Floats, Ints

_FLOOR, _SUREST = 0.01, 1e-3
_KNOTS = np.linspace(0, 1, 201)
# Whole clusters err together in another study, so the surer calls may carry a doubtful one only
# so far: its chance of being another trained class may be this many times the error asked for.
_MOST_EXCESS_ERROR = 2.5

type GapEvidence = Callable[[Floats], Floats]
"""`Gaps` for some rows, given their class probabilities."""


@dataclass(frozen=True)
class Calibration:
    """Weights fitted on pairs of real studies and on studies simulated from them.

    Attributes
    ----------
    pool : ndarray of shape (n_opinions,)
        On the logarithms of the opinions' class probabilities.
    stranger : ndarray of shape (n_signs + 1,)
        The log odds that a row is of no trained class, from its cluster's signs and 1.
    right : ndarray of shape (n_signs + 7,)
        The log odds that the likeliest class is right otherwise, from the signs and `leads`.
    usual_strangers : float
        The share of strangers among the rows it was fitted on.
    """

    pool: Floats
    stranger: Floats
    right: Floats
    usual_strangers: float

    def probabilities(self, opinions: Floats, signs: Floats, gaps: GapEvidence) -> Floats:
        """Of shape (n_rows, n_classes), for rows that are of some trained class."""
        pooled = pool(opinions, self.pool)
        top = (np.arange(len(pooled)), pooled.argmax(axis=1))
        right = expit(np.vecdot(np.hstack((signs, leads(opinions, pooled, gaps))), self.right))
        pooled[top] = 0.0
        pooled *= ((1 - right) / pooled.sum(axis=1))[:, None]
        pooled[top] = right
        return pooled

    def stranger_chances(self, signs: Floats, sizes: Ints) -> Floats:
        """For each cluster, with the batch's own share of strangers estimated alongside."""
        odds, usual = signs @ self.stranger[:-1] + self.stranger[-1], self.usual_strangers
        chances = expit(odds)
        # Strangers elsewhere cast little doubt on a cluster that shows no sign of being one.
        suspicion = np.minimum(chances / usual, 1)
        for _ in range(10):
            share = (float(np.average(chances, weights=sizes)) + usual) / 2
            change = logit(share) - logit(usual)
            chances = expit(odds + change * (suspicion if change > 0 else 1))
        return chances


@cache
def calibration(cells: bool) -> Calibration:
    """Neighbours count for more among single cells, which form clusters, than among tissues."""
    stored = json.loads(Path(__file__).with_name("calibration.json").read_text())
    arrays = (stored["pool"]["cells" if cells else "tissues"], stored["stranger"], stored["right"])
    pooling, stranger, right = map(np.array, arrays)
    return Calibration(pooling, stranger, right, stored["usual_strangers"])


def pool(opinions: Floats, weights: Floats) -> Floats:
    """From probabilities of shape (n_rows, n_classes, n_opinions) to (n_rows, n_classes)."""
    return softmax(np.vecdot(np.log(opinions + _FLOOR), weights))


def leads(opinions: Floats, pooled: Floats, gaps: GapEvidence) -> Floats:
    """The likeliest class's log odds, pooled and by the first three opinions; its gap; and 1."""
    top = (np.arange(len(pooled)), pooled.argmax(axis=1))
    odds = logit(np.column_stack((pooled[top], opinions[top][:, :3])))
    return np.column_stack((odds, gaps(pooled), np.ones(len(pooled))))


def logit(chances: Floats | float) -> Floats:
    kept = np.clip(chances, _SUREST, 1 - _SUREST)
    return np.asarray(np.log(kept / (1 - kept)))


@dataclass(frozen=True)
class Levels:
    """Precision level at evenly spaced confidences: for each class, and last for all classes."""

    curves: Floats

    @classmethod
    def of(cls, confidence: Floats, predicted: Ints, n_classes: int, margin: float) -> Self:
        """The mean confidence of the batch's calls above each, less `margin` standard errors."""
        parts = [*(confidence[predicted == k] for k in range(n_classes)), confidence]
        return cls(np.array([_curve(np.sort(part), margin) for part in parts]))

    def __call__(self, confidence: Floats, predicted: Ints, stranger: Floats) -> Floats:
        """Of shape (2, n_rows): overall, and within the predicted class."""
        knot = np.searchsorted(_KNOTS, confidence, "right") - 1
        levels = np.array([self.curves[-1, knot], self.curves[predicted, knot]])
        confused = 1 - confidence / np.maximum(1 - stranger, _SUREST)
        carried = np.where(confidence < 0.5, confidence, 1 - confused / _MOST_EXCESS_ERROR)
        return np.asarray(np.minimum(levels, carried))


def _curve(ascending: Floats, margin: float) -> Floats:
    first = np.searchsorted(ascending, _KNOTS)
    # One more call at the knot itself serves a later row that is surer than any of the batch.
    calls = len(ascending) - first + 1
    mean = (np.append(np.cumsum(ascending[::-1])[::-1], 0)[first] + _KNOTS) / calls
    bound = mean - margin * np.sqrt(mean * (1 - mean) / calls)
    return np.asarray(np.maximum.accumulate(bound).clip(0, 1))
