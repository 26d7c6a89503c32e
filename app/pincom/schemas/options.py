"""The options of reading, training and predicting: flags and form fields come from these.

None of them is a path, so all are safe to take from a request.
"""

from typing import Annotated, Any, Literal, Self

from pydantic import BaseModel, BeforeValidator, ConfigDict, Field, field_validator, model_validator

from pincom.schemas.method import CallOptions, MethodOptions

Collapse = Literal["max-mean", "mean", "sum"]
OutputFormat = Literal["csv", "tsv", "json", "jsonl", "xlsx", "parquet", "h5ad"]


def _split_at_commas(value: Any) -> Any:
    items = [value] if isinstance(value, str) else value
    if not isinstance(items, list) or not all(isinstance(item, str) for item in items):
        return value
    return [name.strip() for item in items for name in item.split(",") if name.strip()]


CommaSeparated = Annotated[list[str], BeforeValidator(_split_at_commas)]


class ReadOptions(BaseModel):
    """How to read a matrix."""

    model_config = ConfigDict(extra="forbid")

    transpose: bool | None = Field(
        None,
        description="The things to classify are the file's columns. If not given, the labels or "
        "the model's features settle it.",
    )
    id_column: str | None = Field(None, description="The column of row ids, if it is not `id`.")
    ignore_columns: CommaSeparated = Field(
        [], description="Columns that are not measurements, separated by commas."
    )
    decimal_comma: bool = Field(
        False, description="Read 1,234 as a little over one, where the file leaves it unclear."
    )
    sheet: str | None = Field(None, description="The worksheet of a workbook.")
    layer: str | None = Field(None, description="The values of an h5ad: `X`, `raw` or a layer.")
    id_map_column: str | None = Field(
        None,
        description="The column that holds the new ids: of the id map if there is one, else of "
        "the matrix itself.",
    )
    collapse: Collapse | None = Field(None, description="How to merge probes of one gene.")


class LabelOptions(ReadOptions):
    """How to read a matrix and find its labels."""

    label_column: str | None = Field(
        None, description="The column or characteristic that holds the classes, if not `label`."
    )
    group_column: str | None = Field(
        None, description="Rows that share a value here (a patient, a batch) are never split."
    )
    no_groups: bool = Field(
        False, description="Do not group rows by a `group`, patient or batch column."
    )
    keep_columns: CommaSeparated = Field(
        [],
        description="Columns that describe the sample (age, batch) but are wanted as features, "
        "separated by commas.",
    )
    keep_labels: CommaSeparated = Field(
        [],
        description="Labels that are classes exactly as written (None, Unknown), separated by "
        "commas.",
    )
    label_separator: str | None = Field(
        None,
        min_length=1,
        max_length=10,
        description="A label lists any number of classes, joined by this. Trains a model of (row, "
        "class) pairs, as gene sets do.",
    )
    exclusive: bool = Field(
        False, description="One class a row: a gene that lies in several sets stays unlabelled."
    )
    sets: list[str] = Field(
        [], description="A gene set to use as a class, by name; repeat for each."
    )
    min_set_size: int | None = Field(
        None, ge=1, description="Use gene sets with at least this many genes in the matrix."
    )
    max_set_size: int | None = Field(
        None, ge=1, description="Use gene sets with at most this many genes in the matrix."
    )
    aspect: Literal["P", "F", "C"] | None = Field(
        None, description="Use only this branch of a GAF: process, function or component."
    )

    @model_validator(mode="after")
    def _check_agreement(self) -> Self:
        if self.no_groups and self.group_column is not None:
            raise ValueError("Give either a group column or no groups")
        return self


class TrainOptions(MethodOptions, LabelOptions):
    """Everything about one training run but its files and the model's name."""

    promote: bool = Field(False, description="Make the new version the active one.")

    _split_members = field_validator("members", mode="before")(_split_at_commas)

    def method(self) -> MethodOptions:
        """The statistical options alone."""
        return MethodOptions(**self.model_dump(include=set(MethodOptions.model_fields)))


class PredictOptions(CallOptions):
    """What every way of predicting takes."""

    allow_other_scale: bool = Field(
        False, description="Score values that are plainly on another scale than in training."
    )
    rows_alone: bool = Field(
        False, description="Score each row by itself, where 50 or more are taken as a study."
    )
    align_cohort: bool = Field(
        False,
        description="Also align a batch that is too small or narrow to adapt to, feature by "
        "feature. The precision is then not promised.",
    )

    every_class: bool = Field(
        False, description="Of a model with many classes a row: one line for each row and class."
    )

    @model_validator(mode="after")
    def _alone_or_aligned(self) -> Self:
        if self.rows_alone and self.align_cohort:
            raise ValueError("rows_alone and align_cohort contradict each other: give only one")
        return self


class AdaptOptions(ReadOptions):
    """Adapting a model to a cohort."""

    promote: bool = Field(False, description="Make the new version the active one.")


class AdaptationRequest(AdaptOptions):
    name: str = Field(description="The model that gets the adapted version.")


class BatchOptions(PredictOptions, ReadOptions):
    """Predicting from a file to a file."""

    format: OutputFormat = Field("csv", description="The format of the result.")


class FeatureRecipe(BaseModel):
    """How training made its features from a file, so that prediction can do the same."""

    layer: str | None = None
    collapse: Collapse | None = None
    probes: dict[str, str] = Field({}, description="The feature that each probe used went into.")
