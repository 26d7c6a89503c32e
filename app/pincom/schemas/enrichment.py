"""The options and results of testing accepted genes against gene sets."""

from typing import Literal, Self

from pydantic import BaseModel, ConfigDict, Field, model_validator


class EnrichOptions(BaseModel):
    model_config = ConfigDict(extra="forbid", allow_inf_nan=False)

    min_set_size: int = Field(5, ge=1, description="Test sets with this many background genes.")
    max_set_size: int = Field(2000, ge=1, description="Test no set with more background genes.")
    max_fdr: float = Field(1.0, gt=0, le=1, description="List only the results up to this FDR.")
    aspect: Literal["P", "F", "C"] | None = Field(
        None, description="Use only this branch of a GAF: process, function or component."
    )
    id_map_column: str | None = Field(None, description="The column that holds the genes' names.")

    @model_validator(mode="after")
    def _sizes_in_order(self) -> Self:
        if self.min_set_size > self.max_set_size:
            raise ValueError("min_set_size is above max_set_size")
        return self


class Overlap(BaseModel):
    """One class's accepted genes against one set. Sizes count background genes only."""

    predicted_class: str
    gene_set: str
    description: str
    overlap: int
    class_size: int
    set_size: int
    background: int
    fold_enrichment: float
    p_value: float = Field(description="Hypergeometric, of an overlap at least this large.")
    fdr: float = Field(description="Benjamini-Hochberg, over all sets tested for this class.")
    genes: list[str]


class Enrichment(BaseModel):
    kind: Literal["enrichment"] = "enrichment"
    background: int
    training_genes_left_out: int
    sets_tested: int
    overlaps: list[Overlap] = Field(description="By class, then by p-value; none that is empty.")
    notes: list[str] = []
