"""Everything that the folds of one training share."""

from dataclasses import dataclass
from zlib import crc32

import numpy as np

from pincom.arrays import Ints
from pincom.ensemble.rows import TrainingRows
from pincom.learners.recipe import Recipe


@dataclass(frozen=True)
class Study:
    """`y`, `groups` and `copies` run along `labelled`, which holds places in `rows`."""

    rows: TrainingRows
    labelled: Ints
    y: Ints
    groups: Ints
    copies: Ints  # how many near-identical rows each one stands among
    n_classes: int
    unlabelled: Ints
    background: Ints  # those of the unlabelled rows that are trained as one more class
    blocks: dict[str, Ints]
    members: dict[str, Recipe]
    seed: int
    notes: tuple[str, ...]  # what was noticed about the rows

    def columns(self, block: str | None) -> Ints:
        return np.arange(self.rows.width, dtype=np.int64) if block is None else self.blocks[block]

    def rng(self, *purpose: object) -> np.random.Generator:
        return seeded(self.seed, *purpose)


def seeded(seed: int, *purpose: object) -> np.random.Generator:
    """A generator for one purpose, so that no result depends on the order in which work runs."""
    return np.random.default_rng([seed, *(crc32(str(part).encode()) for part in purpose)])
