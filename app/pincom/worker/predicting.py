"""The tasks that fit nothing."""

import numpy as np

from pincom.cluster import connect
from pincom.datasets.inspection import inspect_files
from pincom.datasets.labels import as_classes, read_label_table
from pincom.datasets.writers import MEDIA_TYPES
from pincom.prediction.batch import predict_file
from pincom.prediction.cache import load_predictor
from pincom.prediction.comparison import compare_with_active
from pincom.prediction.feedback import delivered, foreign_labels, with_rows
from pincom.prediction.fingerprints import training_fingerprints
from pincom.prediction.sweep import sweep_file
from pincom.registry.feedback import CheckedBatch
from pincom.schemas.jobs import JobOutcome
from pincom.schemas.options import BatchOptions, LabelOptions
from pincom.worker import kept_calls
from pincom.worker.outcome import Done
from pincom.worker.task import Task, described


def _batch(task: Task) -> Done:
    options = BatchOptions.model_validate(task.options)
    predictor, files = load_predictor(task.artifact()), task.files()
    with connect(task.settings) as cluster, task.output() as folder:
        file = folder / f"calls.{options.format}"
        with kept_calls.writing(folder / kept_calls.FILE) as keep:
            batch = predict_file(
                predictor, files, options, file, task.progress, cluster.score_blocks, observe=keep
            )
        result = described(file, MEDIA_TYPES[options.format])
    return Done(
        JobOutcome(warnings=batch.warnings, summary=batch.summary, result=result),
        counts={"rows": batch.summary.rows, "accepted": batch.summary.accepted, **batch.reasons},
    )


def _sweep(task: Task) -> Done:
    options = BatchOptions.model_validate(task.options)
    predictor, files = load_predictor(task.artifact()), task.files()
    with connect(task.settings) as cluster, task.output() as folder:
        file = folder / "sweep.json"
        sweep_file(predictor, files, options, file, task.progress, cluster.score_blocks)
        return Done(JobOutcome(result=described(file, "application/json")))


def _inspection(task: Task) -> Done:
    inspection = inspect_files(task.files(), LabelOptions.model_validate(task.options))
    return Done(JobOutcome(inspection=inspection))


def _comparison(task: Task) -> Done:
    options = BatchOptions.model_validate(task.options)
    comparison = compare_with_active(task.registry, task.version(), task.files(), options)
    return Done(JobOutcome(comparison=comparison))


def _feedback(task: Task) -> Done:
    batch, version = task.job.parameters["batch"], task.version()
    options = BatchOptions.model_validate(batch["options"])
    with task.registry.store.open(f"{batch['folder']}/{kept_calls.FILE}") as stream:
        calls = kept_calls.read(stream)
    artifact = task.registry.artifact(version)
    classes = artifact.manifest.classes
    labels = read_label_table(task.files(), calls, task.options.get("label_column"), classes)
    accepted = {row_id: call for row_id in labels if (call := calls[row_id]) is not None}
    truth = as_classes([labels[row_id] for row_id in accepted], classes)
    rows = np.array([row for _, row in accepted.values()], np.uint64)
    right = np.array([called for called, _ in accepted.values()], object) == np.array(truth, object)
    new = ~np.isin(rows, training_fingerprints(artifact))
    entry = CheckedBatch(
        job_id=batch["id"],
        name=version.name,
        version=version.number,
        promised=None if options.uses_cutoff else options.precision,
        checked=0,
        correct=0,
        sent_at=task.job.created_at,
        sent_by=task.job.owner,
    )
    shown = recorded = with_rows(entry, rows[new], right[new])
    warnings = foreign_labels(truth, classes)
    if not task.job.parameters.get("sees_training"):
        # A count without the training rows would tell this caller which they are.
        shown = with_rows(entry, rows, right)
    elif seen := np.count_nonzero(~new):
        warnings.append(
            f"{seen:,} row(s) were left out, as the model was trained on the same values."
        )
    return Done(JobOutcome(warnings=warnings, feedback=delivered([shown])[0]), checked=recorded)


TASKS = {
    "batch": _batch,
    "sweep": _sweep,
    "inspection": _inspection,
    "comparison": _comparison,
    "feedback": _feedback,
}
