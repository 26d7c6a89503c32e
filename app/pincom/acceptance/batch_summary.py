"""What a batch of calls is expected to be worth, and where the promise may not hold for it."""

from dataclasses import dataclass
from typing import Any

import numpy as np

from pincom.acceptance.calls import REASONS, Calls
from pincom.acceptance.reachable_precision import unreachable
from pincom.arrays import Bools, Floats, Ints
from pincom.model.jit import Flags, Indices, Vector, WritableMatrix, kernel
from pincom.model.pairs.scorer import PairScorer
from pincom.model.scorer import Scorer
from pincom.model.scores import ByRow, Guard
from pincom.schemas.method import CallOptions
from pincom.schemas.predictions import BatchSummary, ClassSummary

# Fewer rows than this say nothing about a batch's class mix.
_LEAST_ROWS = 20
_SAMPLED_ROWS = 4096
# The mix is drawn towards the training mix as if by some rows. They grow with the batch, because
# in a large one small errors of calibration would otherwise outweigh them.
_PRIOR_ROWS, _PRIOR_SHARE = 5.0, 0.04
_MOST_STEPS = 60


@dataclass(frozen=True)
class _Sample(ByRow):
    """Evenly spaced rows of a batch, from which its class mix is estimated."""

    places: Ints
    guard: Ints
    predicted: Ints
    accepted: Bools
    probabilities: Floats


class BatchTotals:
    """Sums up calls in constant memory. The result does not depend on how they came in blocks.

    `adapted` says that the calls' confidence allows for their batch already. A pair model's
    classes are no shares of one whole, so its batches have no mix to allow for either.
    """

    def __init__(
        self, scorer: Scorer | PairScorer, options: CallOptions, adapted: bool = False
    ) -> None:
        self._scorer, self._options = scorer, options
        self._adapted = adapted or isinstance(scorer, PairScorer)
        self._rows = 0
        self._reasons = np.zeros(len(REASONS) + 1, np.int64)  # the last are accepted
        # By predicted class: the rows, those accepted, their summed confidence, and the part of
        # that sum which falls to rows like the labelled ones.
        self._by_class = np.zeros((4, len(scorer.classes)))
        self._scored, self._accepted, self._confidence, self._labelled = self._by_class
        self._unsampled: list[Calls] = []
        self._sample: list[_Sample] = []
        self._sampled, self._stride = 0, 1

    def add(self, calls: Calls) -> None:
        scores = calls.scores
        share = self._scorer.expectations.labelled_share(scores.confidence, scores.predicted)
        _count(
            self._by_class,
            scores.predicted,
            calls.accepted,
            scores.unscored,
            scores.confidence,
            scores.confidence if share is None else share,
        )
        self._reasons += np.bincount(calls.reasons, minlength=len(self._reasons))
        self._rows += len(calls.accepted)
        if not self._adapted:
            self._unsampled.append(calls)
        while self._rows >= _LEAST_ROWS and self._unsampled:
            self._extend_sample(self._unsampled.pop(0))

    def withheld(self) -> dict[str, int]:
        """How many rows were withheld for each reason."""
        return {name: n for name, n in zip(REASONS, self._reasons.tolist(), strict=False) if n}

    def summary(self) -> BatchSummary:
        correct = self._expected_correct()
        figures = np.array((self._accepted, correct, np.minimum(self._labelled, correct)))
        overall = self._estimates(*figures.sum(axis=1).tolist())
        return BatchSummary(
            rows=self._rows,
            estimated_recall=overall["estimated_correct"] / self._rows if self._rows else None,
            by_class={
                self._scorer.classes[k]: ClassSummary(
                    rows=int(self._scored[k]), **self._estimates(*figures[:, k].tolist())
                )
                for k in self._scored.nonzero()[0].tolist()
            },
            **overall,
        )

    def warnings(self) -> list[str]:
        if self._options.uses_cutoff:
            found = ["Calls were accepted by a score cut-off, which promises no precision."]
        else:
            found = unreachable(self._scorer, self._options) + self._shortfall()
        if self._rows >= _LEAST_ROWS and not self._adapted:
            found += self._many_unlike_training() + self._other_mix()
        return found

    def _estimates(self, accepted: float, correct: float, surely: float) -> dict[str, Any]:
        bounded = self._scorer.expectations.labelled_odds is not None
        return {
            "accepted": accepted,
            "estimated_correct": correct,
            "estimated_precision": correct / accepted if accepted else None,
            "precision_lower_bound": surely / accepted if accepted and bounded else None,
        }

    def _extend_sample(self, calls: Calls) -> None:
        scores, places = calls.scores, self._sampled + np.arange(len(calls.accepted))
        self._sampled += len(places)
        self._sample.append(
            _Sample(places, scores.guard, scores.predicted, calls.accepted, scores.probabilities)
        )
        if self._sampled > _SAMPLED_ROWS:
            while self._sampled > self._stride * _SAMPLED_ROWS:
                self._stride *= 2
            kept = (
                one.take(np.flatnonzero(one.places % self._stride == 0)) for one in self._sample
            )
            self._sample = [_Sample.join(list(kept))]

    def _expected_correct(self) -> Floats:
        """The right calls expected in each class, allowing for this batch's class mix."""
        if self._rows < _LEAST_ROWS or self._adapted:
            return self._confidence
        sample = _Sample.join(self._sample)
        sample = sample.take(
            np.flatnonzero(np.isin(sample.guard, (Guard.NONE, Guard.LIKE_UNLABELLED)))
        )
        if len(sample.places) < _LEAST_ROWS:
            return self._confidence
        predicted, mix = sample.predicted, self._scorer.expectations.class_shares
        gains = confidence_in_mix(sample.probabilities, predicted, mix)
        gains -= sample.probabilities[predicted, np.arange(len(predicted))]
        calls, gain = (np.bincount(predicted, sample.accepted * w, len(mix)) for w in (1, gains))
        correct = self._confidence + self._accepted * gain / np.maximum(calls, 1)
        return np.asarray(np.clip(correct, 0, self._accepted))

    def _shortfall(self) -> list[str]:
        calls, asked = self._accepted.sum(), self._options.precision
        if not calls or (estimate := self._expected_correct().sum() / calls) >= asked:
            return []
        return [
            f"The estimated precision of these calls is {estimate:.3f}, below the {asked:g} asked "
            "for: the promise is over rows in the usual class mix, and these are harder. Ask "
            "for a higher precision, or judge each call by its confidence."
        ]

    def _many_unlike_training(self) -> list[str]:
        if (unlike := self._reasons[Guard.UNLIKE_TRAINING]) < max(4, 0.15 * self._rows):
            return []
        return [
            f"{unlike} of {self._rows} rows are unlike the training data, and were withheld. The "
            "batch may hold other classes or come from another platform, so the precision may "
            "not hold for the rest either."
        ]

    def _other_mix(self) -> list[str]:
        expected, rows = self._scorer.expectations.predicted_shares, max(self._scored.sum(), 1)
        excess = self._scored / rows - expected
        by_chance = np.sqrt(expected * (1 - expected) / rows).sum() / 2
        if np.abs(excess).sum() / 2 <= 0.15 + 1.5 * by_chance:
            return []
        k = int(excess.argmax())
        return [
            f"The class mix is unlike the training data: {expected[k] + excess[k]:.0%} of the "
            f"rows look like {self._scorer.classes[k]!r}, against {expected[k]:.0%} there. "
            "The promise is for the training mix; estimated_precision allows for this one."
        ]


@kernel
def _count(
    by_class: WritableMatrix,
    predicted: Indices,
    accepted: Flags,
    unscored: Flags,
    confidence: Vector,
    labelled_share: Vector,
) -> None:
    """One call, where numpy would take a dozen: most requests hold one row."""
    for row, k in enumerate(predicted):
        by_class[0, k] += not unscored[row]
        if accepted[row]:
            by_class[1, k] += 1
            by_class[2, k] += confidence[row]
            by_class[3, k] += confidence[row] * labelled_share[row]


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
