"""Stream a file through a model, block by block, into a file of results."""

from collections import Counter, deque
from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass, replace
from pathlib import Path

import numpy as np

from pincom.arrays import dense
from pincom.datasets import limits
from pincom.datasets.files import InputFiles
from pincom.datasets.joins import MAPPED_ID
from pincom.datasets.matrix import Source, Values
from pincom.datasets.reading import identify, open_matrix
from pincom.datasets.writers import Block, Column, to_frame, write_table
from pincom.errors import InputError
from pincom.prediction.ledger import Ledger, count_reasons
from pincom.prediction.predictor import Predictor
from pincom.prediction.query import Query, QueryBlock, prepare_query, request_for
from pincom.progress import Progress
from pincom.schemas.options import BatchOptions
from pincom.schemas.summary import BatchSummary
from pincom.scoring.calls import Calls
from pincom.scoring.scorer import Scorer
from pincom.scoring.scores import Scores

ScoreBlocks = Callable[[Scorer, Iterable[Values]], Iterator[Scores]]


@dataclass(frozen=True)
class CalledBlock:
    """The calls on some rows, which end `share_read` of the way through their file."""

    ids: list[str]
    calls: Calls
    mapped_ids: list[str] | None = None
    share_read: float = 1.0
    values: Values | None = None

    def columns(self, accepted_only: bool) -> Block:
        """The rows of the result."""
        columns: dict[str, Column] = {"id": self.ids, **self.calls.columns()}
        if self.mapped_ids is not None:
            columns[MAPPED_ID] = self.mapped_ids
        if not accepted_only:
            return columns
        kept = np.flatnonzero(self.calls.accepted)
        return {
            name: column[kept]
            if isinstance(column, np.ndarray)
            else [column[at] for at in kept.tolist()]
            for name, column in columns.items()
        }


@dataclass(frozen=True)
class BatchOutcome:
    """What goes with a file of results. `reasons` counts the withheld rows."""

    summary: BatchSummary
    warnings: list[str]
    reasons: Counter[str]


def predict_file(
    predictor: Predictor,
    files: InputFiles,
    options: BatchOptions,
    destination: Path,
    progress: Progress | None = None,
    score_blocks: ScoreBlocks | None = None,
    observe: Callable[[CalledBlock], None] | None = None,
) -> BatchOutcome:
    """Write the calls on `files.table` to `destination`.

    A refusal leaves part of a file, so give a path from `outputs.writing` or the store.
    `observe` sees every block, whatever `accepted_only` leaves of it.
    """
    ledger = Ledger(predictor, options)
    reasons: Counter[str] = Counter()

    def results() -> Iterator[Block]:
        done = 0
        for block in stream_calls(ledger, files, options, score_blocks):
            reasons.update(count_reasons(block.calls))
            if observe is not None:
                observe(block)
            done += len(block.ids)
            if progress is not None:
                progress("Predicting", done, round(done / max(block.share_read, 1e-9)))
            yield block.columns(options.accepted_only)

    if options.format == "h5ad":
        _annotate_h5ad(results(), files, options, destination)
    else:
        write_table(results(), destination, options.format)
    return BatchOutcome(ledger.summary(), ledger.warnings(), reasons)


def stream_calls(
    ledger: Ledger,
    files: InputFiles,
    options: BatchOptions,
    score_blocks: ScoreBlocks | None = None,
    source: Source | None = None,
) -> Iterator[CalledBlock]:
    """The calls on every row of `files.table`, or of a `source` that is already open.

    A fault late in the file is raised late, so show nothing before the iterator ends.
    """
    predictor = ledger.predictor
    if source is None:
        with files.reading(files.table):
            source = open_matrix(files.table, request_for(predictor, options))
    query = prepare_query(predictor, source, files, options)
    # A cluster reads ahead of the scores that it has returned.
    waiting: deque[QueryBlock] = deque()

    def admitted() -> Iterator[Values]:
        with files.reading(files.table):
            for block in [_joined(query)] if options.align_cohort else query.blocks():
                waiting.append(block)
                yield ledger.admit(block.values)

    scorer = predictor.scorer
    for scores in (
        score_blocks(scorer, admitted()) if score_blocks else map(scorer.score, admitted())
    ):
        block = waiting.popleft()
        calls = ledger.decide(block.ids, scores)
        yield CalledBlock(block.ids, calls, block.mapped_ids, block.share_read, block.values)
    ledger.notes[:0] = source.notes + query.notes


def _joined(query: Query) -> QueryBlock:
    blocks, held = [], 0
    for block in query.blocks():
        held += len(block.ids) * query.alignment.width
        limits.check_held(held)
        blocks.append(block)
    mapped_ids = [name for block in blocks for name in block.mapped_ids or ()]
    return replace(
        blocks[-1],
        ids=[name for block in blocks for name in block.ids],
        values=np.concatenate([dense(block.values) for block in blocks]),
        mapped_ids=mapped_ids or None,
    )


def _annotate_h5ad(
    results: Iterator[Block], files: InputFiles, options: BatchOptions, destination: Path
) -> None:
    with files.reading(files.table):
        if identify(files.table) != "h5ad" or options.accepted_only:
            raise InputError(
                "An h5ad result is a copy of the input with a call for every cell, so it needs an "
                "h5ad as input, and no --accepted-only. Choose another format.",
                "bad_format",
            )
    from pincom.datasets.formats.h5ad import copy_with_columns

    copy_with_columns(files.table, destination, to_frame(results), options.id_column)
