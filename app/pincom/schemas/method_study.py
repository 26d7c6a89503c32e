"""The options and results of comparing single methods, after Cho."""

from typing import Literal

from pydantic import BaseModel, ConfigDict, Field

from pincom.schemas.evaluation import MemberNames
from pincom.schemas.method import Normalisation
from pincom.schemas.options import LabelOptions


class StudyOptions(BaseModel):
    model_config = ConfigDict(extra="forbid")

    members: MemberNames = Field(
        None,
        min_length=1,
        max_length=32,
        description="Built-in members to compare, in place of cosine KNN, cb and nb.",
    )
    runs: int = Field(5, ge=2, le=100, description="Random splits to average over.")
    train_percent: int = Field(
        80, ge=10, le=90, multiple_of=10, description="The share of each class to train on."
    )
    questions: bool = Field(
        True, description="Also test combining, feature selection, unlabelled rows and classes."
    )
    normalise: Normalisation = Field("auto", description="Applied before rows get unit length.")
    seed: int = Field(0, ge=0, lt=2**32)


class CompareOptions(StudyOptions, LabelOptions):
    """Everything about one comparison but its files."""


class Measures(BaseModel):
    accuracy: float = Field(description="Cho's: (TP + TN) / all, averaged over the classes.")
    precision: float = Field(description="Macro; 0 for a class that is never called.")
    recall: float = Field(description="Macro.")
    share_right: float = Field(description="The plain share of rows given their own class.")


class Result(BaseModel):
    """One method under one setting, as the mean over the runs."""

    setting: str
    method: str
    classes: int
    training_rows: float
    largest_class_share: float = Field(description="What always naming that class would get right.")
    test: Measures
    test_sd: Measures
    share_right_by_run: list[float]
    training: Measures | None = None
    both: Measures | None = None
    fit_seconds: float | None = None
    predict_seconds: float | None = Field(None, description="For the test rows, on one core.")


class ClassMeasures(BaseModel):
    method: str
    name: str
    rows: int
    precision: float
    recall: float


class MethodStudy(BaseModel):
    kind: Literal["method_study"] = "method_study"
    basis: str
    methods: list[Result]
    learning_curves: list[Result] = Field(description="The setting is the percentage trained on.")
    by_class: list[ClassMeasures]
    experiments: dict[str, list[Result]] = Field(description="By the question that they answer.")
    answers: dict[str, str]
    notes: list[str] = []
