"""What training hands over to become a version, and the manifest that describes it."""

from dataclasses import dataclass
from typing import TYPE_CHECKING, Any, Self

import numpy as np
from pydantic import BaseModel

from pincom.arrays import Floats, Ints
from pincom.schemas.card import ModelCard
from pincom.schemas.options import FeatureRecipe

if TYPE_CHECKING:
    from pincom.adaptation.cohort import Cohort
    from pincom.datasets.labelled import Dataset
    from pincom.fit.held_out import HeldOut
    from pincom.model.pairs.data import PairData
    from pincom.model.pairs.scorer import PairScorer
    from pincom.model.scorer import Scorer

FORMAT = 2


@dataclass(frozen=True)
class VersionContent:
    scorer: Scorer | PairScorer
    card: ModelCard
    options: dict[str, Any]
    """The training options, ready for JSON, with the seed."""
    example: Floats
    """A typical raw row that is no training row: callers with a predict key may see it."""
    held_out: HeldOut | None
    """None for a pair model, whose scorer keeps its own."""
    dataset: Dataset
    template: Any = None
    """The unfitted estimator, where the options alone cannot rebuild it."""
    cohort: Cohort | None = None
    """The stored adaptation to another study."""
    pairs: PairData | None = None
    """What a pair model learnt from besides the dataset."""

    @property
    def format(self) -> int:
        """The oldest that reads this rightly. Format 1 would drop a cohort without a word."""
        return 1 if self.cohort is None and self.pairs is None else 2


class Manifest(BaseModel):
    format: int
    options: dict[str, Any]
    libraries: dict[str, str]
    features: list[str]
    classes: list[str]
    members: list[str]
    example: list[float | None]
    checksums: dict[str, str]
    """SHA-256 of each other file of the artifact, by name."""


@dataclass(frozen=True)
class TrainingData:
    """A dataset as a version keeps it. With `columns` and `row_starts`, `values` is sparse."""

    values: Floats
    columns: Ints | None
    row_starts: Ints | None
    ids: list[str]
    features: list[str]
    labels: list[str]
    groups: list[str] | None

    @classmethod
    def of(cls, dataset: Dataset) -> Self:
        """What to store of a dataset."""
        values = dataset.values
        if isinstance(values, np.ndarray):
            arrays = (values, None, None)
        else:
            arrays = (values.data, values.indices, values.indptr)
        return cls(*arrays, dataset.ids, dataset.features, dataset.labels, dataset.groups)

    def dataset(self, recipe: FeatureRecipe) -> Dataset:
        """The dataset that was stored."""
        from pincom.datasets.labelled import Dataset

        values = self.values
        if self.columns is not None:
            from scipy import sparse

            shape = (len(self.ids), len(self.features))
            values = sparse.csr_matrix((values, self.columns, self.row_starts), shape=shape)
            values.check_format(full_check=True)  # SciPy would write wherever the indices point
        return Dataset(values, self.ids, self.features, self.labels, self.groups, recipe=recipe)
