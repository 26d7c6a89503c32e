"""What scoring gives."""

from dataclasses import dataclass

from pincom.arrays import Floats, Ints
from pincom.scoring.by_row import ByRow


@dataclass(frozen=True)
class Scores(ByRow):
    """All that is known of some rows before a precision is asked. Rows are the last axis.

    Every row has a class, even one that a guard withholds; `decide` blanks what it must.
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
