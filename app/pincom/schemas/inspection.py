"""What pincom understood of a file."""

from typing import Literal

from pydantic import BaseModel, Field


class LabelCandidate(BaseModel):
    """An annotation that could hold the classes."""

    name: str
    side: Literal["rows", "columns"] = Field(description="The side of the file that it describes.")
    classes: dict[str, int]


class Labelling(BaseModel):
    """What training would learn from, with the same files and options."""

    transposed: bool = Field(description="Whether the file's columns are what is classified.")
    label_column: str
    rows: int
    features: int
    classes: dict[str, int]
    unlabelled: int
    groups: int | None
    many_classes: bool = Field(False, description="Whether a row may have any number of classes.")


class GeneSetSummary(BaseModel):
    sizes: dict[str, int]
    genes: int
    annotations: int | None = Field(description="The lines of a GAF, less the negated ones.")


class Inspection(BaseModel):
    """The numeric matrix in the file's own orientation, and its labels."""

    format: str
    rows: int = 0
    columns: int = 0
    row_ids: list[str] = Field([], repr=False)
    column_ids: list[str] = Field([], repr=False)
    missing: int = 0
    minimum: float | None = None
    maximum: float | None = None
    whole_numbers: bool = False
    preview: list[list[float | None]] = Field([], description="The top left corner.")
    duplicate_row_ids: list[str] = []
    duplicate_column_ids: list[str] = []
    row_annotations: list[str] = []
    column_annotations: list[str] = []
    layer: str | None = Field(None, description="The values of an h5ad that are described.")
    layers: list[str] = []
    label_candidates: list[LabelCandidate] = []
    gene_sets: GeneSetSummary | None = None
    labelling: Labelling | None = None
    label_problem: str | None = Field(None, description="Why training would refuse these files.")
    label_problem_code: str | None = Field(None, description="The code of that refusal.")
    notes: list[str] = []
