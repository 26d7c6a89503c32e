"""Whether a call is accepted. Predictions, model cards and evaluations all ask here."""

from dataclasses import dataclass
from typing import Protocol

import numpy as np

from pincom.arrays import Bools, Floats, Ints
from pincom.model.curves import RecallPrecision
from pincom.model.scores import Guard, Scores
from pincom.schemas.method import CallOptions

# Why a row was not accepted, by its guard.
REASONS = ("below_precision", *(guard.name.lower() for guard in Guard if guard))


class Levelled(Protocol):
    """The part of `Scores` that a plain request reads."""

    @property
    def levels(self) -> Floats: ...

    @property
    def guard(self) -> Ints: ...


@dataclass(frozen=True)
class Calls:
    """Scores, and what a request makes of them."""

    scores: Scores
    precision_level: Floats
    accepted: Bools

    def take(self, rows: Ints) -> Calls:
        return Calls(self.scores.take(rows), self.precision_level[rows], self.accepted[rows])

    @property
    def reasons(self) -> Ints:
        """For each row, a place in `REASONS`, or the place past them where it was accepted."""
        return np.where(self.accepted, len(REASONS), self.scores.guard)


def accept(
    scores: Scores, options: CallOptions, by_max_pin: RecallPrecision | None = None
) -> Calls:
    """Accept the rows that no guard withholds and that reach the precision or the cut-off asked.

    Parameters
    ----------
    scores : Scores
    options : CallOptions
        A precision is reached by a level that is at least as high.
    by_max_pin : RecallPrecision, optional
        The model's held-out curve, which only the option `recall` needs.
    """
    level = scores.levels[int(options.per_class)]
    if not options.uses_cutoff:
        return Calls(scores, level, accepted_at(scores, options.precision, options.per_class))
    min_pin = options.min_pin or 0.0
    if options.recall is not None:
        assert by_max_pin is not None
        min_pin = by_max_pin.threshold_for_recall(options.recall)
    passes = (scores.max_pin >= min_pin) & (scores.pic >= (options.min_pic or 0.0))
    return Calls(scores, level, passes & (scores.guard == 0))


def accepted_at(scores: Levelled, precision: float, per_class: bool = False) -> Bools:
    """Which rows a plain request for `precision` accepts."""
    return np.asarray((scores.levels[int(per_class)] >= precision) & (scores.guard == 0))
