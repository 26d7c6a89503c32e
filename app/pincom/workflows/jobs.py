"""A job's way through the database and the store: submitted, recorded, cleaned up, expired.

A worker's parent process imports this, so it must not import the scorer.
"""

from collections.abc import Callable, Mapping
from dataclasses import dataclass, field, replace

from sqlalchemy import Connection

from pincom.artifacts.store import made_before
from pincom.database import clock
from pincom.datasets.files import InputFiles
from pincom.errors import BusyError
from pincom.jobs import queue, uploads
from pincom.jobs.queue import Job
from pincom.jobs.uploads import SentFile
from pincom.registry import feedback, versions
from pincom.registry.catalog import Registry, StoredVersion, discard_reservations
from pincom.registry.feedback import CheckedBatch
from pincom.schemas.jobs import JobOutcome
from pincom.settings import Settings


def submit(
    registry: Registry,
    job: Job,
    files: Mapping[str, SentFile],
    limit: int,
    precheck: Callable[[InputFiles], None] | None,
) -> Job:
    """Store the files, then queue the job: once this returns, it survives any crash."""
    names = {role: file.name for role, file in files.items()}
    parameters = {**job.parameters, "files": names}
    if job.model is not None:
        parameters["deleted_through"] = registry.deleted_through(job.model)
    size = queue.short_size(job.kind, sum(file.size() for file in files.values()))
    job = replace(job, parameters=parameters, size=size)
    with registry.database.reading() as connection:
        queue.check_room(connection, job, limit)
    with registry.store.publish(job.input_folder) as folder:
        for role, file in files.items():
            file.save(folder / role)
        if precheck is not None:
            precheck(InputFiles.uploaded(names, folder.joinpath))
    try:
        with registry.database.writing() as connection:
            return queue.enqueue(connection, job, limit)
    except BusyError:
        registry.store.remove(job.folder)
        raise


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


def clean_up(registry: Registry, job: Job) -> None:
    """After an attempt. An ended job keeps only its result; until then another may be on."""
    if job.makes_version:
        # It stays if it was registered.
        registry.discard(job.artifact_key)
    with registry.database.reading() as connection:
        status = queue.get(connection, job.id).status
    if status not in ("queued", "running"):
        registry.store.remove_scratch(job.id)
        registry.store.forget(job.folder)
        registry.store.remove(job.input_folder if status == "done" else job.folder)


def remove_expired(settings: Settings, registry: Registry) -> None:
    """Remove expired jobs with their files, and what killed processes left behind."""
    retention = settings.job_retention_seconds
    with registry.database.writing() as connection:
        now = clock(connection)
        remaining = queue.expire(connection, now - retention)
        abandoned = now - settings.job_attempts * settings.job_timeout_hours * 3600
        discard_reservations(connection, before=abandoned)
        unfinished = queue.unfinished(connection)
    store = registry.store
    for name in store.names("jobs"):
        # A young folder without a row may be an upload that is about to be queued.
        if name not in remaining and made_before(name, now - retention):
            store.remove(f"jobs/{name}")
    registry.remove_discarded()
    registry.forget_deleted()
    # A job's folder is as old as the job, which may have waited for days.
    store.clear_scratch(before=abandoned, keep=unfinished)
    uploads.expire(store)
