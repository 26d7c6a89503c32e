"""What a batch of calls is expected to be worth."""

from pydantic import BaseModel, Field


class ClassSummary(BaseModel):
    """The rows of a batch that were predicted as one class."""

    rows: int
    accepted: int
    estimated_correct: float
    estimated_precision: float | None
    precision_lower_bound: float | None = None


class BatchSummary(BaseModel):
    """Estimates for one batch, made without knowing its true classes."""

    rows: int
    accepted: int
    estimated_correct: float
    estimated_precision: float | None = Field(
        description="If the rows belong to trained classes. Null when nothing was accepted."
    )
    estimated_recall: float | None
    precision_lower_bound: float | None = Field(
        None,
        description="At least this, counting calls on rows like the unlabelled training rows as "
        "wrong. Null when training had none.",
    )
    by_class: dict[str, ClassSummary] = Field(description="The classes that were predicted.")
