"""Check past calls against their true classes, and sum up the precision that was delivered.

A batch's calls are kept beside its result, which will not do for this: it comes in many formats,
may leave rows out, and its spreadsheet-safe ids can differ from the ids as written.
"""

import json
import secrets
from base64 import b64decode, b64encode
from collections.abc import Collection, Iterable
from dataclasses import replace
from itertools import groupby
from typing import Any, BinaryIO

import numpy as np
from pydantic_core import to_json

from pincom.arrays import Bools
from pincom.datasets.files import InputFiles
from pincom.datasets.fingerprints import Fingerprints, fingerprints, labelled_fingerprints
from pincom.datasets.labels import as_classes, read_label_table
from pincom.datasets.layout import CallTable
from pincom.errors import ConflictError
from pincom.jobs.queue import Job
from pincom.model.align import list_some
from pincom.registry.catalog import Registry
from pincom.registry.feedback import CheckedBatch
from pincom.registry.versions import Version
from pincom.schemas.checks import BatchList, DeliveredPrecision, LabelledBatch
from pincom.schemas.options import BatchOptions

KEPT_CALLS = "kept_calls.jsonl"
_STORED = np.dtype("<u8")


def keep_calls(stream: BinaryIO, table: CallTable) -> None:
    """Write a block's calls as one line of four columns."""
    classes, accepted = table.fields()["predicted_class"].tolist(), table.calls.accepted.tolist()
    rows = fingerprints(table.block.values).astype(_STORED).tobytes().hex()
    stream.write(to_json([table.ids, classes, accepted, rows]) + b"\n")


def check_parameters(batch: Job, sees_training: bool) -> dict[str, Any]:
    """The parameters of a job that checks this batch."""
    if batch.kind != "batch":
        raise ConflictError("This job made no calls. Give the id of a batch.", "not_a_batch")
    batch.require_done()
    source = {"id": batch.id, "folder": batch.output_folder, "options": batch.parameters["options"]}
    return {"batch": source, "sees_training": sees_training}


def check_calls(
    job: Job, registry: Registry, version: Version, files: InputFiles
) -> tuple[CheckedBatch, DeliveredPrecision, list[str]]:
    """Count a batch's calls against `files.table`: what to record, what to show, and warnings."""
    batch, artifact = job.parameters["batch"], registry.artifact(version)
    artifact.refuse_pairs(
        "One true class a row cannot check its calls. Judge it on a labelled table with "
        "`pincom evaluate --model`."
    )
    options = BatchOptions.model_validate(batch["options"])
    entry = CheckedBatch(
        job_id=batch["id"],
        name=version.name,
        version=version.number,
        promised=None if options.uses_cutoff else options.precision,
        checked=0,
        correct=0,
        sent_at=job.created_at,
        sent_by=job.owner,
    )
    with registry.store.open(f"{batch['folder']}/{KEPT_CALLS}") as kept:
        calls, classes = _read_calls(kept), artifact.manifest.classes
    labels = read_label_table(files, calls, job.parameters["options"].get("label_column"), classes)
    accepted = {row_id: call for row_id in labels if (call := calls[row_id]) is not None}
    truth = as_classes([labels[row_id] for row_id in accepted], classes)
    rows = np.array([row for _, row in accepted.values()], np.uint64)
    right = np.array([called for called, _ in accepted.values()], object) == np.array(truth, object)
    new = ~np.isin(rows, labelled_fingerprints(artifact.dataset()))
    shown = recorded = with_rows(entry, rows[new], right[new])
    warnings = foreign_labels(truth, classes)
    if not job.parameters.get("sees_training"):
        # A count without the training rows would tell this caller which they are.
        shown = with_rows(entry, rows, right)
    elif seen := np.count_nonzero(~new):
        warnings.append(
            f"{seen:,} row(s) were left out, as the model was trained on the same values."
        )
    return recorded, delivered([shown])[0], warnings


def _read_calls(stream: BinaryIO) -> dict[str, tuple[str, int] | None]:
    """The accepted class and the fingerprint of every id; None where the call was withheld."""
    calls = {}
    for ids, classes, accepted, *kept in map(json.loads, stream):
        # A batch of schema 0002 kept no fingerprints, so each of its rows passes for a new one.
        packed = bytes.fromhex(kept[0]) if kept else secrets.token_bytes(8 * len(ids))
        rows = np.frombuffer(packed, _STORED).tolist()
        for row_id, called, counts, row in zip(ids, classes, accepted, rows, strict=True):
            calls[row_id] = (called, row) if counts else None
    return calls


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
