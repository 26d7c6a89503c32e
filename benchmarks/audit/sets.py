"""The real data sets, and how each is split."""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from pincom import PINComClassifier
from pincom.arrays import Floats, Ints
from pincom.fit.learners.task import assign_folds, sample_rows

SEEDS = 3
_TALL_SAMPLE = 4000

HALVED = {
    "nci60": "nci60_reactome21.csv.gz",
    "nci60_367": "nci60_reactome21_367.csv.gz",
    "eisen": "eisen_cho9.csv.gz",
    "eisen_funcat6": "eisen_funcat6.csv.gz",
    "brown": "brown_selected.csv",
    "pbmc": "pbmc68k_reduced.csv.gz",
    "ross": "nci60_ross_samples.csv.gz",
    "letter": "letter.csv.gz",
    "shuttle": "shuttle.csv.gz",
    # These two played no part in choosing the method.
    "satellite": "satellite.csv.gz",
    "nakayama": "nakayama_sarcoma.csv.gz",
}
# Their standard test sets come from other speakers, laboratories or platforms.
SHIFTED = {
    "vowel": "vowel_{}.csv",
    "khan": "khan_{}.csv.gz",
    "golub": "golub_{}.csv.gz",
    "tcga": "tcga_breast_{}.csv",
}


@dataclass(frozen=True)
class Table:
    values: Floats
    ids: NDArray[Any]
    labels: NDArray[Any]  # "" where unlabelled
    groups: NDArray[Any] | None
    features: list[str]

    def take(self, rows: Ints | NDArray[np.bool_]) -> Table:
        groups = None if self.groups is None else self.groups[rows]
        return Table(self.values[rows], self.ids[rows], self.labels[rows], groups, self.features)

    def fit(self, **parameters: Any) -> PINComClassifier:
        model = PINComClassifier(n_jobs=1, **parameters)
        return model.fit(self.values, self.labels, self.groups, feature_names=self.features)

    @property
    def labelled(self) -> Table:
        return self.take(self.labels != "")

    def without_groups(self) -> Table:
        return replace(self, groups=None)


@dataclass(frozen=True)
class Split:
    seed: int
    train: Table
    test: Table


def read(path: Path) -> Table:
    text = dict.fromkeys(("id", "label", "group"), str)
    frame = pd.read_csv(path, converters=text).fillna(dict.fromkeys(text, ""))
    ids, labels = (frame.pop(name).to_numpy(object) for name in ("id", "label"))
    groups = frame.pop("group").to_numpy(object) if "group" in frame else None
    return Table(np.ascontiguousarray(frame, float), ids, labels, groups, list(frame.columns))


def splits(data: Path, name: str) -> Iterator[Split]:
    """The standard split with each seed; else stratified halves, both ways, for each seed.

    Unlabelled rows go with the training half, as they would in a user's table.
    """
    if name in SHIFTED:
        train, test = (read(data / SHIFTED[name].format(part)) for part in ("train", "test"))
        yield from (Split(seed, train, test) for seed in range(SEEDS))
        return
    table = read(data / HALVED[name])
    labelled, unlabelled = np.flatnonzero(table.labels != ""), np.flatnonzero(table.labels == "")
    codes = np.unique(table.labels[labelled], return_inverse=True)[1]
    for seed in range(SEEDS):
        rng = np.random.default_rng(seed)
        sample = sample_rows(codes, _TALL_SAMPLE, rng)
        half = assign_folds(codes[sample], np.arange(len(sample)), 2, rng)
        for side in (0, 1):
            train = np.append(labelled[sample[half != side]], unlabelled)
            yield Split(seed, table.take(train), table.take(labelled[sample[half == side]]))
