"""Accept or withhold each call, and lay the result out as columns or records."""

from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray

from pincom.arrays import Bools, Floats, Ints
from pincom.schemas.method import CallOptions
from pincom.scoring.coverage import Guard
from pincom.scoring.scorer import Scorer
from pincom.scoring.scores import Scores

# By guard, for a row that was not accepted.
_REASONS = ("below_precision", *(guard.name.lower() for guard in Guard if guard))
_UNSCORED = int(Guard.TOO_MANY_MISSING)


@dataclass(frozen=True)
class Calls:
    scorer: Scorer
    scores: Scores
    options: CallOptions
    precision_level: Floats
    accepted: Bools

    @property
    def unscored(self) -> Bools:
        """Rows with too few values to have a class at all."""
        return self.scores.guard >= _UNSCORED

    def columns(self) -> dict[str, NDArray[Any]]:
        """The output table without its ids. Empty is None in text and NaN among numbers."""
        scores, unscored = self.scores, self.unscored
        names = np.array([*self.scorer.classes, None], dtype=object)
        reasons = np.array([*_REASONS, None], dtype=object)

        def text(classes: Ints) -> NDArray[Any]:
            return names[np.where(unscored, -1, classes)]

        def number(values: Floats) -> Floats:
            return np.where(unscored, np.nan, values)

        columns = {
            "predicted_class": text(scores.predicted),
            "accepted": self.accepted,
            "precision_level": self.precision_level,
            "confidence": number(scores.confidence),
            "max_pin": number(scores.max_pin),
            "pic": number(scores.pic),
            "reason": reasons[np.where(self.accepted, -1, scores.guard)],
        }
        for place, member in enumerate(self.scorer.member_names):
            columns[f"pin_{member}"] = number(scores.member_pins[place])
            columns[f"class_{member}"] = text(scores.member_classes[place])
        for rank, (classes, chances) in enumerate(zip(*self._runners_up(), strict=True), 1):
            columns[f"runner_up_{rank}"] = text(classes)
            columns[f"runner_up_{rank}_probability"] = number(chances)
        return columns

    def records(self) -> list[dict[str, Any]]:
        """The same as JSON-ready records. Plain loops, as one row must be quick."""
        scores, members = self.scores, self.scorer.member_names
        names = (*self.scorer.classes, None)
        arrays = (
            scores.guard,
            self.accepted,
            self.precision_level,
            scores.predicted,
            scores.confidence,
            scores.max_pin,
            scores.pic,
            scores.member_classes.T,
            scores.member_pins.T,
        )
        records = []
        for row in zip(*(array.tolist() for array in arrays), strict=True):
            guard, accepted, level, predicted, confidence, max_pin, pic, classes, pins = row
            if guard >= _UNSCORED:
                predicted, confidence, max_pin, pic = -1, None, None, None
                classes = [-1] * len(members)
            records.append(
                {
                    "predicted_class": names[predicted],
                    "accepted": accepted,
                    "precision_level": level,
                    "confidence": confidence,
                    "max_pin": max_pin,
                    "pic": pic,
                    "reason": None if accepted else _REASONS[guard],
                    "members": {
                        member: {"predicted_class": names[k], "pin": pin if k >= 0 else None}
                        for member, k, pin in zip(members, classes, pins, strict=True)
                    },
                }
            )
        if self.options.runners_up:
            ranked = (array.T.tolist() for array in self._runners_up())
            for record, classes, chances in zip(records, *ranked, strict=True):
                record["runners_up"] = [
                    {"predicted_class": names[k], "probability": chance}
                    for k, chance in zip(classes, chances, strict=True)
                    if record["predicted_class"] is not None
                ]
        return records

    def _runners_up(self) -> tuple[Ints, Floats]:
        """The next likeliest classes and their probabilities, each of shape (ranks, rows)."""
        count = min(self.options.runners_up, len(self.scorer.classes) - 1)
        if not count:
            return np.empty(0, np.int64), np.empty(0)
        others = self.scores.probabilities.copy()
        np.put_along_axis(others, self.scores.predicted[None], -1.0, axis=0)
        classes = np.argsort(-others, axis=0, kind="stable")[:count]
        return classes, np.take_along_axis(others, classes, axis=0)


def decide(scorer: Scorer, scores: Scores, options: CallOptions) -> Calls:
    """Accept by precision level or, where the options give one, by a raw cut-off."""
    level = scores.levels[int(options.per_class)]
    if not options.uses_cutoff:
        return Calls(scorer, scores, options, level, level >= options.precision)
    min_pin = options.min_pin or 0.0
    if options.recall is not None:
        min_pin = scorer.outlook.by_max_pin.threshold_for_recall(options.recall)
    passes = (scores.max_pin >= min_pin) & (scores.pic >= (options.min_pic or 0.0))
    return Calls(scorer, scores, options, level, passes & (scores.guard == Guard.NONE))
