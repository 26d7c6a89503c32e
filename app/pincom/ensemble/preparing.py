"""From a matrix and its labels to a study: normalisation, related rows and members."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from pincom.arrays import Bools, Ints, evenly
from pincom.ensemble.labels import NO_VALUES, UNLABELLED
from pincom.ensemble.members import choose_members, find_blocks, fit_for_classes
from pincom.ensemble.normalisation import choose_normaliser
from pincom.ensemble.relatives import Relatives, find_relatives
from pincom.ensemble.rows import TrainingRows, chunks, dense_rows
from pincom.ensemble.study import Study, seeded
from pincom.schemas.method import MethodOptions

_SAMPLED_VALUES = 4_000_000
_LEAST_BACKGROUND_ROWS = 20


def rows_with_values(matrix: Any) -> Bools:
    parts = chunks(np.arange(matrix.shape[0]), matrix.shape[1])
    if not isinstance(matrix, np.ndarray) and not np.isnan(matrix.data).any():
        return np.ones(matrix.shape[0], dtype=bool)
    return np.concatenate([~np.isnan(dense_rows(matrix, part)).all(axis=1) for part in parts])


def prepare(
    matrix: Any,
    labels: Ints,
    given_groups: Ints | None,
    features: Sequence[str],
    members: Sequence[Any] | None,
    options: MethodOptions,
    threads: int = 1,
) -> Study:
    """`labels` and `given_groups` are as `encode_labels` and `encode_groups` give them."""
    labelled, unlabelled = np.flatnonzero(labels >= 0), np.flatnonzero(labels == UNLABELLED)
    y, width = labels[labelled], matrix.shape[1]
    blocks = find_blocks(features)
    shape = (len(y), width)
    recipes = choose_members(members, options.preset, blocks, shape, options.select_features)
    n_classes, by_default = int(y.max()) + 1, members is None and options.preset == "default"
    recipes, notes = fit_for_classes(recipes, n_classes, by_default)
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
    return Study(
        rows=rows,
        labelled=labelled,
        y=y,
        groups=relatives.groups,
        copies=relatives.copies,
        n_classes=n_classes,
        unlabelled=unlabelled,
        background=seeded(options.seed, "background").permutation(unlabelled)[:count],
        blocks=blocks,
        members=recipes,
        seed=options.seed,
        notes=(*notes, *_relatives_notes(relatives, given is not None)),
    )


def _relatives_notes(relatives: Relatives, given: bool) -> list[str]:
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
