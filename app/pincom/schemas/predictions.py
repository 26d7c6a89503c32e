"""A prediction request, its answer and summary, and one batch at every precision."""

from typing import Annotated, Any

from pydantic import BaseModel, ConfigDict, Discriminator, Field, StrictFloat, Tag

from pincom.schemas.options import PredictOptions
from pincom.schemas.pairs import PairCall

BY_NAME, IN_ORDER = "by name", "in order"


class ClassSummary(BaseModel):
    """The rows of a batch that were predicted as one class."""

    rows: int
    accepted: int
    estimated_correct: float
    estimated_precision: float | None
    precision_lower_bound: float | None = None


class SetAside(BaseModel):
    """Rows that are like each other and belong to no trained class."""

    rows: int
    nearest_class: str
    markers: list[str] = Field(description="The features most raised over the nearest class.")


class StudySummary(BaseModel):
    """How a study differed from training, and what was done."""

    groups: list[str] = Field(description="Its values of the batch column, if there are several.")
    rows: int
    stored: bool = Field(description="Whether the model's stored adaptation was used.")
    corrected: bool = Field(description="False where only the class mix or strangers differed.")
    scale: str
    training_scale: str
    shared_features: int
    used_features: int
    shift: float = Field(description="In standard deviations a feature.")
    set_aside: list[SetAside]
    description: list[str] = Field([], description="The same in plain words.")


class BatchSummary(BaseModel):
    """Estimates for one batch, made without its true classes. With `every_class`, of its pairs."""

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
    studies: list[StudySummary] = Field([], description="Empty where rows were scored alone.")


def _form_of(values: Any) -> str:
    return BY_NAME if isinstance(values, dict) else IN_ORDER


class Sample(BaseModel):
    model_config = ConfigDict(extra="forbid", coerce_numbers_to_str=True)

    id: str | None = Field(None, description="Comes back as written; the row's number if absent.")
    group: str | None = Field(None, description="Its study or batch, if a request has several.")
    values: Annotated[
        Annotated[dict[str, StrictFloat | None], Field(fail_fast=True), Tag(BY_NAME)]
        | Annotated[list[StrictFloat | None], Field(fail_fast=True), Tag(IN_ORDER)],
        Discriminator(_form_of),
    ] = Field(description="By feature name, or a list in the model's order. Null is missing.")


class PredictRequest(PredictOptions):
    samples: list[Sample] = Field(min_length=1, fail_fast=True)


class MemberCall(BaseModel):
    predicted_class: str | None
    pin: float | None


class RunnerUp(BaseModel):
    predicted_class: str | None
    probability: float | None


class Prediction(BaseModel):
    id: str
    predicted_class: str | None = Field(description="Null where the row cannot be scored.")
    accepted: bool
    precision_level: float | None = Field(
        description="The highest precision at which this row would still be accepted."
    )
    confidence: float | None = Field(description="The probability that this call is right.")
    max_pin: float | None
    pic: float | None
    reason: str | None = Field(description="Why the call was not accepted.")
    members: dict[str, MemberCall]
    runners_up: list[RunnerUp] = []


class BestClass(Prediction):
    """A row's surest class, from a model with many classes a row."""

    title: str | None = Field(None, description="Only where the model's classes have titles.")
    known: bool = Field(description="Whether training had this pair.")
    accepted_classes: list[str] = Field(description="All that are accepted, the surest first.")


class PredictResponse(BaseModel):
    model: str
    version: int = Field(description="The version that made these calls.")
    precision: float
    predictions: list[Prediction] | list[BestClass] | list[PairCall] = Field(
        description="Pairs with `every_class`."
    )
    summary: BatchSummary
    warnings: list[str]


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
    title: str | None = Field(description="The member in words; null for a user's own.")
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
