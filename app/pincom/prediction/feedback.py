"""The precision that past calls delivered, once their true classes are known."""

from base64 import b64decode, b64encode
from collections.abc import Collection, Iterable
from dataclasses import replace
from itertools import groupby
from typing import TYPE_CHECKING

import numpy as np

from pincom.arrays import Bools
from pincom.registry.feedback import CheckedBatch
from pincom.schemas.checks import BatchList, DeliveredPrecision, LabelledBatch
from pincom.scoring.align import list_some

if TYPE_CHECKING:
    from pincom.prediction.fingerprints import Fingerprints

_STORED = np.dtype("<u8")


def foreign_labels(labels: Iterable[str], classes: Collection[str]) -> list[str]:
    """A warning if some true classes are none of the model's."""
    foreign = sorted(set(labels) - set(classes))
    if not foreign:
        return []
    return [
        f"{len(foreign)} label(s) are not classes of the model, so calls on those rows count as "
        f"wrong: {list_some(foreign)}. If they are other names of its classes, "
        "correct them and send the labels again."
    ]


def with_rows(batch: CheckedBatch, rows: Fingerprints, right: Bools) -> CheckedBatch:
    """Count each row once. One whose copies have different labels counts as wrong."""
    wrong_rows = np.unique(rows[~right])
    right_rows = np.setdiff1d(rows[right], wrong_rows)
    return replace(
        batch,
        checked=len(right_rows) + len(wrong_rows),
        correct=len(right_rows),
        right_rows=b64encode(right_rows.astype(_STORED).tobytes()).decode(),
        wrong_rows=b64encode(wrong_rows.astype(_STORED).tobytes()).decode(),
    )


def listed(batches: list[CheckedBatch]) -> BatchList:
    rows = ({**vars(batch), "batch": batch.job_id} for batch in batches)
    return BatchList(batches=list(map(LabelledBatch.model_validate, rows)))


def delivered(batches: list[CheckedBatch]) -> list[DeliveredPrecision]:
    """Pool neighbouring batches that share a version and a promise, given oldest first."""
    groups = groupby(batches, key=lambda batch: (batch.version, batch.promised))
    return [_pooled(list(group)) for _, group in groups]


def _counts(batches: list[CheckedBatch]) -> list[tuple[int, int]]:
    """Each batch's checked and correct calls, without the rows that a later one has too."""
    parts = [
        np.frombuffer(b64decode(rows or ""), _STORED)
        for batch in batches
        for rows in (batch.right_rows, batch.wrong_rows)
    ]
    part_of = np.repeat(np.arange(len(parts)), list(map(len, parts)))
    _, latest = np.unique(np.concatenate(parts)[::-1], return_index=True)
    kept = np.bincount(part_of[::-1][latest], minlength=len(parts)).reshape(-1, 2).tolist()
    return [
        (batch.checked, batch.correct) if batch.right_rows is None else (right + wrong, right)
        for batch, (right, wrong) in zip(batches, kept, strict=True)
    ]


def _pooled(batches: list[CheckedBatch]) -> DeliveredPrecision:
    # Imported here so that a server that is never asked does without SciPy.
    from scipy.stats import binomtest

    promised, counts = batches[0].promised, _counts(batches)
    checked, correct = map(sum, zip(*counts, strict=True))
    interval = binomtest(correct, checked).proportion_ci(method="wilson") if checked else None
    return DeliveredPrecision(
        version=batches[0].version,
        promised=promised,
        batches=sum(rows > 0 for rows, _ in counts),
        checked=checked,
        correct=correct,
        delivered=correct / checked if checked else None,
        interval=interval and (interval.low, interval.high),
        below_promise=bool(interval and promised and interval.high < promised),
    )
