"""Fit one member for all classes, and score each row as if its group had been left out."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from scipy import linalg, sparse
from sklearn.tree import ExtraTreeRegressor

from pincom.arrays import Bools, Floats, Ints, evenly, in_runs
from pincom.fit.learners.task import assign_folds
from pincom.model.pairs.arithmetic import singles
from pincom.model.pairs.data import Sparse
from pincom.model.pairs.members import PairForest, PairRidge, mixed
from pincom.model.pairs.sources import Located, Similarity

# A kernel of more rows than this is solved in random parts, whose answers are averaged.
MOST_KERNEL_ROWS = 6500
_RUN_ROWS, _TYPICAL_ROWS = 512, 300
_TREES, _TREE_FOLDS, _TREE_TARGETS = 180, 3, 12


@dataclass(frozen=True)
class PairTask:
    """The training rows, and the sources that one member needs them to be in.

    A ridge gives held-out scores to the rows `judged`; by default to all that it can.
    """

    rows: Located
    memberships: Sparse
    groups: Ints
    sources: Bools
    rng: np.random.Generator
    judged: Ints | None = None

    @property
    def usable(self) -> Ints:
        return np.flatnonzero(self.rows.present[self.sources].all(axis=0))

    def recentre(self, out: Floats, rows: Ints, reach: Floats) -> None:
        """Measure the held-out scores of `rows` from the others' class shares, not from all rows'.

        Without its own group, a member's class is a little rarer. Where the scores hardly vary,
        that alone would give the classes away. `reach` is, for every row, the sum of the weights
        that its score gave to the other rows.

        Only the part of a class's share that a typical row's score holds is put back. Most rows
        score 0 in a tiny class, and there it is adding something that would mark the members.
        """
        if not len(rows):
            return
        usable, labels = self.usable, self.memberships.matrix
        group_of = np.unique(self.groups, return_inverse=True)[1]
        cells = (np.ones(len(usable), np.float32), (group_of[usable], usable))
        in_group = sparse.csr_array(cells, (group_of.max() + 1, len(group_of)))
        counts, sizes = in_group @ labels, in_group.sum(axis=1)
        shares = counts.sum(axis=0) / len(usable)
        typical = np.median(out[evenly(rows, _TYPICAL_ROWS)], axis=0)
        held = np.clip(typical / np.maximum(shares, 1e-9), 0, 1)
        for run in in_runs(rows, _RUN_ROWS):
            size = sizes[group_of[run], None]
            excess = counts[group_of[run]].toarray() - size * shares
            out[run] += held * excess * (reach[run, None] / np.maximum(len(usable) - size, 1))

    def split(self, count: int) -> list[Ints]:
        """The usable rows in up to `count` random parts, with groups whole."""
        rows = self.usable
        parts = assign_folds(np.zeros(len(rows), np.int64), self.groups[rows], count, self.rng)
        return [rows[parts == part] for part in range(parts.max() + 1)]


def inverse_of(kernel: Floats, penalty: float) -> Floats:
    """Of a kernel with the penalty on its diagonal. It overwrites the kernel."""
    kernel[np.diag_indices(len(kernel))] += penalty
    inverse = linalg.inv(kernel.T, overwrite_a=True, check_finite=False, assume_a="pos")
    return singles(inverse if inverse.flags.c_contiguous else inverse.T)


def fit_ridge(
    terms: Sequence[tuple[float, Similarity]], penalty: float, task: PairTask, out: Floats
) -> PairRidge:
    """One inverse serves every class, and gives the held-out scores in closed form.

    The kernel is the weighted sum of `terms`. The scores are added to `out`, of shape (rows,
    classes).
    """
    labels, usable = task.memberships.matrix, task.usable
    judged = usable if task.judged is None else task.judged
    bias = singles(labels[usable].sum(axis=0) / len(usable))
    parts = task.split(-(-len(usable) // MOST_KERNEL_ROWS))
    weights, (mix, similarities) = np.zeros(out.shape, np.float32), zip(*terms, strict=True)

    reach = np.zeros(len(out), np.float32)

    def kernel(rows: Ints, among: Ints) -> Floats:
        return mixed(mix, similarities, task.rows.take(rows), among)

    for part in parts:
        matrix = np.empty((len(part), len(part)), np.float32)
        for run in in_runs(np.arange(len(part)), _RUN_ROWS):
            matrix[run] = kernel(part[run], part)
        # Averaging the parts steadies them as a penalty does.
        inverse = inverse_of(matrix, penalty / len(parts) ** 1.5)
        own = singles((labels[part].T @ inverse).T)
        of_ones = inverse.sum(axis=1, keepdims=True)
        own -= of_ones * bias
        weights[part] = own / len(parts)
        for run in in_runs(np.setdiff1d(judged, part), _RUN_ROWS):
            near = kernel(run, part)
            out[run] += (near @ own + bias) / len(parts)
            reach[run] += (near @ of_ones)[:, 0] / len(parts)
        reach[part] += (1 - _held_out_errors(inverse, of_ones, task.groups[part])[:, 0]) / len(
            parts
        )
        errors = _held_out_errors(inverse, own, task.groups[part])
        for run in in_runs(np.flatnonzero(np.isin(part, judged)), _RUN_ROWS):
            out[part[run]] += (labels[part[run]].toarray() - errors[run]) / len(parts)
        del matrix, inverse, own, errors
    task.recentre(out, judged, reach)
    return PairRidge(task.sources, mix, similarities, weights, bias)


def _held_out_errors(inverse: Floats, weights: Floats, groups: Ints) -> Floats:
    """A group's errors, when it is left out, solve its own block of the inverse for its weights."""
    errors = weights / np.diag(inverse)[:, None]
    order = np.argsort(groups, kind="stable")
    for rows in np.split(order, np.flatnonzero(np.diff(groups[order])) + 1):
        if len(rows) > 1:
            errors[rows] = np.linalg.solve(inverse[np.ix_(rows, rows)], weights[rows])
    return np.asarray(errors)


def fit_trees(task: PairTask, out: Floats) -> PairForest:
    """Extra trees, each on a few random mixtures of the classes and without a third of the groups.

    A row's held-out scores, from the trees that left it out, go into `out`.
    """
    x, labels = task.rows.positions[int(task.sources.argmax())], task.memberships.matrix
    count = 2 * _TREES // 3 if len(task.usable) > MOST_KERNEL_ROWS else _TREES
    left_out = [part for _ in range(count // _TREE_FOLDS) for part in task.split(_TREE_FOLDS)]
    trees, leaves, usable = [], [], task.usable
    voting = np.zeros((len(x), len(left_out)), bool)
    for number, held in enumerate(left_out):
        voting[held, number] = True
        rows = usable[~voting[usable, number]]
        targets = labels @ task.rng.standard_normal((labels.shape[1], _TREE_TARGETS), np.float32)
        learner = ExtraTreeRegressor(
            min_samples_leaf=5,
            max_features=int(np.clip(round(0.3 * x.shape[1]), 1, 40)),
            random_state=int(task.rng.integers(2**31)),
        )
        own = x[rows]
        tree = learner.fit(own, targets[rows].astype(np.float64), check_input=False).tree_
        leaf = tree.apply(own)
        shares = 1 / np.bincount(leaf)[leaf]
        leaves.append(sparse.csr_array((shares, (leaf, rows)), (tree.node_count, len(x))))
        children = np.column_stack((tree.children_left, tree.children_right))
        trees.append((tree.feature.copy(), tree.threshold.copy(), children))
    features, limits, children = map(np.concatenate, zip(*trees, strict=True))
    sizes = np.array([len(tree[0]) for tree in trees])
    roots = np.cumsum(sizes) - sizes
    children += np.repeat(roots, sizes)[:, None]
    held_in = Sparse.of(sparse.vstack(leaves))
    forest = PairForest(task.sources, roots, features, limits, children, held_in, task.memberships)
    for run in in_runs(task.usable, _RUN_ROWS):
        out[run] = forest.votes(task.rows.take(run), voting[run])
    task.recentre(out, usable, np.ones(len(out), np.float32))
    return forest
