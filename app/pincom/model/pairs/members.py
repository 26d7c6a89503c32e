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
    mix: Floats  # the weight of each of the model's similarities
    weights: Floats  # (training rows, classes)
    bias: Floats

    def __call__(self, rows: Located, similarities: Sequence[Floats]) -> Floats:
        return product(mixed(self.mix, similarities), self.weights) + self.bias


def mixed(mix: Floats, similarities: Sequence[Floats]) -> Floats:
    used = [float(weight) * one for weight, one in zip(mix, similarities, strict=True) if weight]
    return sum(used[1:], used[0])


def similarities_to(
    rows: Located, every: Sequence[Similarity], wanted: Bools, among: Ints | slice = slice(None)
) -> list[Floats]:
    """Those that are not wanted are left empty."""
    nothing = np.empty(0, np.float32)
    return [
        one(rows, among) if asked else nothing for one, asked in zip(every, wanted, strict=True)
    ]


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

    def __call__(self, rows: Located, similarities: Sequence[Floats]) -> Floats:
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
