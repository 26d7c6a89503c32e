"""From a job's kind to the code that does it."""

from collections.abc import Callable

from pincom.jobs.queue import Job
from pincom.progress import Progress
from pincom.registry.catalog import Registry
from pincom.settings import Settings
from pincom.worker import predicting
from pincom.worker.outcome import Done
from pincom.worker.task import Task


def run_task(job: Job, settings: Settings, progress: Progress) -> Done:
    with Registry.open(settings) as registry:
        registry.store = registry.store.working_for(job.id)
        return _doer(job.kind)(Task(job, settings, registry, progress))


def _doer(kind: str) -> Callable[[Task], Done]:
    if kind in predicting.TASKS:
        return predicting.TASKS[kind]
    # These are imported here, so that no job waits for libraries that it does not use.
    if kind == "evaluation":
        from pincom.worker.judging import evaluation_task

        return evaluation_task
    from pincom.worker import fitting

    return fitting.TASKS[kind]
