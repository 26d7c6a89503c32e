"""The body of a prediction request, and of its answer."""

from typing import Annotated, Any

from pydantic import BaseModel, ConfigDict, Discriminator, Field, StrictFloat, Tag

from pincom.schemas.options import PredictOptions
from pincom.schemas.summary import BatchSummary

BY_NAME, IN_ORDER = "by name", "in order"


def _form_of(values: Any) -> str:
    return BY_NAME if isinstance(values, dict) else IN_ORDER


class Sample(BaseModel):
    model_config = ConfigDict(extra="forbid", coerce_numbers_to_str=True)

    id: str | None = Field(None, description="Comes back as written; the row's number if absent.")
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


class PredictResponse(BaseModel):
    model: str
    version: int = Field(description="The version that made these calls.")
    precision: float
    predictions: list[Prediction]
    summary: BatchSummary
    warnings: list[str]
