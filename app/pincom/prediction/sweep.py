"""Score a file once, and work out what each precision would accept of it."""

from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from pincom.datasets.files import InputFiles
from pincom.errors import LimitError
from pincom.prediction.batch import CalledBlock, ScoreBlocks, stream_calls
from pincom.prediction.ledger import Ledger
from pincom.prediction.predictor import Predictor
from pincom.progress import Progress
from pincom.schemas.method import CallOptions
from pincom.schemas.options import BatchOptions
from pincom.schemas.sweep import MemberColumns, Promise, Stop, Sweep
from pincom.scoring.calls import Calls, decide
from pincom.scoring.scores import Scores
from pincom.scoring.tally import Tally

PRECISIONS = [percent / 100 for percent in range(50, 100)]
# A browser must hold the result as one string.
MAX_ROWS = 500_000
_DECIMALS = 6


def sweep_file(
    predictor: Predictor,
    files: InputFiles,
    options: BatchOptions,
    destination: Path,
    progress: Progress = lambda *_: None,
    score_blocks: ScoreBlocks | None = None,
) -> None:
    """Write the `Sweep` of `files.table` as JSON. Options that choose calls have no effect."""
    ledger = Ledger(predictor, options)
    blocks: list[CalledBlock] = []
    rows = 0
    for block in stream_calls(ledger, files, options, score_blocks):
        blocks.append(block)
        rows += len(block.ids)
        if rows > MAX_ROWS:
            raise LimitError(
                f"The file has more than {MAX_ROWS:,} rows, which is too many to explore. Choose "
                "a precision and download the calls as a batch, or split the file.",
                "too_many_to_explore",
            )
        progress("Predicting", rows, round(rows / max(block.share_read, 1e-9)))
    scores = Scores.join([block.calls.scores for block in blocks])
    calls = decide(predictor.scorer, scores, options)
    destination.write_text(_sweep(blocks, calls, ledger).model_dump_json(), encoding="utf-8")


def _sweep(blocks: list[CalledBlock], calls: Calls, ledger: Ledger) -> Sweep:
    # With nothing accepted, every row states its reason.
    columns = replace(calls, accepted=np.zeros_like(calls.accepted)).columns()
    of_one_precision = _stop(calls).warnings
    return Sweep(
        id=[name for block in blocks for name in block.ids],
        mapped_id=[name for block in blocks for name in block.mapped_ids or ()] or None,
        predicted_class=columns["predicted_class"].tolist(),
        confidence=_rounded(columns["confidence"]),
        max_pin=_rounded(columns["max_pin"]),
        pic=_rounded(columns["pic"]),
        reason=columns["reason"].tolist(),
        members={
            member: MemberColumns(
                predicted_class=columns[f"class_{member}"].tolist(),
                pin=_rounded(columns[f"pin_{member}"]),
            )
            for member in calls.scorer.member_names
        },
        overall=_promise(calls, per_class=False),
        per_class=_promise(calls, per_class=True),
        warnings=[warning for warning in ledger.warnings() if warning not in of_one_precision],
    )


def _promise(calls: Calls, per_class: bool) -> Promise:
    decisions = [
        decide(calls.scorer, calls.scores, CallOptions(precision=precision, per_class=per_class))
        for precision in PRECISIONS
    ]
    # Levels stay unrounded, so that a reader accepts exactly the rows that the stops counted.
    levels = decisions[0].precision_level.tolist()
    return Promise(precision_level=levels, stops=list(map(_stop, decisions)))


def _stop(calls: Calls) -> Stop:
    tally = Tally(calls.scorer, calls.options)
    tally.add(calls)
    precision = calls.options.precision
    return Stop(precision=precision, summary=tally.summary(), warnings=tally.warnings())


def _rounded(values: NDArray[Any]) -> list[float | None]:
    """NaN stays, and is written as null."""
    rounded: list[float | None] = values.round(_DECIMALS).tolist()
    return rounded
