"""Plan the patterns of missing features that training measures, and hide values to match."""

from itertools import combinations

import numpy as np

from pincom.arrays import Bools, Floats, Ints, column_means, dense_rows, evenly
from pincom.fit.learners.moments import class_moments
from pincom.fit.training_set import TrainingSet
from pincom.model.coverage import Coverage

# Of the values that a training row has, the share hidden in each case.
MASKED_SHARES = (0.0, 0.1, 0.25, 0.5)
# A row that lacks no more than training rows commonly do counts as complete. These bound how
# much more than the median row that may be.
_SLACK = (0.02, 0.07)
_MOST_BLOCKS_IN_FULL = 3


def plan_coverage(data: TrainingSet) -> Coverage:
    sample = evenly(np.arange(len(data.y)), max(500, 8_000_000 // data.rows.width))
    values = data.rows.take(data.labelled[sample]).dense()
    missing = np.isnan(values)
    known = ~missing.all(axis=0)
    np.copyto(values, np.nan_to_num(column_means(values)), where=missing)
    ratios = class_moments(values, data.y[sample]).ratio
    # The even part keeps a few lucky features from standing for the whole row.
    importance = (ratios + ratios.mean() + 1e-12) * known
    usual, common = np.quantile(missing[:, known].mean(axis=1), (0.5, 0.95))
    slack = np.clip(common - usual, *_SLACK)
    limits = usual + (1 - usual) * np.maximum(MASKED_SHARES, slack)
    block_of = np.zeros(data.rows.width, np.int64)
    for place, columns in enumerate(data.blocks.values()):
        block_of[columns] = place
    raw = dense_rows(data.rows.matrix, data.labelled[sample])
    constant = np.fmax.reduce(raw, axis=1) == np.fmin.reduce(raw, axis=1)
    patterns = _patterns(np.bincount(block_of))
    # Where many labelled rows are constant, as in a table of a few flags, that is a real row.
    return Coverage(block_of, importance, patterns, limits, bool(constant.mean() < 0.1))


def _patterns(block_sizes: Ints) -> Bools:
    """Every set of blocks; of many blocks, all of them, all but one, and each alone."""
    count = len(block_sizes)
    sizes = range(1, count + 1) if count <= _MOST_BLOCKS_IN_FULL else (1, count - 1, count)
    kept = [set_ for size in sizes for set_ in combinations(range(count), size)]
    patterns = np.array([np.isin(np.arange(count), set_) for set_ in kept])
    return np.asarray(patterns[np.argsort(-(patterns @ block_sizes), kind="stable")])


def _describe(coverage: Coverage, missingness: int) -> tuple[Bools, float]:
    """The blocks that a case of missingness keeps, and the share of their values that it hides."""
    pattern, step = divmod(missingness, len(MASKED_SHARES))
    return coverage.patterns[pattern], MASKED_SHARES[step]


def hide(values: Floats, coverage: Coverage, missingness: int, noise: Floats) -> Floats:
    """Raw rows as they are at this missingness; `noise` is uniform, of the same shape."""
    present, share = _describe(coverage, missingness)
    return np.where(present[coverage.block_of] & (noise >= share), values, np.nan)


def active_members(data: TrainingSet, coverage: Coverage, missingness: int) -> Bools:
    """The members whose columns are all there; if none is, all of them, on filled values."""
    present, _ = _describe(coverage, missingness)
    columns = (data.columns(recipe.view.block) for recipe in data.members.values())
    active = np.array([present[coverage.block_of[own]].all() for own in columns])
    return active if active.any() else ~active
