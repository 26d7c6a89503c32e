"""Models of (row, class) pairs: their limits, their candidates, and what is measured of them."""

from typing import Literal

from pydantic import BaseModel, ConfigDict, Field

from pincom.errors import InputError, LimitError
from pincom.schemas.method import MethodOptions

MOST_PAIR_CLASSES = 20_000
MOST_PAIR_ROWS = 60_000
MOST_PAIRS = 100_000_000
MOST_SOURCES = 6
# In one JSON or V2 answer.
MOST_ANSWERED_PAIRS = 1_000_000

NOT_ADAPTED = (
    "Such a model is never adapted, as its features are the very experiments that it was trained "
    "on. Train on the new study, or add it with --source."
)


def check_pair_size(rows: int, classes: int) -> None:
    if rows > MOST_PAIR_ROWS:
        raise LimitError(
            f"The table has {rows:,} rows, and the limit with many classes a row is "
            f"{MOST_PAIR_ROWS:,}. Merge probes with --collapse, or leave out some rows."
        )
    if classes > MOST_PAIR_CLASSES or rows * classes > MOST_PAIRS:
        raise LimitError(
            f"{rows:,} rows in {classes:,} classes pass the limit of {MOST_PAIR_CLASSES:,} classes "
            f"or {MOST_PAIRS:,} pairs. Leave out the smallest classes, as with --min-set-size 10.",
            "too_many_classes",
        )


def check_pair_options(options: MethodOptions) -> None:
    """Refuse the options that would change nothing."""
    unused = {"preset", "select_features", "unlabelled"}
    unused |= set() if options.repeats == 1 else {"repeats"}
    if given := options.model_dump(include=unused, exclude_defaults=True):
        flags = ", ".join(f"--{name}".replace("_", "-") for name in given)
        raise InputError(
            f"{flags} can apply only where a row has one class. Leave that out or, with gene "
            "sets, pass --exclusive to keep only the genes of exactly one set.",
            "bad_option",
        )


class CandidateOptions(BaseModel):
    """Which of a model's candidates to list."""

    model_config = ConfigDict(extra="forbid", allow_inf_nan=False, populate_by_name=True)

    classes: list[str] = Field(
        [], alias="class", description="A class, by name or title; repeat for each. By default all."
    )
    precision: float | None = Field(
        None,
        gt=0,
        le=1,
        description="List only the candidates that this precision accepts. Without it, the best "
        "are listed whether accepted or not, and `accepted` is for 0.9.",
    )
    per_class: bool = Field(False, description="Keep the precision inside every class.")
    top: int | None = Field(
        None, ge=1, description="At most this many for each class; 20 unless a precision is asked."
    )


class PairCall(BaseModel):
    """One row in one class."""

    id: str
    class_: str = Field(alias="class")
    title: str | None = Field(None, description="Only where the model's classes have titles.")
    accepted: bool
    precision_level: float
    confidence: float | None = Field(description="The probability that the pair is annotated.")
    max_pin: float | None
    known: bool = Field(description="Whether training had this pair.")


class Candidate(PairCall):
    rank: int = Field(description="Within its class, from 1.")
    mapped_id: str | None = Field(None, description="The row's gene, where that is not its id.")


class CandidateList(BaseModel):
    model: str
    version: int
    precision: float
    candidates: list[Candidate]
    warnings: list[str]


class DeliveredPairs(BaseModel):
    """What asking for one precision gave. A pair that the annotation lacks is wrong."""

    asked: float
    accepted: int
    correct: int
    precision: float | None = Field(description="Null when nothing was accepted.")
    recall: float | None = Field(description="Of the annotated pairs; null where there is none.")


class Stratum(BaseModel):
    """The classes of one range of sizes, or of one depth."""

    name: str
    classes: int
    annotated_pairs: int
    delivered: list[DeliveredPairs]


class PairClass(BaseModel):
    name: str
    title: str
    depth: int
    rows: int = Field(description="Its members among the rows that were judged.")
    average_precision: float | None
    reachable_precision: float = Field(description="The most that `per_class` can promise here.")
    delivered: DeliveredPairs
    delivered_per_class: DeliveredPairs


class SourceResult(BaseModel):
    """Average precisions, on the training rows that are in every source."""

    name: str
    rows: int = Field(description="The training rows that it has.")
    alone: float | None
    without: float | None
    together: float | None


class PairMemberResult(BaseModel):
    name: str
    average_precision: float


class PairCard(BaseModel):
    """What training measured of a pair model, on held-out rows."""

    annotated_pairs: int
    average_precision: float
    by_class_size_alone: float = Field(description="The average precision of ignoring the rows.")
    delivered: list[DeliveredPairs]
    members: list[PairMemberResult]
    sources: list[SourceResult] = Field(description="Empty where the table is the only one.")


class PairEvaluation(PairCard):
    """A pair model on rows whose classes it had not seen."""

    kind: Literal["pairs"] = "pairs"
    basis: str = Field(description="The held-out data that the figures rest on.")
    rows: int
    precision: float
    accepted: DeliveredPairs = Field(description="At `precision`.")
    delivered_per_class: list[DeliveredPairs]
    reachable_precision: float
    curve_recall: list[float] = Field(description="With `curve_precision`, by falling confidence.")
    curve_precision: list[float]
    by_size: list[Stratum]
    by_depth: list[Stratum] = Field(description="Empty without a hierarchy.")
    classes: list[PairClass] = Field(description="Those with most right calls first.")
    procedure: str = Field("", description="A methods paragraph.")
    notes: list[str] = []
