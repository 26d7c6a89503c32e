"""The tasks that need scikit-learn."""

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
    with connect(task.settings):
        fitted = fit_files(task.files(), TrainOptions.model_validate(task.options), task.progress)
    return _stored(task, fitted)


def _refit(task: Task) -> Done:
    with connect(task.settings):
        fitted = refit(task.artifact(), task.progress)
    return _stored(task, fitted)


def _stored(task: Task, fitted: Fitted) -> Done:
    stored = StoredVersion.write(task.registry.store, fitted.content)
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
