"""From a matrix and its labels to all that the folds of one training share."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Any, Self

import numpy as np
from numpy.typing import NDArray
from sklearn.utils.validation import check_array

from pincom.arrays import Bools, Ints, chunks, dense_rows, evenly
from pincom.errors import InputError
from pincom.fit.labels import NO_VALUES, UNLABELLED, encode_groups, encode_labels
from pincom.fit.learners.catalogue import Recipe
from pincom.fit.learners.task import seeded
from pincom.fit.members import choose_members, find_blocks, suit_to_classes
from pincom.fit.relatives import Relatives, find_relatives
from pincom.fit.training_rows import TrainingRows, choose_normaliser
from pincom.schemas.method import MethodOptions

MATRIX_CHECKS: dict[str, Any] = {
    "accept_sparse": "csr",
    "dtype": (np.float64, np.float32),
    "ensure_all_finite": "allow-nan",
}
_SAMPLED_VALUES = 4_000_000
_LEAST_BACKGROUND_ROWS = 20


@dataclass(frozen=True)
class TrainingSet:
    """`y`, `groups` and `copies` run along `labelled`, which holds places in `rows`."""

    rows: TrainingRows
    labelled: Ints
    y: Ints
    groups: Ints
    copies: Ints  # how many near-identical rows each one stands among
    classes: NDArray[Any]  # as they were given, sorted
    features: tuple[str, ...]
    unlabelled: Ints
    background: Ints  # those of the unlabelled rows that are trained as one more class
    blocks: dict[str, Ints]
    members: dict[str, Recipe]
    seed: int
    notes: tuple[str, ...]  # what was noticed about the rows

    @property
    def n_classes(self) -> int:
        return len(self.classes)

    @property
    def class_names(self) -> tuple[str, ...]:
        return tuple(map(str, self.classes))

    def columns(self, block: str | None) -> Ints:
        return np.arange(self.rows.width, dtype=np.int64) if block is None else self.blocks[block]

    def rng(self, *purpose: object) -> np.random.Generator:
        return seeded(self.seed, *purpose)

    def without(self, held: Ints, label: str) -> Self:
        """The same less some labelled rows, with random numbers of its own."""
        kept, rng = np.setdiff1d(np.arange(len(self.y)), held), self.rng(label, "narrowed")
        labelled, y = self.labelled[kept], self.y[kept]
        groups: Ints = np.unique(self.groups[kept], return_inverse=True)[1]
        if not groups.any():  # one cohort is left, so it is split as a table without groups is
            groups = find_relatives(self.rows, labelled, y, None, rng).groups
        return replace(
            self,
            labelled=labelled,
            y=y,
            groups=groups if groups.any() else np.arange(len(y)),
            copies=self.copies[kept],
            seed=int(rng.integers(2**32)),
        )


def prepare(
    X: Any,
    given_labels: Any,
    groups: Any,
    features: Sequence[str] | None,
    options: MethodOptions,
    members: Sequence[Any] | None = None,
    threads: int = 1,
) -> TrainingSet:
    """Check the data as `PINComClassifier.fit` takes it, and settle what all folds share.

    `members` replaces those of `options`, and may hold a user's own estimators.
    """
    matrix, members = (
        check_array(X, **MATRIX_CHECKS),
        options.members if members is None else members,
    )
    features = feature_names(column_names(X) if features is None else features, matrix.shape[1])
    classes, labels = encode_labels(given_labels, _rows_with_values(matrix))
    given_groups = encode_groups(groups, len(labels))
    labelled, unlabelled = np.flatnonzero(labels >= 0), np.flatnonzero(labels == UNLABELLED)
    y, width = labels[labelled], matrix.shape[1]
    blocks = find_blocks(features)
    shape = (len(y), width)
    recipes = choose_members(members, options.preset, blocks, shape, options.select_features)
    by_default = members is None and options.preset == "default"
    recipes, notes = suit_to_classes(recipes, len(classes), by_default)
    sample = dense_rows(matrix, evenly(labelled, max(100, _SAMPLED_VALUES // width)))
    normalisers = [
        choose_normaliser(options.normalise, sample, columns)
        for columns in blocks.values() or [np.arange(width, dtype=np.int64)]
    ]
    rows = TrainingRows(matrix, tuple(one for one in normalisers if one.method != "none"), threads)
    if empty := int((labels == NO_VALUES).sum()):
        notes.append(f"{empty} rows have no values, and were left out.")
    given = None if given_groups is None else given_groups[labelled]
    if given is not None and len(np.unique(given)) == 1:
        given = None
        notes.append("All rows are in one group, so the precision holds within it only.")
    relatives = find_relatives(rows, labelled, y, given, seeded(options.seed, "relatives"), threads)
    if options.unlabelled == "ignore":
        unlabelled = unlabelled[:0]
    # At most half, so that the others can show how often unlabelled rows are called.
    wanted = options.unlabelled == "background" and len(unlabelled) >= _LEAST_BACKGROUND_ROWS
    count = min(len(unlabelled) // 2, len(y)) if wanted else 0
    return TrainingSet(
        rows=rows,
        labelled=labelled,
        y=y,
        groups=relatives.groups,
        copies=relatives.copies,
        classes=classes,
        features=features,
        unlabelled=unlabelled,
        background=seeded(options.seed, "background").permutation(unlabelled)[:count],
        blocks=blocks,
        members=recipes,
        seed=options.seed,
        notes=(*notes, *relatives_notes(relatives, given is not None)),
    )


def column_names(X: Any) -> list[str] | None:
    """Of a DataFrame. Numbers such as Entrez ids are names too, but for pandas' own 0, 1, 2..."""
    columns = list(getattr(X, "columns", ()))
    return None if columns == list(range(len(columns))) else list(map(str, columns))


def unnamed_features(width: int) -> tuple[str, ...]:
    return tuple(f"x{j}" for j in range(width))


def feature_names(names: Sequence[str] | None, width: int) -> tuple[str, ...]:
    features = unnamed_features(width) if names is None else tuple(map(str, names))
    if len(set(features)) != width or len(features) != width:
        raise InputError(
            f"{width} columns need as many different names, and have {len(set(features))}. "
            "Name each feature once.",
            "duplicate_features",
        )
    return features


def _rows_with_values(matrix: Any) -> Bools:
    parts = chunks(np.arange(matrix.shape[0]), matrix.shape[1])
    if not isinstance(matrix, np.ndarray) and not np.isnan(matrix.data).any():
        return np.ones(matrix.shape[0], dtype=bool)
    return np.concatenate([~np.isnan(dense_rows(matrix, part)).all(axis=1) for part in parts])


def relatives_notes(relatives: Relatives, given: bool) -> list[str]:
    notes, count = [], int(relatives.groups.max()) + 1
    if given:
        notes.append(f"The {count:,} groups were kept whole in every split.")
    if relatives.duplicate_rows:
        notes.append(
            f"{relatives.duplicate_rows:,} rows are duplicates or near-duplicates. Each set was "
            "kept together in every split, and counts once as evidence."
        )
    if relatives.clustered_rows:
        notes.append(
            f"{relatives.clustered_rows:,} rows come in tight clusters, as replicates do, and each "
            "cluster was kept together in every split. If rows share a patient, speaker or batch, "
            "give a group column: clusters catch only part of that."
        )
    return notes
