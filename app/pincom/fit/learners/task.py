"""What a learner is given, and the splits that it and the ensemble make of it."""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from typing import Self
from zlib import crc32

import numpy as np

from pincom.arrays import Floats, Ints

# With more rows than this, members change their settings or are approximated.
TALL_ROWS = 3000


@dataclass(frozen=True)
class Task:
    """Preprocessed training rows. Every class from 0 to `n_classes - 1` has a row."""

    x: Floats  # (n, features)
    y: Ints
    n_classes: int
    groups: Ints
    rng: np.random.Generator
    held_out: int = 0  # the rows that the final fit has and this one lacks

    @property
    def tall(self) -> bool:
        """A fold takes the final fit's shortcuts, or it would measure another model."""
        return len(self.y) + self.held_out > TALL_ROWS

    @property
    def indicators(self) -> Floats:
        return np.asarray(self.y[:, None] == np.arange(self.n_classes), dtype=np.float64)

    @property
    def class_sizes(self) -> Ints:
        return np.bincount(self.y, minlength=self.n_classes)

    def at_most(self, rows: int) -> Self:
        """A random sample that keeps every class."""
        if len(self.y) <= rows:
            return self
        kept = sample_rows(self.y, rows, self.rng)
        return replace(self, x=self.x[kept], y=self.y[kept], groups=self.groups[kept])

    def inner_folds(self, count: int) -> Iterator[tuple[Ints, Ints]]:
        """Rows to fit and rows to hold out, for tuning. Empty if all rows are one group."""
        folds = assign_folds(self.y, self.groups, count, self.rng)
        for fold in range(folds.max() + 1 if folds.max() else 0):
            yield np.flatnonzero(folds != fold), np.flatnonzero(folds == fold)

    def oversampled(self) -> Ints:
        """How often each row occurs once every class is copied up to the size of the largest."""
        sizes = self.class_sizes
        whole, extra = np.divmod(sizes.max(), sizes)
        return np.asarray(whole[self.y] + (_places_in_class(self.y, self.rng) < extra[self.y]))


def assign_folds(y: Ints, groups: Ints, count: int, rng: np.random.Generator) -> Ints:
    """Give each row a fold: stratified, with groups whole, and no more folds than groups.

    Groups are dealt out like cards, ordered by their commonest class and then by size. Unlike
    scikit-learn's splitters, this takes classes of any size and is quick for many groups.

    Examples
    --------
    >>> y, groups = np.array([0, 0, 1, 1, 1, 1]), np.array([0, 1, 2, 2, 3, 3])
    >>> folds = assign_folds(y, groups, 2, np.random.default_rng(0))
    >>> bool(folds[2] == folds[3] != folds[4] == folds[5]), bool(folds[0] != folds[1])
    (True, True)
    """
    _, group, sizes = np.unique(groups, return_inverse=True, return_counts=True)
    n_classes = y.max() + 1
    cells, filled = np.unique(group * n_classes + y, return_counts=True)
    cells = cells[np.argsort(filled, kind="stable")]
    commonest = np.empty(len(sizes), np.int64)
    commonest[cells // n_classes] = cells % n_classes  # the fullest cell is written last
    order = np.lexsort((rng.random(len(sizes)), -sizes, rng.permutation(n_classes)[commonest]))
    folds = np.empty(len(sizes), np.int64)
    folds[order] = np.arange(len(sizes)) % count
    return folds[group]


def sample_rows(y: Ints, count: int, rng: np.random.Generator) -> Ints:
    """About `count` places, in order, in proportion to the classes but sparing small ones."""
    if len(y) <= count:
        return np.arange(len(y))
    sizes = np.bincount(y)
    least = max(1, count // (4 * len(sizes)))
    quota = np.maximum(sizes * count // len(y), least)
    return np.flatnonzero(_places_in_class(y, rng) < quota[y])


def _places_in_class(y: Ints, rng: np.random.Generator) -> Ints:
    order = np.lexsort((rng.random(len(y)), y))
    places = np.empty(len(y), np.int64)
    places[order] = np.arange(len(y)) - np.searchsorted(y[order], y[order])
    return places


def seeded(seed: int, *purpose: object) -> np.random.Generator:
    """A generator for one purpose, so that no result depends on the order in which work runs."""
    return np.random.default_rng([seed, *(crc32(str(part).encode()) for part in purpose)])
