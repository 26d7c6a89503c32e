"""What training measured about a model, all of it on held-out rows."""

import math

from pydantic import BaseModel, Field

from pincom.schemas.pairs import PairCard


class CurveCard(BaseModel):
    """Precision and recall of the calls that score at least each threshold."""

    thresholds: list[float] = Field(repr=False)
    precision: list[float] = Field(repr=False)
    recall: list[float] = Field(repr=False)


class MemberCard(BaseModel):
    name: str
    accuracy: float
    curve: CurveCard = Field(description="Thresholds are this member's PIN.")


class ClassCard(BaseModel):
    name: str
    rows: int
    reachable_precision: float = Field(description="The most that `per_class` can promise here.")
    curve: CurveCard = Field(description="Thresholds are MaxPIN, so the precision is PIC.")


class ExpectedCalls(BaseModel):
    """What to expect, on rows like the labelled ones, when asking for one precision."""

    precision: float
    accepted_share: float
    recall: float
    precision_lower_bound: float | None = Field(
        description="Counting calls on unlabelled training rows as wrong; null without such rows."
    )


class ModelCard(BaseModel):
    labelled_rows: int
    unlabelled_rows: int
    folds: int
    repeats: int
    accuracy: float
    reachable_precision: float = Field(description="The most that the model can promise.")
    members: list[MemberCard]
    classes: list[ClassCard]
    curve: CurveCard = Field(description="PINCom; thresholds are MaxPIN.")
    expected_calls: list[ExpectedCalls]
    adaptation: list[str] = Field([], description="What `pincom adapt` found, if it made this.")
    notes: list[str] = Field(description="What training did and noticed, in plain sentences.")
    pairs: PairCard | None = Field(
        None,
        description="Set where a row has many classes. Accuracy and expected calls are then those "
        "of each row's best class, and every row counts as labelled.",
    )


def rounded_down(precision: float) -> float:
    """A reachable precision as it is shown: never up, so that asking for it gives calls.

    >>> rounded_down(0.9869)
    0.986
    """
    return math.floor(precision * 1000) / 1000
