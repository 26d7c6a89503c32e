"""Two checks on a model in use: another version's calls, and the true labels of past calls."""

from datetime import datetime

from pydantic import BaseModel, Field


class ClassChange(BaseModel):
    before: str | None
    after: str | None
    rows: int
    accepted_by_both: int


class Comparison(BaseModel):
    """How the calls on one table would change if `candidate` replaced `active`."""

    active: int
    candidate: int
    rows: int
    accepted_before: int
    accepted_after: int
    newly_accepted: int
    no_longer_accepted: int
    class_changed: int
    changes: list[ClassChange] = Field(description="Each change of class, the most frequent first.")


class DeliveredPrecision(BaseModel):
    """How often accepted calls were right, among those whose true class came back."""

    version: int
    promised: float | None = Field(description="Null where a raw cut-off chose the calls.")
    batches: int = Field(description="Those with a row that counts.")
    checked: int = Field(
        description="Distinct rows, less those trained on. A predict key's own job includes those."
    )
    correct: int
    delivered: float | None = Field(description="Null when no accepted call was labelled.")
    interval: tuple[float, float] | None = Field(description="95% Wilson interval of `delivered`.")
    below_promise: bool = Field(description="The whole interval lies under the promise.")


class DeliveredList(BaseModel):
    delivered: list[DeliveredPrecision] = Field(
        description="One for each version and precision asked."
    )


class LabelledBatch(BaseModel):
    """One batch's entry in the record. Its counts include rows that other batches have too."""

    batch: str = Field(description="`DELETE /v1/jobs/{batch}/labels` removes the entry.")
    version: int
    promised: float | None
    checked: int
    correct: int
    sent_at: datetime | None
    sent_by: str | None


class BatchList(BaseModel):
    batches: list[LabelledBatch]
