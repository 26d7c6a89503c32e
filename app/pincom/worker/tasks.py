"""From each kind of job to its workflow. A task writes files and returns; it changes no job."""

from collections.abc import Callable
from contextlib import AbstractContextManager
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from typing import Any

from pincom.artifacts.artifact import Artifact
from pincom.artifacts.content import VersionContent
from pincom.cluster import connect
from pincom.datasets.files import InputFiles
from pincom.datasets.inspection import inspect_files
from pincom.datasets.writers import MEDIA_TYPES
from pincom.jobs.queue import Job
from pincom.progress import Progress
from pincom.registry.catalog import Registry, StoredVersion
from pincom.registry.versions import Version
from pincom.schemas.evaluation import EvaluateOptions
from pincom.schemas.jobs import REPORT_FILE, JobOutcome, ResultFile
from pincom.schemas.options import AdaptationRequest, BatchOptions, LabelOptions, TrainOptions
from pincom.settings import Settings
from pincom.workflows.adapt import adapt_version
from pincom.workflows.check import KEPT_CALLS, check_calls, keep_calls
from pincom.workflows.jobs import Done
from pincom.workflows.predict import Predictor, predict_file
from pincom.workflows.promote import compare_with_active
from pincom.workflows.sweep import sweep_file
from pincom.workflows.train import fit_files, refit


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

    def artifact(self) -> Artifact:
        return self.registry.artifact(self.version())

    def output(self) -> AbstractContextManager[Path]:
        """The folder for this attempt's result, published when the block ends."""
        return self.registry.store.publish(self.job.output_folder)

    def files(self) -> InputFiles:
        names: dict[str, str] = self.job.parameters["files"]
        store = self.registry.store
        return InputFiles.uploaded(
            names, lambda role: store.fetch(f"{self.job.input_folder}/{role}")
        )


def _result_file(file: Path, media_type: str) -> ResultFile:
    return ResultFile(name=file.name, media_type=media_type, size=file.stat().st_size)


def run_task(job: Job, settings: Settings, progress: Progress) -> Done:
    with Registry.open(settings) as registry:
        registry.store = registry.store.working_for(job.id)
        return _TASKS[job.kind](Task(job, settings, registry, progress))


def _batch(task: Task) -> Done:
    options = BatchOptions.model_validate(task.options)
    predictor, files = Predictor.load(task.artifact()), task.files()
    with connect(task.settings) as on_dask, task.output() as folder:
        file = folder / f"calls.{options.format}"
        with (folder / KEPT_CALLS).open("wb") as kept:
            keep = partial(keep_calls, kept)
            batch = predict_file(predictor, files, options, file, task.progress, on_dask, keep)
        result = _result_file(file, MEDIA_TYPES[options.format])
    summary = batch.summary()
    return Done(
        JobOutcome(warnings=batch.warnings(), summary=summary, result=result),
        counts={"rows": summary.rows, "accepted": summary.accepted, **batch.totals.withheld()},
    )


def _sweep(task: Task) -> Done:
    options = BatchOptions.model_validate(task.options)
    predictor, files = Predictor.load(task.artifact()), task.files()
    with connect(task.settings) as on_dask, task.output() as folder:
        file = folder / "sweep.json"
        sweep_file(predictor, files, options, file, task.progress, on_dask)
        return Done(JobOutcome(result=_result_file(file, "application/json")))


def _inspection(task: Task) -> Done:
    inspection = inspect_files(task.files(), LabelOptions.model_validate(task.options))
    return Done(JobOutcome(inspection=inspection))


def _comparison(task: Task) -> Done:
    options = BatchOptions.model_validate(task.options)
    comparison = compare_with_active(task.registry, task.version(), task.files(), options)
    return Done(JobOutcome(comparison=comparison))


def _feedback(task: Task) -> Done:
    entry, shown, warnings = check_calls(task.job, task.registry, task.version(), task.files())
    return Done(JobOutcome(warnings=warnings, feedback=shown), checked=entry)


def _training(task: Task) -> Done:
    options = TrainOptions.model_validate(task.options)
    return _new_version(task, lambda: fit_files(task.files(), options, task.progress))


def _refit(task: Task) -> Done:
    return _new_version(task, lambda: refit(task.artifact(), task.progress))


def _adaptation(task: Task) -> Done:
    options = AdaptationRequest.model_validate(task.options)
    artifact = task.registry.artifact(task.registry.resolve(task.job.parameters["source"]))
    return _new_version(task, lambda: adapt_version(artifact, task.files(), options, task.progress))


def _new_version(task: Task, fit: Callable[[], VersionContent]) -> Done:
    # Reserved first, so that a database that fails meanwhile does not cost the fit.
    key = task.registry.reserve(task.job.artifact_key)
    with connect(task.settings):
        content = fit()
    stored = StoredVersion.write(task.registry.store, key, content)
    return Done(
        JobOutcome(warnings=content.card.adaptation or content.card.notes), new_version=stored
    )


def _evaluation(task: Task) -> Done:
    # Imported here, so that no other job waits for the plotting library.
    from pincom.prediction.assessing import assess_model
    from pincom.report.page import render_report
    from pincom.training.evaluating import evaluate_files

    options = EvaluateOptions.model_validate(task.options)
    if task.job.model is None:
        title = task.job.parameters["files"]["file"]
        # The folder lasts as long as the job, so an attempt resumes the one before it.
        checkpoints = task.registry.store.scratch_root
        with connect(task.settings):
            evaluation = evaluate_files(task.files(), options, task.progress, checkpoints)
    else:
        version = task.version()
        title, artifact = str(version), task.registry.artifact(version)
        evaluation = assess_model(artifact, task.files(), options, task.progress)
    with task.output() as folder:
        file = folder / "evaluation.json"
        file.write_bytes(evaluation.model_dump_json().encode())
        (folder / REPORT_FILE).write_bytes(render_report(title, evaluation).encode())
        result = _result_file(file, "application/json")
    return Done(JobOutcome(warnings=evaluation.notes, result=result))


_TASKS = {
    "batch": _batch,
    "sweep": _sweep,
    "inspection": _inspection,
    "comparison": _comparison,
    "feedback": _feedback,
    "training": _training,
    "refit": _refit,
    "adaptation": _adaptation,
    "evaluation": _evaluation,
}
