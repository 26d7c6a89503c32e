"""From a user's files to a labelled matrix with the things to classify in its rows."""

from dataclasses import dataclass, field
from itertools import compress
from typing import TYPE_CHECKING

import numpy as np

from pincom.datasets.cells import MISSING_WORDS
from pincom.datasets.files import InputFiles
from pincom.datasets.groups import choose_groups
from pincom.datasets.id_maps import DISAGREEMENT, merge_columns, merge_rows, one_gene, translate
from pincom.datasets.joins import MAPPED_ID, allowed_sides, one_side
from pincom.datasets.label_files import attach, read_label_file
from pincom.datasets.labels import choose_label_column, class_names, no_label_column
from pincom.datasets.matrix import (
    Axis,
    Matrix,
    Side,
    Source,
    Values,
    by_rows,
    check_ids,
    check_not_empty,
)
from pincom.datasets.metadata import as_annotations, find_metadata
from pincom.datasets.reading import open_matrix
from pincom.datasets.roles import Request, counts_rows, find_name, name_columns
from pincom.datasets.sheets import Sheet
from pincom.errors import InputError
from pincom.model.align import duplicate_features, list_some, made_unique, repeated
from pincom.model.spellings import tcga_patient
from pincom.schemas.options import Collapse, FeatureRecipe, LabelOptions

if TYPE_CHECKING:
    from pincom.model.pairs.scorer import PairScorer
    from pincom.model.scorer import Scorer

_DISTINCT_NAMES = 0.8


@dataclass(frozen=True)
class Dataset:
    """Rows to learn from or to test on.

    Attributes
    ----------
    values : ndarray or CSR matrix of shape (n_rows, n_features)
        NaN is missing.
    labels : list of str
        Empty for an unlabelled row.
    groups : list of str or None
        Empty for a row that is a group of its own.
    transposed : bool
        Whether these rows were the file's columns.
    metadata : list of str
        The columns of numbers that describe the rows, and were left out of the features.
    """

    values: Values
    ids: list[str]
    features: list[str]
    labels: list[str]
    groups: list[str] | None = None
    notes: list[str] = field(default_factory=list)
    recipe: FeatureRecipe = field(default_factory=FeatureRecipe)
    transposed: bool = False
    label_column: str = "label"
    metadata: list[str] = field(default_factory=list)


def read_labelled(files: InputFiles, options: LabelOptions) -> Dataset:
    """Read a matrix with its labels, translating and merging ids as the options ask."""
    source = open_table(files, options, unscaled=True)
    with files.reading(files.table):
        matrix = source.read()
    return label_matrix(source, matrix, files, options)


def open_table(files: InputFiles, options: LabelOptions, unscaled: bool = False) -> Source:
    """Open the matrix. `id_column` may name a column that only the sample sheet has."""
    try:
        with files.reading(files.table):
            return open_matrix(files.table, Request.of(options, unscaled=unscaled))
    except InputError as error:
        if error.code != "no_such_column" or files.labels is None or options.id_column is None:
            raise
        with files.reading(files.labels):
            sheet = read_label_file(files, files.labels, {}, None)
        if not (isinstance(sheet, Sheet) and find_name(sheet.columns, options.id_column)):
            raise
    return open_table(files, options.model_copy(update={"id_column": None}), unscaled)


def label_matrix(
    source: Source,
    matrix: Matrix,
    files: InputFiles,
    options: LabelOptions,
    model: Scorer | PairScorer | None = None,
    many_classes: bool = False,
) -> Dataset:
    """Label a matrix that was read from `source`, to train on or to test `model` on.

    With `many_classes` the labels are lists, which stay as written, and every row is learnt from.
    """
    with files.reading(files.table):
        check_not_empty(source, len(matrix.rows))
    notes = list(source.notes)
    translation = translate(allowed_sides(matrix.rows, matrix.columns, None), files, options)
    if translation is not None:
        matrix = translation.applied_to(matrix)
        notes.append(translation.note)
    matrix, side, label_column = _find_labels(source, matrix, files, options, notes)
    if side == "columns":
        matrix = matrix.transposed()
        notes.append("The matrix was transposed: the file's columns are the things to classify.")
    classes = () if model is None else model.classes
    labels, said = matrix.rows.annotations[label_column], list[str]()
    if not many_classes:
        labels, said = class_names(labels, options.keep_labels, classes)
    matrix = matrix.with_side("rows", matrix.rows.annotated({label_column: labels}))
    with files.reading(files.table):
        metadata: list[str] = []
        if model is None:  # a model takes the features that it knows, whatever they are
            matrix, metadata = _set_metadata_aside(matrix, options.keep_columns, notes)
        features_mapped = translation is not None and translation.side != side
        matrix, recipe = _collapse_features(matrix, features_mapped, options.collapse, notes)
        rows_mapped = translation is not None and not features_mapped
        if options.collapse and (rows_mapped or recipe.collapse is None):
            matrix = _collapse_rows(matrix, label_column, options.collapse, notes)
        check_ids(matrix.rows.ids)
        others = _patients(matrix.rows.ids) | matrix.rows.annotations
        labels = others.pop(label_column)
        learnt = ["row"] * len(labels) if many_classes else labels
        if model is None:
            _check_values(matrix.values, learnt)
        groups = choose_groups(others, learnt, options, notes, training=model is None)
    return Dataset(
        values=by_rows(matrix.values),
        ids=matrix.rows.ids,
        features=matrix.columns.ids,
        labels=labels,
        groups=groups,
        notes=notes + said,
        recipe=recipe.model_copy(update={"layer": None if source.layer == "X" else source.layer}),
        transposed=side == "columns",
        label_column=label_column,
        metadata=metadata,
    )


def _check_values(values: Values, labels: list[str]) -> None:
    """Training leaves out rows without values, and would then miss their labels."""
    labelled = compress(values, labels) if isinstance(values, np.ndarray) and any(labels) else None
    if labelled and all(np.isnan(row).all() for row in labelled):
        raise InputError(
            "All values of the labelled rows are missing. Export the table with its numbers.",
            "empty_table",
        )


def _find_labels(
    source: Source, matrix: Matrix, files: InputFiles, options: LabelOptions, notes: list[str]
) -> tuple[Matrix, Side, str]:
    """The matrix with its labels as an annotation, the side they are on, and their name."""
    sides = allowed_sides(matrix.rows, matrix.columns, options.transpose)
    if files.labels is None:
        wanted = options.label_column or source.label_column or "label"
        found = {
            side: name
            for side, axis in sides.items()
            if (name := find_name(axis.annotations, wanted))
        }
        with files.reading(files.table):
            if not found and options.transpose and find_name(matrix.rows.annotations, wanted):
                raise InputError(
                    f"The labels in {wanted!r} describe the file's rows. Leave out --transpose.",
                    "wrong_orientation",
                )
            if not found:
                every = {
                    n: cells for axis in sides.values() for n, cells in axis.annotations.items()
                }
                raise no_label_column(every, wanted)
            side = one_side(list(found), f"{wanted!r} describes")
        return matrix, side, found[side]
    with files.reading(files.labels):
        content = read_label_file(files, files.labels, sides, options.aspect)
        attached = attach(content, sides, options)
        label_column, choice = choose_label_column(attached.annotations, options.label_column)
    notes += attached.notes + choice
    axis = matrix.side(attached.side).annotated(attached.annotations)
    if attached.genes is not None and MAPPED_ID not in axis.annotations:
        axis = axis.annotated({MAPPED_ID: list(map(one_gene, attached.genes))})
    return matrix.with_side(attached.side, axis), attached.side, label_column


def _set_metadata_aside(
    matrix: Matrix, keep: list[str], notes: list[str]
) -> tuple[Matrix, list[str]]:
    kept = [find_name(matrix.columns.ids, name) for name in keep]
    if None in kept:
        raise InputError(
            f"There is no column of numbers {keep[kept.index(None)]!r} in the matrix to keep as a "
            "feature. Correct --keep-columns, or add it to the matrix as numbers.",
            "no_such_column",
        )
    found = find_metadata(matrix)
    if aside := [name for name in found if name not in kept]:
        notes.append(
            f"{len(aside):,} column(s) describe the samples, and are not used as features: "
            f"{list_some(aside, 30)}. To use one, name it in --keep-columns."
        )
    if len(aside) == len(matrix.columns):
        raise InputError(f"No feature is left. {notes[-1]}", "empty_table")
    return as_annotations(matrix, found, set(found) - set(aside)), aside


def _collapse_features(
    matrix: Matrix, mapped: bool, how: Collapse | None, notes: list[str]
) -> tuple[Matrix, FeatureRecipe]:
    names = matrix.columns.annotations[MAPPED_ID] if mapped else matrix.columns.ids
    if not any(names):
        raise InputError("No feature has a name. Check the id map.", "empty_table")
    twice = repeated(list(filter(None, names)))
    if twice and how is None:
        raise duplicate_features(twice)
    if not mapped and "" in names:
        notes.append(f"{names.count(''):,} feature(s) have no name, and were left out.")
    elif not mapped and not twice:
        return matrix, FeatureRecipe(probes=_other_names(matrix.columns))
    merged, probes = merge_columns(matrix, names, how)
    if twice:
        notes.append(f"{len(names):,} features became {len(merged.columns):,}, merged by {how}.")
    others = probes if mapped else _other_names(merged.columns)
    return merged, FeatureRecipe(collapse=how if twice else None, probes=others)


def _other_names(features: Axis) -> dict[str, str]:
    """The feature that each symbol or second id stands for, so that new data may use either."""
    others: dict[str, str] = {}
    taken = set(features.ids)
    for column in name_columns(features.annotations):
        cells = [
            "" if " " in name or name.lower() in MISSING_WORDS else name
            for name in map(one_gene, features.annotations[column])
        ]
        names = list(filter(None, cells))
        # Among probes a symbol repeats as a rule, and then it stands for none of them.
        if len(set(names)) < _DISTINCT_NAMES * len(names) or counts_rows(cells):
            continue
        for name, feature in zip(made_unique(cells), features.ids, strict=True):
            if name and name not in taken:
                others.setdefault(name, feature)
    return others


def _patients(ids: list[str]) -> dict[str, list[str]]:
    """TCGA's barcodes tell which samples are one patient's, which the folds must not split."""
    patients = list(map(tcga_patient, ids)) if ids and tcga_patient(ids[0]) else []
    return {"patient": patients} if repeated(list(filter(None, patients))) else {}


def _collapse_rows(matrix: Matrix, label_column: str, how: Collapse, notes: list[str]) -> Matrix:
    names = matrix.rows.annotations.get(MAPPED_ID, matrix.rows.ids)
    if names is matrix.rows.ids and not repeated(names):
        return matrix
    merged = merge_rows(matrix, names, how)
    before, after = matrix.rows.annotations[label_column], merged.rows.annotations[label_column]
    written = set(before)
    pairs = zip(merged.rows.ids, after, strict=True)
    if mixed := [name for name, label in pairs if DISAGREEMENT in label and label not in written]:
        raise InputError(
            f"The rows to be merged into {list_some(mixed)} have different labels. Give them one "
            "label, or leave out --collapse.",
            "ambiguous_labels",
        )
    notes.append(f"{len(names):,} rows became {len(merged.rows):,}, merged by {how}.")
    return merged
