"""The first two steps of a prediction: read new rows, and align them to a model's features."""

from collections.abc import Callable, Iterator, Sequence
from contextlib import AbstractContextManager, nullcontext
from dataclasses import dataclass, replace
from functools import partial

import numpy as np

from pincom.arrays import LARGEST_VALUE, Floats, Ints, column_means, dense
from pincom.datasets import limits
from pincom.datasets.features import FeatureFinder, Found, merit
from pincom.datasets.files import InputFiles
from pincom.datasets.id_maps import arrange, merge_rows, translate
from pincom.datasets.joins import MAPPED_ID
from pincom.datasets.matrix import (
    Axis,
    Matrix,
    Source,
    Values,
    block_height,
    check_distinct_ids,
    check_finite,
    check_ids,
    check_not_empty,
)
from pincom.datasets.metadata import grouping_kind
from pincom.datasets.reading import open_matrix
from pincom.datasets.samples import Samples
from pincom.errors import InputError
from pincom.model.align import Alignment, enough_features, list_some, repeated, too_few_features
from pincom.schemas.options import ReadOptions

_MOST_NOTES = 10
# Of several columns that may name a row's study, the first of these.
_STUDY_WORDS = ("study", "dataset", "cohort", "lab", "site", "batch", "group")


@dataclass(frozen=True)
class QueryBlock:
    """Some rows, as the model's features. `mapped_ids` is set where an id map translated them.

    The values are sparse if the file is, and has every feature. `groups` are the rows' values in
    a column that may name studies.
    """

    ids: Sequence[str]
    values: Values
    mapped_ids: list[str] | None = None
    share_read: float = 1.0
    groups: list[str] | None = None

    def take(self, rows: Ints) -> QueryBlock:
        places = rows.tolist()
        mapped, groups = (
            column and [column[at] for at in places] for column in (self.mapped_ids, self.groups)
        )
        return QueryBlock([self.ids[at] for at in places], self.values[rows], mapped, groups=groups)

    def split(self) -> Iterator[QueryBlock]:
        """In parts small enough to be made dense."""
        count, width = self.values.shape
        height = count if isinstance(self.values, np.ndarray) else block_height(width)
        if height >= count:
            yield self
            return
        for top in range(0, count, height):
            part = self.take(np.arange(top, min(top + height, count)))
            yield replace(part, share_read=self.share_read)


@dataclass(frozen=True)
class Query:
    """Rows to classify. `blocks` may be called more than once, and `notes` is whole only after.

    Inside `naming_errors`, a refusal starts with the name of the file. `too_few_features` is the
    refusal to raise unless the rows are adapted, which takes fewer features.
    """

    blocks: Callable[[], Iterator[QueryBlock]]
    notes: Callable[[], list[str]] = list
    naming_errors: Callable[[], AbstractContextManager[None]] = nullcontext
    too_few_features: InputError | None = None

    def whole(self) -> QueryBlock:
        """All rows as one dense block."""
        blocks, held = [], 0
        for block in self.blocks():
            limits.check_held(held := held + len(block.ids) * block.values.shape[1])
            blocks.append(block)
        return QueryBlock(
            [name for block in blocks for name in block.ids],
            np.concatenate([dense(block.values) for block in blocks]),
            [name for block in blocks for name in block.mapped_ids or ()] or None,
        )


def array_query(values: Values, groups: list[str] | None = None, ids: Sequence[str] = ()) -> Query:
    """Rows that are in the model's feature order already. Without ids, they count from 1."""
    block = QueryBlock(ids or list(map(str, range(1, values.shape[0] + 1))), values, groups=groups)
    return Query(lambda: iter([block]))


def samples_query(finder: FeatureFinder, samples: Samples) -> Query:
    """Samples whose values are named, or listed in the model's order."""
    features, groups, ids = finder.scorer.features, samples.groups, samples.ids
    if len(groups) == 1 and groups[0].layout in (len(features), features):
        values, notes, refusal = groups[0].values.astype(float, copy=False), list[str](), None
    else:
        values, notes, refusal = _arranged(finder, samples)
    check_distinct_ids(repeated(ids))
    if (np.abs(values) > LARGEST_VALUE).any():
        check_finite(Matrix(values, Axis(ids), Axis(list(features))))
    block = QueryBlock(ids, values, groups=samples.batches)
    return Query(lambda: iter([block]), notes.copy, too_few_features=refusal)


def _arranged(
    finder: FeatureFinder, samples: Samples
) -> tuple[Floats, list[str], InputError | None]:
    """The samples as the model's features, notes on their names, and whether too few matched."""
    features = finder.scorer.features
    values = np.empty((len(samples.ids), len(features)))
    covered = np.zeros(len(features), dtype=bool)
    notes: dict[str, None] = {}
    names: tuple[str, ...] = ()
    for group in samples.groups:
        if group.layout == len(features):
            values[group.rows], covered[:] = group.values, True
        elif isinstance(group.layout, int):
            raise InputError(
                f"Sample {list_some([samples.ids[group.rows[0]]])} has {group.layout:,} values, "
                f"but the model has {len(features):,} features ({list_some(features, 3)}). Send "
                "one value for each, in that order and with null for a missing one, or send them "
                "by name.",
                "wrong_width",
            )
        else:
            names, alignment = names or group.layout, finder.for_names(group.layout)
            values[group.rows] = alignment.arrange(group.values[:, alignment.takes])
            covered[alignment.places] = True
            if len(notes) < _MOST_NOTES:
                notes.update(dict.fromkeys(alignment.notes))
    enough = enough_features(covered, finder.scorer.blocks)
    return values, list(notes), None if enough else too_few_features(covered, names, features)


def open_query(finder: FeatureFinder, files: InputFiles, options: ReadOptions) -> Source:
    """Open a file that is meant for this model."""
    with files.reading(files.table):
        return open_matrix(files.table, finder.request(options))


def file_query(
    finder: FeatureFinder, source: Source, files: InputFiles, options: ReadOptions
) -> Query:
    """Translate ids, settle the orientation and match the features.

    The matrix is read whole only if it must be turned, or its rows translated or merged.
    """
    notes: list[str] = []
    if files.id_map is not None or options.id_map_column is not None:
        source = _translated(source, files, options, notes)
    with files.reading(files.table):
        source, found, transposed, row_names = _oriented(finder, source, options.transpose)
        if transposed and options.transpose is None:
            notes.append("The model's features are the file's rows, so the matrix was transposed.")
        alignment = finder.alignment(found, options.collapse)
        refusal = None
        if not finder.suffices(found):
            features = finder.scorer.features
            refusal = too_few_features(alignment.covered(), found.names, features, row_names)
        if options.collapse and (alignment.collapse is None or _rows_mapped(source)):
            matrix = source.read()
            names = matrix.rows.annotations.get(MAPPED_ID, matrix.rows.ids)
            source = source.holding(merge_rows(matrix, names, options.collapse))
        if alignment.collapse == "max-mean":
            source = source.holding(matrix := source.read())
            alignment = alignment.keeping_highest(column_means(matrix.values))
            notes.append(
                "Of each gene's probes, the one with the highest mean in this batch was kept, so "
                "results depend on the batch. With --collapse mean they do not."
            )
    return Query(
        partial(_aligned_blocks, source, alignment),
        lambda: [*source.notes, *notes, *alignment.notes],
        partial(files.reading, files.table),
        refusal,
    )


def _aligned_blocks(source: Source, alignment: Alignment) -> Iterator[QueryBlock]:
    """The rows in order. Repeated ids are refused, at the latest after the last block."""
    # Eight bytes a row, where a set of the ids would take a hundred.
    hashes: list[Ints] = []
    before, unused = 0, _unused_batch_columns(source, alignment)
    for block in (
        source.blocks() if alignment.covered().all() else _small_blocks(source, alignment.width)
    ):
        ids = block.rows.ids
        check_ids(ids, before)
        before += len(ids)
        hashes.append(np.fromiter(map(hash, ids), dtype=np.int64, count=len(ids)))
        mapped_ids = block.rows.annotations.get(MAPPED_ID)
        values, groups = arrange(block.values, alignment), _groups(block, unused)
        yield QueryBlock(ids, values, mapped_ids, block.share_read, groups)
    check_not_empty(source, len(hashes))
    if len(hashes) > 1:
        every = np.concatenate(hashes)
        hashes.clear()
        every.sort()
        if suspects := set(every[1:][every[1:] == every[:-1]].tolist()):
            again = (name for block in source.blocks() for name in block.rows.ids)
            check_distinct_ids(repeated([name for name in again if hash(name) in suspects]))


def _names_batch(name: str) -> bool:
    return name.casefold() == "group" or grouping_kind(name) == "batch"


def _unused_batch_columns(source: Source, alignment: Alignment) -> dict[str, int]:
    """Batches that are numbered are read as columns of values."""
    names = source.columns.ids
    # Pattern matching on every gene's name would take longer than scoring a small file.
    return {
        name: at
        for at, name in enumerate(names)
        if name.casefold().startswith(_STUDY_WORDS)
        and _names_batch(name)
        and at not in alignment.takes
    }


def _groups(block: Matrix, numbered: dict[str, int]) -> list[str] | None:
    def rank(name: str) -> tuple[list[bool], str]:
        return [word not in name.casefold() for word in _STUDY_WORDS], name

    annotations = block.rows.annotations
    if not (names := [*filter(_names_batch, annotations), *numbered]):
        return None
    if (name := min(names, key=rank)) in annotations:
        return [cell.strip() for cell in annotations[name]]
    return [f"{number:g}" for number in dense(block.values[:, [numbered[name]]]).ravel()]


def _small_blocks(source: Source, width: int) -> Iterator[Matrix]:
    """Absent features make a sparse block dense, and it may be far too tall for that."""
    before = 0.0
    for block in source.blocks():
        count = len(block.rows)
        height = count if isinstance(block.values, np.ndarray) else block_height(width)
        for top in range(0, count, height or 1):
            end = min(top + height, count)
            share = before + (block.share_read - before) * end / count
            yield Matrix(block.values[top:end], block.rows.between(top, end), block.columns, share)
        before = block.share_read


def _rows_mapped(source: Source) -> bool:
    return source.whole is not None and MAPPED_ID in source.whole.rows.annotations


def _translated(
    source: Source, files: InputFiles, options: ReadOptions, notes: list[str]
) -> Source:
    try:
        translation = translate({"columns": source.columns}, files, options)
    except InputError:
        # The rows may be meant. If they are not either, the refusal names both sides.
        with files.reading(files.table):
            matrix = source.read()
        translation = translate({"rows": matrix.rows, "columns": matrix.columns}, files, options)
        assert translation is not None
        notes.append(translation.note)
        return source.holding(translation.applied_to(matrix))
    assert translation is not None
    notes.append(translation.note)
    columns = source.columns.annotated({MAPPED_ID: translation.ids})
    whole = source.whole and replace(source.whole, columns=columns)
    return replace(source, columns=columns, whole=whole)


def _oriented(
    features: FeatureFinder, source: Source, transpose: bool | None
) -> tuple[Source, Found, bool, Sequence[str]]:
    """With the features in columns; whether it was turned; its rows' ids if they fit as well."""
    across = None if transpose else features.find(source.columns)
    if across is not None and features.suffices(across):
        return source, across, False, ()
    matrix = source.read()
    check_not_empty(source, len(matrix.rows))
    down = features.find(matrix.rows)
    if across is not None and merit(across) >= merit(down):
        return source, across, False, down.names if across.match.found == down.match.found else ()
    if transpose is False and features.suffices(down):
        raise _wrong_orientation("rows", "--no-transpose")
    if (
        transpose
        and not features.suffices(down)
        and features.suffices(features.find(source.columns))
    ):
        raise _wrong_orientation("columns", "--transpose")
    return source.holding(matrix.transposed()), down, True, ()


def _wrong_orientation(side: str, flag: str) -> InputError:
    return InputError(
        f"The orientation is wrong: the model's features are the file's {side}. Leave out {flag}.",
        "wrong_orientation",
    )
