"""The options of an evaluation, and what it finds."""

from typing import Annotated, Literal, Self, get_args

from pydantic import BaseModel, ConfigDict, Field, model_validator

from pincom.schemas.card import CurveCard
from pincom.schemas.method import MethodOptions
from pincom.schemas.options import CommaSeparated, LabelOptions

MemberNames = Annotated[list[str] | None, get_args(CommaSeparated)[1]]
Role = Literal["pincom", "member", "comparator"]


class OuterOptions(BaseModel):
    """The outer loop of a double cross-validation. The inner one is that of training."""

    model_config = ConfigDict(extra="forbid")

    outer_folds: int | None = Field(
        None, ge=2, le=20, description="Outer folds; 10 unless the table is large."
    )
    outer_repeats: int | None = Field(
        None, ge=1, le=50, description="Rounds of outer folds; 1 unless given."
    )
    paper_repeats: bool = Field(
        False, description="Ko and Windle's rounds: outer 10 folds x 10, inner 10 folds x 20."
    )
    leave_cohort_out: bool = Field(False, description="Hold out one group at a time.")

    @model_validator(mode="after")
    def _cohorts_set_the_folds(self) -> Self:
        if self.leave_cohort_out and self.outer_folds:
            raise ValueError("leave_cohort_out makes one outer fold a group: omit outer_folds")
        return self


class EvaluateOptions(OuterOptions, MethodOptions, LabelOptions):
    """Everything about one evaluation but its files."""

    members: MemberNames = Field(
        None,
        min_length=1,
        max_length=32,
        description=MethodOptions.model_fields["members"].description,
    )
    precision: float = Field(
        0.9, gt=0, le=1, description="The precision at which classes and cohorts are tabulated."
    )
    allow_other_scale: bool = Field(
        False, description="With a model: score values that are plainly on another scale."
    )
    rows_alone: bool = Field(
        False, description="With a model: score each row by itself, and not as a study."
    )


class Delivered(BaseModel):
    """What asking for one precision gave. Counts are of rows: repeats are averaged."""

    asked: float
    accepted: float
    correct: float
    precision: float | None = Field(description="Null when nothing was accepted.")
    recall: float


class MethodResult(BaseModel):
    """PINCom, a member or a comparator. Recalls run along `Evaluation.precisions`."""

    name: str
    role: Role
    accuracy: float
    accuracy_sd: float | None = Field(description="Between rounds; null with one round.")
    recalls: list[float] = Field(description="At the best threshold in hindsight.")
    recalls_by_pic: list[float]
    recalls_by_held_out_pic: list[float]
    curve: CurveCard = Field(description="By PIN, MaxPIN or the comparator's own score.")
    curve_by_pic: CurveCard = Field(description="PIC fitted on these same predictions.")
    curve_by_held_out_pic: CurveCard = Field(description="PIC fitted on other rows.")
    class_curves: list[CurveCard] = Field(description="Empty for a comparator.")


class Contribution(BaseModel):
    """PINCom with all members, less PINCom without this one."""

    member: str
    accuracy: float
    recalls: list[float]


class ClassResult(BaseModel):
    name: str
    rows: int
    precision: float | None = Field(description="Of all calls, accepted or not.")
    recall: float | None
    reachable_precision: float = Field(description="The most that the model promises here.")
    delivered: Delivered
    delivered_per_class: Delivered


class CohortResult(BaseModel):
    name: str
    rows: int
    accuracy: float
    delivered: Delivered


class PinCurve(BaseModel):
    member: str
    max_p: list[float]
    pin: list[float]


class Estimate(BaseModel):
    """For each cut-off, the unlabelled rows that pass and how many should be right."""

    method: str
    score: Literal["pin", "pic"]
    thresholds: list[float]
    calls: list[float]
    correct: list[float]
    precision: list[float]
    recall: list[float]


class Unlabelled(BaseModel):
    """Estimates that hold only if these rows are like the labelled ones."""

    rows: int
    basis: str
    estimates: list[Estimate]


class Driver(BaseModel):
    """A feature that the model leans on for a class, measured on training rows."""

    class_name: str
    feature: str
    reliance: float = Field(description="Log odds gained from the others' mean to the class's.")
    effect: float = Field(description="The class's mean less the others', in standard deviations.")


class Evaluation(BaseModel):
    """PINCom, its members and its comparators on rows that they were not fitted on."""

    kind: Literal["evaluation"] = "evaluation"
    basis: str = Field(description="The held-out data that the figures rest on.")
    rows: int
    accuracy: float
    precision: float
    accepted: Delivered = Field(description="At `precision`.")
    delivered: list[Delivered]
    delivered_per_class: list[Delivered]
    reachable_precision: float
    precisions: list[float]
    methods: list[MethodResult]
    contributions: list[Contribution]
    classes: list[ClassResult]
    confusion: list[list[float]] = Field(
        description="True class by predicted class. A last row holds labels that the model "
        "lacks, and a last column the rows that got no class."
    )
    pin_curves: list[PinCurve]
    cohorts: list[CohortResult] = []
    unlabelled: Unlabelled | None = None
    drivers: list[Driver] = []
    procedure: str = Field("", description="A methods paragraph.")
    notes: list[str] = []
