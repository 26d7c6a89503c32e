"""How well pairs are ranked, and what each precision accepts of them."""

from collections.abc import Iterable
from dataclasses import dataclass
from typing import Self

import numpy as np

from pincom.acceptance.calls import accepted_at
from pincom.arrays import Bools, Floats, Ints
from pincom.model.pairs.confidence import LEAST_CONFIDENCE
from pincom.model.pairs.scorer import PairScores
from pincom.model.scores import ByRow
from pincom.schemas.pairs import DeliveredPairs

SHOWN_PRECISIONS = (0.3, 0.5, 0.7, 0.9)


def ranked_precisions(scores: Floats, truth: Bools) -> Floats:
    """For each true pair, surest first, the precision of all that score at least as high."""
    every, true = np.sort(scores, axis=None), np.sort(scores[truth])
    above = len(every) - np.searchsorted(every, true)
    return np.asarray((len(true) - np.searchsorted(true, true)) / above)[::-1]


def average_precision(scores: Floats, truth: Bools) -> float:
    """As scikit-learn's, in a tenth of its memory; 0 where no pair is true.

    >>> round(average_precision(np.array([0.9, 0.8, 0.3]), np.array([True, False, True])), 3)
    0.833
    """
    return float(ranked_precisions(scores, truth).mean()) if truth.any() else 0.0


def by_class_size_alone(shares: Floats, sizes: Ints, rows: int) -> float:
    """The average precision of giving every row each class's training share."""
    _, tier = np.unique(-shares, return_inverse=True)
    true, pairs = np.bincount(tier, sizes), np.bincount(tier) * rows
    return float(true @ (np.cumsum(true) / np.cumsum(pairs)) / max(true.sum(), 1))


@dataclass(frozen=True)
class JudgedPairs(ByRow):
    """The pairs that some precision could accept, with whether they are annotated."""

    classes: Ints
    levels: Floats  # (2, pairs)
    guard: Ints
    correct: Bools

    @classmethod
    def of(cls, scores: PairScores, truth: Bools) -> Self:
        """`truth` has the shape (classes, rows)."""
        own, row = likely = np.nonzero(scores.probabilities >= LEAST_CONFIDENCE)
        levels = scores.pair_levels[:, own, row].astype(np.float64)
        return cls(own, levels, scores.guard[row], truth[likely])

    def counts(self, precision: float, classes: int, per_class: bool = False) -> Ints:
        """Of shape (2, classes): the accepted pairs, and the right ones among them."""
        accepted = accepted_at(self, precision, per_class)
        kinds = (accepted, accepted & self.correct)
        return np.array([np.bincount(self.classes[one], minlength=classes) for one in kinds])


def delivered(asked: float, counts: Iterable[int], annotated: int) -> DeliveredPairs:
    accepted, correct = map(int, counts)
    return DeliveredPairs(
        asked=asked,
        accepted=accepted,
        correct=correct,
        precision=correct / accepted if accepted else None,
        recall=correct / annotated if annotated else None,
    )
