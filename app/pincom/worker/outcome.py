"""What a finished task hands back, and how that becomes visible in one transaction."""

from dataclasses import dataclass, field

from sqlalchemy import Connection

from pincom.jobs import queue
from pincom.jobs.queue import Job
from pincom.registry import feedback, versions
from pincom.registry.catalog import StoredVersion
from pincom.registry.feedback import CheckedBatch
from pincom.schemas.jobs import JobOutcome


@dataclass(frozen=True)
class Done:
    """Every file that it names is already complete in the store."""

    outcome: JobOutcome
    counts: dict[str, int] = field(default_factory=dict)
    new_version: StoredVersion | None = None
    checked: CheckedBatch | None = None


def check_wanted(connection: Connection, job: Job) -> None:
    """Raise now what registering the job's version would raise after hours of work."""
    if job.makes_version and job.model is not None:
        versions.check_not_deleted(connection, job.model, job.parameters.get("deleted_through"))


def record(connection: Connection, job: Job, done: Done) -> bool:
    """Finish the job and apply its effects, both or neither.

    Returns whether this attempt's outcome stands. That is also so on a second call, when the
    connection broke while the first was committing.
    """
    if not queue.holds(connection, job):
        return queue.finished_by(connection, job)
    outcome, number = done.outcome, job.version
    if job.model is not None:
        queue.add_totals(connection, job.model, done.counts)
        if done.new_version is not None:
            promote = job.parameters["options"].get("promote", False)
            at_start = job.parameters.get("deleted_through")
            version = done.new_version.register(connection, job.model, job.owner, promote, at_start)
            outcome, number = outcome.model_copy(update={"active": version.active}), version.number
    if done.checked is not None:
        feedback.record(connection, done.checked)
    return queue.finish(connection, job, outcome.model_dump(mode="json"), number)
