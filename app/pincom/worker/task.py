"""A job as the code that does it sees it, and how its outcome becomes visible at once."""

from contextlib import AbstractContextManager
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from sqlalchemy import Connection

from pincom.artifacts.artifact import Artifact
from pincom.datasets.files import InputFiles
from pincom.jobs import queue
from pincom.jobs.queue import Job
from pincom.progress import Progress
from pincom.registry import feedback, versions
from pincom.registry.catalog import Registry, StoredVersion
from pincom.registry.feedback import CheckedBatch
from pincom.registry.versions import Version
from pincom.schemas.jobs import JobOutcome, ResultFile
from pincom.settings import Settings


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


def described(file: Path, media_type: str) -> ResultFile:
    return ResultFile(name=file.name, media_type=media_type, size=file.stat().st_size)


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
