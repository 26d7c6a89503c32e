"""Turn an opened matrix into blocks of a model's features, with the things to classify in rows."""

from collections.abc import Iterator
from dataclasses import dataclass, replace

import numpy as np

from pincom.arrays import Ints, column_means
from pincom.datasets.files import InputFiles
from pincom.datasets.id_maps import arrange, merge_rows, translate
from pincom.datasets.joins import MAPPED_ID
from pincom.datasets.matrix import (
    Matrix,
    Source,
    Values,
    block_height,
    check_distinct_ids,
    check_ids,
    check_not_empty,
)
from pincom.datasets.roles import Request
from pincom.errors import InputError
from pincom.prediction.features import FeatureFinder, Found
from pincom.prediction.predictor import Predictor
from pincom.schemas.options import ReadOptions
from pincom.scoring.align import Alignment, repeated


@dataclass(frozen=True)
class QueryBlock:
    """Some rows, as the model's features. `mapped_ids` is set where an id map translated them.

    The values are sparse if the file is, and has every feature.
    """

    ids: list[str]
    values: Values
    mapped_ids: list[str] | None
    share_read: float


@dataclass(frozen=True)
class Query:
    """A matrix that is ready to be scored."""

    source: Source
    alignment: Alignment
    notes: list[str]

    def blocks(self) -> Iterator[QueryBlock]:
        """The rows in order. Repeated ids are refused, at the latest after the last block."""
        # Eight bytes a row, where a set of the ids would take a hundred.
        hashes: list[Ints] = []
        before = 0
        for block in self._source_blocks():
            ids = block.rows.ids
            check_ids(ids, before)
            before += len(ids)
            hashes.append(np.fromiter(map(hash, ids), dtype=np.int64, count=len(ids)))
            mapped_ids = block.rows.annotations.get(MAPPED_ID)
            yield QueryBlock(
                ids, arrange(block.values, self.alignment), mapped_ids, block.share_read
            )
        check_not_empty(self.source, len(hashes))
        if len(hashes) > 1:
            self._check_across_blocks(hashes)

    def _source_blocks(self) -> Iterator[Matrix]:
        stays_sparse, before = self.alignment.covered().all(), 0.0
        for block in self.source.blocks():
            if stays_sparse or isinstance(block.values, np.ndarray):
                yield block
            else:
                for run in dense_runs(len(block.rows), self.alignment.width):
                    rows = block.rows.between(run.start, run.stop)
                    share = before + (block.share_read - before) * run.stop / len(block.rows)
                    yield replace(block, values=block.values[run], rows=rows, share_read=share)
            before = block.share_read

    def _check_across_blocks(self, hashes: list[Ints]) -> None:
        every = np.concatenate(hashes)
        hashes.clear()
        every.sort()
        if suspects := set(every[1:][every[1:] == every[:-1]].tolist()):
            ids = (name for block in self.source.blocks() for name in block.rows.ids)
            check_distinct_ids(repeated([name for name in ids if hash(name) in suspects]))


def dense_runs(rows: int, width: int) -> list[slice]:
    """A sparse block may be far too tall to make dense at once, and these runs of it are not."""
    height = block_height(width)
    return [slice(top, min(top + height, rows)) for top in range(0, rows, height)]


def request_for(predictor: Predictor, options: ReadOptions) -> Request:
    """What a reader should know when its file is meant for this model."""
    return Request.of(
        options,
        features=predictor.features.folded_names,
        unscaled=predictor.scorer.profile.lowest >= 0,
        preferred_layer=predictor.recipe.layer,
    )


def prepare_query(
    predictor: Predictor, source: Source, files: InputFiles, options: ReadOptions
) -> Query:
    """Translate ids, settle the orientation and match the features.

    The matrix is read whole only if it must be turned, or its rows translated or merged.
    """
    notes: list[str] = []
    if files.id_map is not None or options.id_map_column is not None:
        source = _translated(source, files, options, notes)
    with files.reading(files.table):
        source, found, transposed = _oriented(predictor.features, source, options.transpose)
        if transposed and options.transpose is None:
            notes.append("The model's features are the file's rows, so the matrix was transposed.")
        alignment = predictor.features.alignment(found, options.collapse)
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
    return Query(source, alignment, notes + list(alignment.notes))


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
) -> tuple[Source, Found, bool]:
    across = None if transpose else features.find(source.columns)
    if across is not None and features.suffices(across):
        return source, across, False
    matrix = source.read()
    check_not_empty(source, len(matrix.rows))
    down = features.find(matrix.rows)
    if across is not None and across.match.found >= down.match.found:
        return source, across, False
    if transpose is False and features.suffices(down):
        raise _wrong_orientation("rows", "--no-transpose")
    if (
        transpose
        and not features.suffices(down)
        and features.suffices(features.find(source.columns))
    ):
        raise _wrong_orientation("columns", "--transpose")
    return source.holding(matrix.transposed()), down, True


def _wrong_orientation(side: str, flag: str) -> InputError:
    return InputError(
        f"The orientation is wrong: the model's features are the file's {side}. Leave out {flag}.",
        "wrong_orientation",
    )
