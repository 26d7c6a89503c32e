"""Where a row lies in each source, and how like the training rows it is there."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from pincom.arrays import Bools, Floats, Ints
from pincom.model.curves import Curves
from pincom.model.pairs.arithmetic import product, singles
from pincom.model.pairs.data import Sparse, look_up, places_of


@dataclass(frozen=True)
class NormalScores:
    """Puts each feature on a normal scale by its ranks, so that its units and logs do not matter.

    A missing value is filled in from the row's others, or with the mean in a very wide table.
    """

    curves: Curves  # one for each feature
    precision: Floats | None  # the inverse covariance of the scores
    most_missing: float  # a row that lacks a larger share of its values is absent

    def present(self, values: Floats) -> Bools:
        return np.asarray(np.isnan(values).mean(axis=1) <= self.most_missing)

    def __call__(self, values: Floats) -> Floats:
        features = np.tile(np.arange(values.shape[1], dtype=np.int64), len(values))
        scores = self.curves.at(features, np.array(values, np.float64).ravel())
        scores, missing = scores.reshape(values.shape), np.isnan(values)
        scores[missing] = 0
        if self.precision is not None:
            for row in np.flatnonzero(missing.any(axis=1) & self.present(values)):
                gaps = self.precision[missing[row]]
                filled = np.linalg.solve(gaps[:, missing[row]], (gaps * scores[row]).sum(axis=1))
                scores[row, missing[row]] = -filled
        return singles(scores)


@dataclass(frozen=True)
class KeptSource:
    """A source that the model keeps, and finds rows in by their genes."""

    name: str
    genes: tuple[str, ...]
    points: Floats | None  # (genes, features) as normal scores; None for a network

    def locate(self, genes: Sequence[str], count: int) -> tuple[Bools, Floats | Ints]:
        """Which rows the source has, and their points or nodes."""
        places = look_up(self._places, genes, count)
        return places >= 0, places if self.points is None else self.points[places]

    @cached_property
    def _places(self) -> dict[str, int]:
        return places_of(self.genes)


@dataclass(frozen=True)
class Located:
    """Some rows in every source: first the table, then the kept ones."""

    present: Bools  # (sources, rows)
    positions: tuple[Floats | Ints, ...]  # meaningless where a row is absent

    def take(self, rows: Ints) -> Located:
        return Located(self.present[:, rows], tuple(one[rows] for one in self.positions))


@dataclass(frozen=True)
class TableSimilarity:
    """A Laplacian kernel on a table's normal scores."""

    source: int
    projection: Floats | None  # (features, components)
    unit_length: bool
    points: Floats  # (components, training rows)
    squared_norms: Floats
    sharpness: float

    def embedded(self, scores: Floats) -> Floats:
        x = scores if self.projection is None else product(scores, self.projection)
        if self.unit_length:
            x = x / np.sqrt(np.maximum((x * x).sum(axis=1, keepdims=True), 1e-12))
        return x

    def __call__(self, rows: Located, among: Ints | slice = slice(None)) -> Floats:
        """Of shape (rows, the training rows `among`), from 0 to 1."""
        x = self.embedded(singles(rows.positions[self.source]))  # type: ignore[arg-type]
        out = product(-2 * x, self.points[:, among])
        out += self.squared_norms[among]
        out += (x * x).sum(axis=1, keepdims=True)
        np.sqrt(np.maximum(out, 0, out=out), out=out)
        out *= -self.sharpness
        return np.exp(out, out=out)


@dataclass(frozen=True)
class NetworkSimilarity:
    """How far the genes that two genes reach in some steps are the same, by their cosine."""

    source: int
    links: Sparse  # symmetric, with hubs weighted down
    steps: int
    lengths: Floats  # by node, of what it reaches
    nodes: Ints  # of the training rows
    sharpness: float

    def reached(self, nodes: Ints, steps: int) -> Floats:
        """Of shape (all nodes, these nodes)."""
        out = singles(self.links.matrix[nodes].toarray().T)
        for _ in range(steps - 1):
            out = self.links.matrix @ out
        return out

    def __call__(self, rows: Located, among: Ints | slice = slice(None)) -> Floats:
        nodes, others = np.asarray(rows.positions[self.source], np.int64), self.nodes[among]
        shared = self.links.matrix[others] @ self.reached(nodes, 2 * self.steps - 1)
        cosines = singles(shared.T) / self.lengths[others] / self.lengths[nodes, None]
        return np.asarray(np.exp(self.sharpness * (cosines - 1)))


Similarity = TableSimilarity | NetworkSimilarity
