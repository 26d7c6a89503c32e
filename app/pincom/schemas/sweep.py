"""One batch at every precision, for a reader who chooses the precision afterwards."""

from pydantic import BaseModel, Field

from pincom.schemas.summary import BatchSummary


class Stop(BaseModel):
    """What the batch would report, had it asked for this precision."""

    precision: float
    summary: BatchSummary
    warnings: list[str]


class Promise(BaseModel):
    """One way to keep the precision: over all calls, or inside every class."""

    precision_level: list[float] = Field(description="By row; accepted means at least as asked.")
    stops: list[Stop] = Field(description="In steps of 0.01, ascending.")


class MemberColumns(BaseModel):
    predicted_class: list[str | None]
    pin: list[float | None]


class Sweep(BaseModel):
    """The table of calls column by column, with its estimates at each precision."""

    id: list[str]
    mapped_id: list[str] | None = Field(description="Null without an id map.")
    predicted_class: list[str | None]
    confidence: list[float | None]
    max_pin: list[float | None]
    pic: list[float | None]
    reason: list[str] = Field(description="Why the row is withheld, at any precision where it is.")
    members: dict[str, MemberColumns]
    overall: Promise
    per_class: Promise
    warnings: list[str] = Field(description="Those that hold whatever the precision.")
