"""What scoring gives: arrays with rows along the last axis."""

from collections.abc import Callable
from dataclasses import dataclass
from enum import IntEnum
from typing import Self

import numpy as np

from pincom.arrays import Bools, Floats, Ints


class Guard(IntEnum):
    """Why a row's call is withheld whatever the precision asked."""

    NONE = 0
    UNLIKE_TRAINING = 1
    LIKE_UNLABELLED = 2
    TOO_MANY_MISSING = 3
    NO_VALUES = 4
    UNTRAINED_CLASS = 5


_UNSCORED = np.isin(list(Guard), (Guard.TOO_MANY_MISSING, Guard.NO_VALUES))


class ByRow:
    """A base for dataclasses whose fields are all such arrays."""

    def take(self, rows: Ints) -> Self:
        return type(self)(*(array.take(rows, axis=-1) for array in vars(self).values()))

    def window(self, start: int, end: int) -> Self:
        """A run of rows, sharing these arrays."""
        return type(self)(*[array[..., start:end] for array in vars(self).values()])

    @classmethod
    def join(cls, parts: list[Self]) -> Self:
        arrays = zip(*(vars(part).values() for part in parts), strict=True)
        return cls(*(np.concatenate(pieces, axis=-1) for pieces in arrays))

    @classmethod
    def by_part(cls, parts: Ints, make: Callable[[int, Ints], Self]) -> Self:
        """Call `make` with each part's number and rows, and put the results in the rows' order."""
        places = {part: np.flatnonzero(parts == part) for part in sorted(set(parts.tolist()))}
        joined = cls.join([make(part, own) for part, own in places.items()])
        return joined.take(np.argsort(np.concatenate(list(places.values()))))


@dataclass(frozen=True)
class MemberOutputs(ByRow):
    """What the fitted members make of some rows, before PINCom combines them."""

    by_class: Floats  # (members, classes, rows): probabilities, or scores until given a temperature
    distances: Floats  # (classes, rows), see Centroids
    background: Floats  # (rows,): how far the unlabelled rows' class leads; 0 without one


@dataclass(frozen=True)
class Scores(ByRow):
    """All that is known of some rows before a precision is asked. Rows are the last axis.

    Every row has a class, even one that a guard withholds; the output blanks what it must.
    """

    predicted: Ints
    max_pin: Floats
    pic: Floats
    confidence: Floats
    levels: Floats  # (2, rows): overall, and within the predicted class
    guard: Ints
    member_classes: Ints  # (members, rows); -1 where a member's block is missing
    member_pins: Floats
    probabilities: Floats  # (classes, rows)

    @property
    def unscored(self) -> Bools:
        """The rows with too few values to be given a class at all."""
        return _UNSCORED[self.guard]
