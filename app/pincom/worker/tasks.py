"""What each kind of job does. A task writes files and returns; it changes no row."""

from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from pincom.cluster import connect
from pincom.datasets.files import InputFiles
from pincom.datasets.inspection import inspect_files
from pincom.datasets.labels import read_label_table
from pincom.datasets.writers import MEDIA_TYPES
from pincom.jobs.queue import Job
from pincom.prediction.batch import predict_file
from pincom.prediction.cache import load_predictor
from pincom.prediction.comparison import compare_with_active
from pincom.prediction.feedback import delivered, foreign_labels
from pincom.registry.catalog import Registry, StoredVersion
from pincom.registry.feedback import CheckedBatch
from pincom.registry.versions import Version
from pincom.schemas.jobs import JobOutcome, ResultFile
from pincom.schemas.options import BatchOptions, LabelOptions, TrainOptions
from pincom.settings import Settings
from pincom.training.run import Fitted, fit_files, refit
from pincom.worker import accepted_calls
from pincom.worker.outcome import Done

Progress = Callable[[str, int, int], None]


@dataclass(frozen=True)
class Task:
    job: Job
    settings: Settings
    registry: Registry
    progress: Progress

    @property
    def options(self) -> Any:
        return self.job.parameters["options"]

    def version(self) -> Version:
        return self.registry.resolve(f"{self.job.model}@{self.job.version}")

    def files(self) -> InputFiles:
        names: dict[str, str] = self.job.parameters["files"]
        store = self.registry.store
        paths = {role: store.fetch(f"{self.job.input_folder}/{role}") for role in names}
        return InputFiles(
            table=paths["file"],
            labels=paths.get("labels"),
            id_map=paths.get("id_map"),
            names={paths[role]: name for role, name in names.items()},
        )


def run_task(job: Job, settings: Settings, progress: Progress) -> Done:
    with Registry.open(settings) as registry:
        try:
            return _TASKS[job.kind](Task(job, settings, registry, progress))
        finally:
            registry.store.forget(job.folder)


def _batch(task: Task) -> Done:
    options = BatchOptions.model_validate(task.options)
    predictor, files = load_predictor(task.registry, task.version()), task.files()
    with (
        connect(task.settings) as cluster,
        task.registry.store.publish(task.job.output_folder) as folder,
    ):
        file = folder / f"calls.{options.format}"
        with accepted_calls.writing(folder / accepted_calls.FILE) as keep:
            batch = predict_file(
                predictor, files, options, file, task.progress, cluster.score_blocks, observe=keep
            )
        result = _described(file, MEDIA_TYPES[options.format])
    return Done(
        JobOutcome(warnings=batch.warnings, summary=batch.summary, result=result),
        counts={"rows": batch.summary.rows, "accepted": batch.summary.accepted, **batch.reasons},
    )


def _training(task: Task) -> Done:
    with connect(task.settings):
        fitted = fit_files(task.files(), TrainOptions.model_validate(task.options), task.progress)
    return _stored(task, fitted)


def _refit(task: Task) -> Done:
    with connect(task.settings):
        fitted = refit(task.registry.artifact(task.version()), task.progress)
    return _stored(task, fitted)


def _stored(task: Task, fitted: Fitted) -> Done:
    stored = StoredVersion.write(task.registry.store, fitted.content)
    return Done(JobOutcome(warnings=fitted.notes), new_version=stored)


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
    with task.registry.store.open(f"{batch['folder']}/{accepted_calls.FILE}") as stream:
        accepted = accepted_calls.read(stream)
    truth = {}
    if accepted:
        truth = read_label_table(task.files(), accepted, task.options.get("label_column"))
    checked = CheckedBatch(
        job_id=batch["id"],
        name=version.name,
        version=version.number,
        promised=None if options.uses_cutoff else options.precision,
        checked=len(truth),
        correct=sum(accepted[row_id] == label for row_id, label in truth.items()),
    )
    warnings = foreign_labels(truth, task.registry.artifact(version).manifest.classes)
    return Done(JobOutcome(warnings=warnings, feedback=delivered([checked])[0]), checked=checked)


def _described(file: Path, media_type: str) -> ResultFile:
    return ResultFile(name=file.name, media_type=media_type, size=file.stat().st_size)


_TASKS: dict[str, Callable[[Task], Done]] = {
    "batch": _batch,
    "training": _training,
    "refit": _refit,
    "inspection": _inspection,
    "comparison": _comparison,
    "feedback": _feedback,
}
