"""The tasks that make a version."""

from collections.abc import Callable

from pincom.cluster import connect
from pincom.registry.catalog import StoredVersion
from pincom.schemas.jobs import JobOutcome
from pincom.schemas.options import TrainOptions
from pincom.training.run import Fitted, fit_files, refit
from pincom.worker.outcome import Done
from pincom.worker.task import Task


def _training(task: Task) -> Done:
    options = TrainOptions.model_validate(task.options)
    return _new_version(task, lambda: fit_files(task.files(), options, task.progress))


def _refit(task: Task) -> Done:
    return _new_version(task, lambda: refit(task.artifact(), task.progress))


def _new_version(task: Task, fit: Callable[[], Fitted]) -> Done:
    # Reserved first, so that a database that fails meanwhile does not cost the fit.
    key = task.registry.reserve(task.job.artifact_key)
    with connect(task.settings):
        fitted = fit()
    stored = StoredVersion.write(task.registry.store, key, fitted.content)
    return Done(JobOutcome(warnings=fitted.notes), new_version=stored)


TASKS = {"training": _training, "refit": _refit}
