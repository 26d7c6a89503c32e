"""Score a file once, and work out what each precision would accept of it."""

from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np

from pincom.acceptance.calls import accept
from pincom.datasets.files import InputFiles
from pincom.datasets.layout import CallTable, Fields
from pincom.datasets.query import QueryBlock
from pincom.errors import LimitError
from pincom.model.pairs.scorer import PairScores
from pincom.model.scores import Scores
from pincom.progress import Progress, silent
from pincom.schemas.members import find_member
from pincom.schemas.method import CallOptions
from pincom.schemas.options import BatchOptions, PredictOptions
from pincom.schemas.predictions import MemberColumns, Promise, Stop, Sweep
from pincom.workflows.predict import Prediction, Predictor, ScoreBlocks

PRECISIONS = [percent / 100 for percent in range(50, 100)]
# A browser must hold the result as one string.
MAX_ROWS = 500_000
_DECIMALS = 6


def sweep_file(
    predictor: Predictor,
    files: InputFiles,
    options: BatchOptions,
    destination: Path,
    progress: Progress = silent,
    score_blocks: ScoreBlocks | None = None,
) -> None:
    """Write the `Sweep` of `files.table` as JSON. Options that choose calls have no effect."""
    prediction, scorer = predictor.of_file(files, options), predictor.scorer
    ids: list[str] = []
    mapped_ids: list[str] = []
    parts = []
    for table in prediction.tables(score_blocks, progress):
        ids += table.ids
        mapped_ids += table.block.mapped_ids or ()
        found = table.calls.scores
        parts.append(found.best() if isinstance(found, PairScores) else found)
        if len(ids) > MAX_ROWS:
            raise LimitError(
                f"The file has more than {MAX_ROWS:,} rows, which is too many to explore. Choose "
                "a precision and download the calls as a batch, or split the file.",
                "too_many_to_explore",
            )
    scores = Scores.join(parts)
    # With nothing accepted, every row states its reason.
    none = replace(accept(scores, CallOptions()), accepted=np.zeros(len(ids), dtype=bool))
    table = CallTable(scorer, QueryBlock(ids, None), none, PredictOptions())
    fields, members = table.fields(), _listed(table.member_fields())
    sweep = Sweep(
        id=ids,
        mapped_id=mapped_ids or None,
        **_listed({name: fields[name] for name in fields.keys() & Sweep.model_fields}),
        members={
            name: MemberColumns(
                title=(member := find_member(name)) and member.title,
                **{field: cells[place] for field, cells in members.items()},
            )
            for place, name in enumerate(scorer.member_names)
        },
        overall=_promise(prediction, scores, per_class=False),
        per_class=_promise(prediction, scores, per_class=True),
        warnings=prediction.input_warnings(),
    )
    destination.write_text(sweep.model_dump_json(), encoding="utf-8")


def _promise(prediction: Prediction, scores: Scores, per_class: bool) -> Promise:
    stops = []
    for precision in PRECISIONS:
        options = CallOptions(precision=precision, per_class=per_class)
        calls, totals = accept(scores, options), prediction.totals_for(options)
        totals.add(calls)
        stops.append(
            Stop(precision=precision, summary=totals.summary(), warnings=totals.warnings())
        )
    # Levels stay unrounded, so that a reader accepts exactly the rows that the stops counted.
    return Promise(precision_level=calls.precision_level.tolist(), stops=stops)


def _listed(fields: Fields) -> dict[str, Any]:
    """NaN stays, and is written as null."""
    return {
        name: (values.round(_DECIMALS) if values.dtype.kind == "f" else values).tolist()
        for name, values in fields.items()
    }
