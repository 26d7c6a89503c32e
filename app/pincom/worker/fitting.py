"""The tasks that fit or judge a model."""

from collections.abc import Callable

from pincom.cluster import connect
from pincom.prediction.assessing import assess_model
from pincom.registry.catalog import StoredVersion
from pincom.report.page import render_report
from pincom.schemas.evaluation import EvaluateOptions
from pincom.schemas.jobs import REPORT_FILE, JobOutcome
from pincom.schemas.options import TrainOptions
from pincom.training.evaluating import evaluate_files
from pincom.training.run import Fitted, fit_files, refit
from pincom.worker.outcome import Done
from pincom.worker.task import Task, described


def _training(task: Task) -> Done:
    options = TrainOptions.model_validate(task.options)
    return _new_version(task, lambda: fit_files(task.files(), options, task.progress))


def _refit(task: Task) -> Done:
    return _new_version(task, lambda: refit(task.artifact(), task.progress))


def _new_version(task: Task, fit: Callable[[], Fitted]) -> Done:
    # Reserved first, so that a database that fails meanwhile does not cost the fit.
    key = task.registry.reserve()
    with connect(task.settings):
        fitted = fit()
    stored = StoredVersion.write(task.registry.store, key, fitted.content)
    return Done(JobOutcome(warnings=fitted.notes), new_version=stored)


def _evaluation(task: Task) -> Done:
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
        result = described(file, "application/json")
    return Done(JobOutcome(warnings=evaluation.notes, result=result))


TASKS = {"training": _training, "refit": _refit, "evaluation": _evaluation}
