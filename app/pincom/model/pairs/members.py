"""The members of a pair model. Each gives a score, roughly a probability, to every pair."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from pincom.arrays import Bools, Floats, Ints
from pincom.model.pairs.arithmetic import product, singles
from pincom.model.pairs.data import Sparse
from pincom.model.pairs.sources import Located, Similarity


@dataclass(frozen=True)
class PairRidge:
    """Kernel ridge regression of every class at once, on a weighted sum of similarities."""

    sources: Bools  # those that a row must be in
    mix: tuple[float, ...]
    similarities: tuple[Similarity, ...]
    weights: Floats  # (training rows, classes)
    bias: Floats

    def __call__(self, rows: Located) -> Floats:
        return product(mixed(self.mix, self.similarities, rows), self.weights) + self.bias


def mixed(
    mix: Sequence[float],
    similarities: Sequence[Similarity],
    rows: Located,
    among: Ints | slice = slice(None),
) -> Floats:
    terms = [weight * one(rows, among) for weight, one in zip(mix, similarities, strict=True)]
    return sum(terms[1:], terms[0])


@dataclass(frozen=True)
class PairForest:
    """Trees that were split on all classes together. A row takes the classes of its leaves."""

    sources: Bools  # one
    roots: Ints
    features: Ints  # by node; negative in a leaf
    limits: Floats
    children: Ints  # (nodes, 2); they come after their parent
    leaves: Sparse  # (nodes, training rows): each row's share of its leaf
    memberships: Sparse  # (training rows, classes)

    def __call__(self, rows: Located) -> Floats:
        return self.votes(rows, np.ones((rows.present.shape[1], len(self.roots)), bool))

    def votes(self, rows: Located, voting: Bools) -> Floats:
        """From the trees that `voting`, of shape (rows, trees), marks."""
        from scipy import sparse

        x = rows.positions[int(self.sources.argmax())]
        row, tree = np.nonzero(voting)
        nodes = self.roots[tree]
        walking = np.arange(len(nodes))
        while len(walking := walking[self.features[nodes[walking]] >= 0]):
            at = nodes[walking]
            right = x[row[walking], self.features[at]] > self.limits[at]
            nodes[walking] = self.children[at, right.astype(np.int64)]
        shares = (1 / voting.sum(axis=1)[row]).astype(np.float32)
        reached = sparse.csr_array((shares, (row, nodes)), (len(x), len(self.features)))
        return singles((reached @ self.leaves.matrix @ self.memberships.matrix).toarray())


PairMember = PairRidge | PairForest
