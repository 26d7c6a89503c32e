"""Say what was understood of a matrix and its labels, without training."""

from collections import Counter
from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np

from pincom.arrays import Floats, dense
from pincom.datasets.files import InputFiles
from pincom.datasets.gene_sets import GeneSets, holds_gene_sets
from pincom.datasets.joins import allowed_sides
from pincom.datasets.label_files import LabelFile, attach, is_cls, read_label_file
from pincom.datasets.labelled import Dataset, label_matrix, open_table
from pincom.datasets.labels import label_candidates
from pincom.datasets.matrix import Matrix, Side, Source, stored_values
from pincom.datasets.memberships import keep_exclusive, wants_pairs, with_other_files
from pincom.datasets.metadata import as_annotations
from pincom.datasets.sheets import Sheet
from pincom.errors import InputError
from pincom.model.align import repeated
from pincom.schemas.inspection import GeneSetSummary, Inspection, LabelCandidate, Labelling
from pincom.schemas.options import LabelOptions

_PREVIEW = 6


def inspect_files(files: InputFiles, options: LabelOptions) -> Inspection:
    """Describe `files.table`, which may also be a CLS or gene sets.

    A matrix that cannot be read is refused. Trouble with its labels is only reported, in
    `label_problem`, so that the caller can offer the candidates.
    """
    with files.reading(files.table):
        if is_cls(files.table) or holds_gene_sets(files.table, files.name_of(files.table)):
            return _describe_labels(read_label_file(files, files.table, {}, options.aspect))
    source = open_table(files, options)
    inspection = _inspect(source, files, options)
    if inspection.labelling is not None and len(source.layers) > 1:
        # What can be trained on is described as training would read it.
        unscaled = open_table(files, options, unscaled=True)
        if unscaled.layer != source.layer:
            return _inspect(unscaled, files, options)
    return inspection


def _inspect(source: Source, files: InputFiles, options: LabelOptions) -> Inspection:
    with files.reading(files.table):
        matrix = source.read()
    found: dict[str, Any] = {}
    try:
        if files.labels is not None:
            found = _describe_label_file(matrix, files, options)
        dataset, labelling = _labelled(source, matrix, files, options)
    except InputError as error:
        found |= {"label_problem": str(error), "label_problem_code": error.code}
    else:
        found |= {"labelling": labelling, "notes": dataset.notes}
        if dataset.metadata and dataset.transposed:
            matrix = as_annotations(matrix.transposed(), dataset.metadata).transposed()
        elif dataset.metadata:
            matrix = as_annotations(matrix, dataset.metadata)
    return _describe_matrix(source, matrix).model_copy(update=found)


def _labelled(
    source: Source, matrix: Matrix, files: InputFiles, options: LabelOptions
) -> tuple[Dataset, Labelling]:
    if not wants_pairs(files, options):
        dataset = keep_exclusive(label_matrix(source, matrix, files, options), files, options)
        return dataset, _describe_dataset(dataset)
    found = with_other_files(source, matrix, files, options)
    sizes = zip(found.pairs.classes, found.pairs.memberships.column_sizes().tolist(), strict=True)
    of_pairs = {"classes": dict(Counter(dict(sizes)).most_common()), "many_classes": True}
    return found.table, _describe_dataset(found.table).model_copy(update=of_pairs)


def _describe_matrix(source: Source, matrix: Matrix) -> Inspection:
    values = matrix.values
    stored = stored_values(values)
    missing = int(np.count_nonzero(np.isnan(stored)))
    # The zeros of a sparse matrix are not stored.
    zero = 0.0 if stored.size < len(matrix.rows) * len(matrix.columns) else np.nan
    lowest, highest = (float(f.reduce(stored, axis=None, initial=zero)) for f in (np.fmin, np.fmax))
    corner = dense(values[:_PREVIEW, :_PREVIEW]).tolist()
    return Inspection(
        format=source.format,
        rows=len(matrix.rows),
        columns=len(matrix.columns),
        row_ids=matrix.rows.ids,
        column_ids=matrix.columns.ids,
        missing=missing,
        minimum=None if np.isnan(lowest) else lowest,
        maximum=None if np.isnan(highest) else highest,
        whole_numbers=not np.isnan(lowest) and all(map(_whole, (stored[:_PREVIEW], stored))),
        preview=[[None if np.isnan(value) else value for value in row] for row in corner],
        duplicate_row_ids=repeated(matrix.rows.ids),
        duplicate_column_ids=repeated(matrix.columns.ids),
        row_annotations=list(matrix.rows.annotations),
        column_annotations=list(matrix.columns.annotations),
        layer=source.layer,
        layers=list(source.layers),
        label_candidates=_candidates(matrix.rows.annotations, "rows")
        + _candidates(matrix.columns.annotations, "columns"),
        notes=source.notes,
    )


def _whole(values: Floats) -> bool:
    return not (values > np.floor(values)).any()


def _describe_label_file(
    matrix: Matrix, files: InputFiles, options: LabelOptions
) -> dict[str, Any]:
    assert files.labels is not None
    sides = allowed_sides(matrix.rows, matrix.columns, options.transpose)
    with files.reading(files.labels):
        content = read_label_file(files, files.labels, sides, options.aspect)
        if isinstance(content, GeneSets):
            return {"gene_sets": _describe_sets(content)}
        if isinstance(content, Sheet) and files.id_map is None and not options.id_map_column:
            attached = attach(content, sides, options)
            return {"label_candidates": _candidates(attached.annotations, attached.side)}
    return {}


def _candidates(annotations: Mapping[str, Sequence[str]], side: Side) -> list[LabelCandidate]:
    return [
        LabelCandidate(name=name, side=side, classes=dict(sizes))
        for name, sizes in label_candidates(annotations).items()
    ]


def _describe_labels(content: LabelFile) -> Inspection:
    if isinstance(content, GeneSets):
        return Inspection(format=content.format, gene_sets=_describe_sets(content))
    assert isinstance(content, list)
    classes = LabelCandidate(name="label", side="columns", classes=Counter(content))
    return Inspection(format="CLS", label_candidates=[classes])


def _describe_sets(sets: GeneSets) -> GeneSetSummary:
    return GeneSetSummary(
        sizes={name: len(genes) for name, genes in sets.members.items()},
        genes=len(frozenset().union(*sets.members.values())),
        annotations=sets.annotations or None,
    )


def _describe_dataset(dataset: Dataset) -> Labelling:
    return Labelling(
        transposed=dataset.transposed,
        label_column=dataset.label_column,
        rows=len(dataset.ids),
        features=len(dataset.features),
        classes=dict(Counter(filter(None, dataset.labels)).most_common()),
        unlabelled=dataset.labels.count(""),
        groups=None if dataset.groups is None else len(set(dataset.groups) - {""}),
    )
