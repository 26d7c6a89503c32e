"""What a pair model learns from besides its table, as plain arrays."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from typing import Any, Self

import numpy as np

from pincom.arrays import Bools, Floats, Ints
from pincom.model.hierarchy import Hierarchy

TABLE, NETWORK = "table", "network"


@dataclass(frozen=True)
class Sparse:
    """A CSR matrix in single precision."""

    starts: Ints
    columns: Ints
    values: Floats
    width: int

    @classmethod
    def of(cls, matrix: Any) -> Self:
        from scipy import sparse

        rows = sparse.csr_array(matrix, dtype=np.float32, copy=True)
        rows.sum_duplicates()
        rows.eliminate_zeros()
        return cls(rows.indptr, rows.indices, rows.data, int(rows.shape[1]))

    @cached_property
    def matrix(self) -> Any:
        from scipy import sparse

        shape = (len(self.starts) - 1, self.width)
        rows = sparse.csr_array((self.values, self.columns, self.starts), shape=shape, copy=True)
        rows.check_format(full_check=True)  # SciPy would read wherever the indices point
        return rows

    def filled(self, rows: Ints) -> Bools:
        """Which cells of some rows hold a value."""
        return np.asarray(self.matrix[rows].toarray() != 0)

    def column_sizes(self) -> Ints:
        return np.bincount(self.columns, minlength=self.width)


@dataclass(frozen=True)
class GeneTable:
    """Further measurements, of shape (genes, features). NaN is missing."""

    genes: list[str]
    values: Floats


@dataclass(frozen=True)
class Network:
    """`links` is symmetric, of shape (genes, genes), and its diagonal is empty."""

    genes: list[str]
    links: Sparse


@dataclass(frozen=True)
class PairData:
    """The classes of a table's rows, and the other sources.

    Attributes
    ----------
    ids, genes : list of str
        For each row, its id and the name that other sources know it by. Both are empty lists
        where rows have no names.
    titles : list of str
        For each class; empty where it has none.
    memberships : Sparse of shape (rows, classes)
        Ancestors included.
    """

    ids: list[str]
    genes: list[str]
    classes: list[str]
    titles: list[str]
    memberships: Sparse
    hierarchy: Hierarchy | None = None
    network: Network | None = None
    tables: dict[str, GeneTable] = field(default_factory=dict)


def places_of(names: Sequence[str]) -> dict[str, int]:
    """Where each name first occurs."""
    return {name: at for at, name in reversed(list(enumerate(names))) if name}


def look_up(places: Mapping[str, int], names: Sequence[str], count: int) -> Ints:
    """The place of each of `count` names; -1 for an unknown one, and for all if there are none."""
    if not len(names):
        return np.full(count, -1, np.int64)
    return np.array([places.get(name, -1) for name in names], np.int64)
