"""The training data as a version keeps it: plain arrays, from which it can be fitted again."""

from dataclasses import dataclass
from typing import Self

import numpy as np

from pincom.arrays import Floats, Ints
from pincom.datasets.labelled import Dataset
from pincom.schemas.options import FeatureRecipe


@dataclass(frozen=True)
class TrainingData:
    """`values` is the matrix or, with `columns` and `row_starts`, the entries of a sparse one."""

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
        values = self.values
        if self.columns is not None:
            from scipy import sparse

            shape = (len(self.ids), len(self.features))
            values = sparse.csr_matrix((values, self.columns, self.row_starts), shape=shape)
        return Dataset(values, self.ids, self.features, self.labels, self.groups, recipe=recipe)
