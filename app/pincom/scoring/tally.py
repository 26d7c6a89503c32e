"""Sum up a batch block by block, and say where the promise may not hold for it."""

from functools import cached_property

import numpy as np

from pincom.arrays import Floats
from pincom.schemas.method import CallOptions
from pincom.schemas.summary import BatchSummary, ClassSummary
from pincom.scoring.calls import Calls
from pincom.scoring.class_mix import confidence_in_mix
from pincom.scoring.coverage import Guard
from pincom.scoring.jit import Flags, Indices, Vector, WritableMatrix, kernel
from pincom.scoring.reach import unreachable
from pincom.scoring.scorer import Scorer

# Fewer rows than this say nothing about a batch's class mix.
_LEAST_ROWS = 20
_SAMPLED_ROWS = 4096
_ROWS, _ACCEPTED, _CORRECT, _CORRECT_AND_LABELLED, _UNLIKE = range(5)
_UNLIKE_TRAINING, _UNSCORED = int(Guard.UNLIKE_TRAINING), int(Guard.TOO_MANY_MISSING)


class Tally:
    """Memory is constant, and the result does not depend on how the batch was cut into blocks."""

    def __init__(self, scorer: Scorer, options: CallOptions) -> None:
        self._scorer, self._options = scorer, options
        self._totals = np.zeros((5, len(scorer.classes)))
        self._rows = 0
        # Every `_stride`-th row: its place, class, whether it counts, and its probabilities.
        self._sample: list[Floats] = []
        self._stride = 1
        self._unsampled: list[tuple[int, Calls]] = []

    def add(self, calls: Calls) -> None:
        scores = calls.scores
        share = self._scorer.outlook.labelled_share(scores.confidence, scores.predicted)
        _count(
            self._totals,
            scores.predicted,
            scores.guard,
            calls.accepted,
            scores.confidence,
            scores.confidence if share is None else share,
        )
        self._unsampled.append((self._rows, calls))
        self._rows += len(calls.accepted)
        self.__dict__.pop("_correct", None)
        if self._rows >= _LEAST_ROWS:
            self._extend_sample()

    def summary(self) -> BatchSummary:
        rows, accepted = self._totals[:2].astype(int).tolist()
        correct = self._correct.tolist()
        calls, right = sum(accepted), sum(correct)
        surely = np.minimum(self._totals[_CORRECT_AND_LABELLED], self._correct).tolist()
        bounded = self._scorer.outlook.labelled_odds is not None
        return BatchSummary(
            rows=self._rows,
            accepted=calls,
            estimated_correct=right,
            estimated_precision=right / calls if calls else None,
            estimated_recall=right / self._rows if self._rows else None,
            precision_lower_bound=sum(surely) / calls if calls and bounded else None,
            by_class={
                name: ClassSummary(
                    rows=rows[k],
                    accepted=accepted[k],
                    estimated_correct=correct[k],
                    estimated_precision=correct[k] / accepted[k] if accepted[k] else None,
                    precision_lower_bound=surely[k] / accepted[k]
                    if accepted[k] and bounded
                    else None,
                )
                for k, name in enumerate(self._scorer.classes)
                if rows[k]
            },
        )

    def warnings(self) -> list[str]:
        if self._options.uses_cutoff:
            found = ["Calls were accepted by a score cut-off, which promises no precision."]
        else:
            found = unreachable(self._scorer, self._options) + self._shortfall()
        return found + self._unlike_training() if self._rows >= _LEAST_ROWS else found

    def _extend_sample(self) -> None:
        while self._rows > self._stride * _SAMPLED_ROWS:
            self._stride *= 2
            self._sample = [part[:, part[0] % self._stride == 0] for part in self._sample]
        for first, calls in self._unsampled:
            scores = calls.scores
            kept = np.arange(-first % self._stride, len(calls.accepted), self._stride)
            kept = kept[np.isin(scores.guard[kept], (Guard.NONE, Guard.LIKE_UNLABELLED))]
            facts = (kept + first, scores.predicted[kept], calls.accepted[kept])
            self._sample.append(np.vstack((*facts, scores.probabilities[:, kept])))
        self._sample, self._unsampled = [np.hstack(self._sample)], []

    @cached_property
    def _correct(self) -> Floats:
        """The right calls expected in each class, allowing for this batch's class mix."""
        expected = self._totals[_CORRECT]
        if not self._sample or self._sample[0].shape[1] < _LEAST_ROWS:
            return np.asarray(expected)
        sample = self._sample[0]
        predicted, accepted, probabilities = sample[1].astype(int), sample[2], sample[3:]
        shift = confidence_in_mix(probabilities, predicted, self._scorer.outlook.class_shares)
        shift -= probabilities[predicted, np.arange(len(predicted))]
        sampled, change = (np.bincount(predicted, accepted * w, len(expected)) for w in (1, shift))
        calls = self._totals[_ACCEPTED]
        return np.asarray(np.clip(expected + calls * change / np.maximum(sampled, 1), 0, calls))

    def _shortfall(self) -> list[str]:
        calls, asked = self._totals[_ACCEPTED].sum(), self._options.precision
        if not calls or (estimate := self._correct.sum() / calls) >= asked:
            return []
        return [
            f"The estimated precision of these calls is {estimate:.3f}, below the {asked:g} asked "
            "for: the promise is over rows in the training class mix, and these are harder. Ask "
            "for a higher precision, or judge each call by its confidence."
        ]

    def _unlike_training(self) -> list[str]:
        found = []
        scored, unlike = self._totals[_ROWS], self._totals[_UNLIKE].sum()
        if unlike >= max(4, 0.15 * self._rows):
            found.append(
                f"{unlike:.0f} of {self._rows} rows are unlike the training data, and were "
                "withheld. The batch may hold other classes or come from another platform, so "
                "the precision may not hold for the rest either."
            )
        expected = self._scorer.outlook.predicted_shares
        excess = scored / max(scored.sum(), 1) - expected
        by_chance = np.sqrt(expected * (1 - expected) / max(scored.sum(), 1)).sum() / 2
        if np.abs(excess).sum() / 2 > 0.15 + 1.5 * by_chance:
            k = int(excess.argmax())
            found.append(
                f"The class mix is unlike the training data: {expected[k] + excess[k]:.0%} of the "
                f"rows look like {self._scorer.classes[k]!r}, against {expected[k]:.0%} there. "
                "The promise is for the training mix; estimated_precision allows for this one."
            )
        return found


@kernel
def _count(
    totals: WritableMatrix,
    predicted: Indices,
    guard: Indices,
    accepted: Flags,
    confidence: Vector,
    labelled_share: Vector,
) -> None:
    for row in range(len(predicted)):
        k = predicted[row]
        totals[_ROWS, k] += guard[row] < _UNSCORED
        totals[_UNLIKE, k] += guard[row] == _UNLIKE_TRAINING
        if accepted[row]:
            totals[_ACCEPTED, k] += 1
            totals[_CORRECT, k] += confidence[row]
            totals[_CORRECT_AND_LABELLED, k] += confidence[row] * labelled_share[row]
