"""The queue's tables and queries. None commits, and each change relies on being the only writer."""

import secrets
from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

import sqlalchemy as sa
from sqlalchemy import Connection

from pincom.database import clock, metadata
from pincom.errors import BusyError, ConflictError, NotFoundError, PincomError, UnavailableError
from pincom.schemas.jobs import JobOutcome
from pincom.settings import MIB

_SHORT_KINDS = {"batch", "sweep", "inspection", "comparison", "feedback"}
_TINY_BYTES, _SHORT_BYTES = MIB, 32 * MIB
# Time enough for a slot with nothing to do to take a job.
_PASSED_OVER_SECONDS = 1
_TURN_SECONDS, _LONGEST_TURN_SECONDS = 3, 20

jobs = sa.Table(
    "jobs",
    metadata,
    sa.Column("id", sa.Text, primary_key=True),
    sa.Column("kind", sa.Text, nullable=False),
    sa.Column("owner", sa.Text, nullable=False),
    sa.Column("request_id", sa.Text, nullable=False),
    sa.Column("model", sa.Text),
    sa.Column("version", sa.Integer),
    sa.Column("parameters", sa.JSON, nullable=False),
    sa.Column("status", sa.Text, nullable=False, index=True),
    sa.Column("attempts", sa.Integer, nullable=False),
    # New for each attempt. It names the attempt's files, and only its holder may finish the job.
    sa.Column("lease", sa.Text),
    sa.Column("lease_ends_at", sa.Double),
    sa.Column("stage", sa.Text),
    sa.Column("progress", sa.Double, nullable=False),
    sa.Column("outcome", sa.JSON),
    sa.Column("created_at", sa.Double, nullable=False),
    sa.Column("started_at", sa.Double),
    sa.Column("finished_at", sa.Double),
    # The input's bytes, if the job should be short.
    sa.Column("size", sa.BigInteger),
    sa.Index("ix_jobs_owner_started_at", "owner", "started_at"),
)

# Counts that outlive the jobs that added to them, for metrics that are right on every replica.
totals = sa.Table(
    "job_totals",
    metadata,
    sa.Column("model", sa.Text, primary_key=True),
    sa.Column("counter", sa.Text, primary_key=True),
    sa.Column("total", sa.BigInteger, nullable=False),
)


@dataclass(frozen=True)
class Job:
    id: str
    kind: str
    owner: str
    request_id: str
    model: str | None
    version: int | None
    parameters: dict[str, Any]
    status: str = "queued"
    attempts: int = 0
    lease: str | None = None
    lease_ends_at: float | None = None
    stage: str | None = None
    progress: float = 0.0
    outcome: dict[str, Any] | None = None
    created_at: float = 0.0
    started_at: float | None = None
    finished_at: float | None = None
    size: int | None = None

    @property
    def folder(self) -> str:
        return f"jobs/{self.id}"

    @property
    def input_folder(self) -> str:
        return f"{self.folder}/input"

    @property
    def output_folder(self) -> str:
        """One for each attempt, so a worker that lost its lease cannot touch the result."""
        return f"{self.folder}/{self.lease}"

    @property
    def makes_version(self) -> bool:
        return self.kind in ("training", "refit", "adaptation")

    @property
    def artifact_key(self) -> str:
        """Where this attempt puts its version, so that its worker can clean up however it ends."""
        return f"versions/{self.id[:16]}{self.lease}"

    def require_done(self) -> JobOutcome:
        outcome = JobOutcome.model_validate(self.outcome or {})
        if self.status != "done":
            remedy = "Submit it again." if self.finished_at else "Wait until it is done."
            raise ConflictError(
                f"The job has no result, as its status is {self.status}. {outcome.error or remedy}",
                "job_not_done",
            )
        return outcome


def short_size(kind: str, input_bytes: int) -> int | None:
    """A job's `size`: None if it should be long, as it fits models or reads a large file."""
    return input_bytes if kind in _SHORT_KINDS and input_bytes < _SHORT_BYTES else None


def check_room(connection: Connection, job: Job, limit: int) -> None:
    """Each caller has `limit` places for tiny jobs, for other short ones, and for long ones."""
    if job.size is None:
        alike: sa.ColumnElement[bool] = jobs.c.size.is_(None)
    else:
        alike = jobs.c.size < _TINY_BYTES if job.size < _TINY_BYTES else jobs.c.size >= _TINY_BYTES
    waiting = sa.select(sa.func.count()).where(jobs.c.status == "queued", _of(job.owner), alike)
    if connection.execute(waiting).scalar_one() >= limit:
        raise BusyError(
            f"{limit} such jobs of yours are already waiting, the limit set by "
            "PINCOM_MAX_QUEUED_JOBS. Try again when some have finished.",
            "queue_full",
        )


def enqueue(connection: Connection, job: Job, limit: int) -> Job:
    check_room(connection, job, limit)
    connection.execute(jobs.insert().values({**vars(job), "created_at": clock(connection)}))
    return get(connection, job.id)


def get(connection: Connection, job_id: str, owner: str | None = None) -> Job:
    """Somebody else's job looks like one that does not exist."""
    found = _select(connection, jobs.c.id == job_id, _of(owner)) if job_id.isalnum() else []
    if not found:
        raise NotFoundError(
            "There is no such job. Check the id; finished jobs expire after a time.", "unknown_job"
        )
    return found[0]


def newest(connection: Connection, owner: str | None, limit: int) -> list[Job]:
    query = jobs.select().where(_of(owner)).order_by(jobs.c.created_at.desc()).limit(limit)
    return [Job(**row._asdict()) for row in connection.execute(query)]


def depth(connection: Connection) -> dict[str, int]:
    """How many jobs are queued and running."""
    counts = {"queued": 0, "running": 0}
    query = sa.select(jobs.c.status, sa.func.count()).where(jobs.c.status.in_(counts))
    return counts | dict(connection.execute(query.group_by(jobs.c.status)).all())


def unfinished(connection: Connection) -> set[str]:
    return set(connection.scalars(sa.select(jobs.c.id).where(jobs.c.finished_at.is_(None))))


def has_work(connection: Connection, short_only: bool = False) -> bool:
    """A look that takes no lock, for idle workers."""
    due = _waiting(short_only) | _abandoned(clock(connection))
    return connection.scalar(sa.select(jobs.c.id).where(due).limit(1)) is not None


def claim(
    connection: Connection, lease_seconds: float, max_attempts: int, short_only: bool = False
) -> Job | None:
    """Lease the next waiting job, after taking back those whose worker went silent.

    That is the oldest among the callers with the fewest long jobs running, so none waits for
    ever. With `short_only` it is the smallest of the caller whose last turn is longest ago.
    """
    now = clock(connection)
    for job in _select(connection, _abandoned(now)):
        retry(connection, job, max_attempts)
    theirs = jobs.alias()
    same_owner = theirs.c.owner == jobs.c.owner
    if short_only:
        last_turn = sa.select(sa.func.max(theirs.c.started_at)).where(same_owner)
        order: list[Any] = [sa.nulls_first(last_turn.scalar_subquery()), jobs.c.size]
    else:
        long_running = (theirs.c.status == "running") & theirs.c.size.is_(None)
        order = [sa.select(sa.func.count()).where(same_owner, long_running).scalar_subquery()]
    waiting = sa.select(jobs.c.id).where(_waiting(short_only)).order_by(*order, jobs.c.created_at)
    job_id = connection.scalar(waiting.limit(1))
    if job_id is None:
        return None
    connection.execute(
        jobs.update()
        .where(jobs.c.id == job_id)
        .values(
            status="running",
            attempts=jobs.c.attempts + 1,
            lease=secrets.token_hex(8),
            lease_ends_at=now + lease_seconds,
            started_at=now,
        )
    )
    return get(connection, job_id)


def renew(
    connection: Connection, job: Job, lease_seconds: float, stage: str | None, progress: float
) -> bool:
    """Extend the lease. False if the job was cancelled or given to another worker."""
    ends_at = clock(connection) + lease_seconds
    return _change_held(connection, job, lease_ends_at=ends_at, stage=stage, progress=progress)


def preempt(connection: Connection, job: Job) -> bool:
    """Put a short job back, last among those, if it has proved slow and keeps another waiting."""
    now = clock(connection)
    seconds = now - (job.started_at or now)
    if job.size is None or seconds < _TURN_SECONDS:
        return False
    # A compressed file can be much more work than its size says.
    shorter = jobs.c.size < (job.size // 2 if seconds < _LONGEST_TURN_SECONDS else _SHORT_BYTES)
    kept_waiting = (jobs.c.status == "queued") & (jobs.c.created_at < now - _PASSED_OVER_SECONDS)
    if not connection.scalar(sa.select(sa.exists().where(kept_waiting, shorter))):
        return False
    return _change_held(connection, job, size=_SHORT_BYTES) and release(connection, job)


def finish(connection: Connection, job: Job, outcome: dict[str, Any], version: int | None) -> bool:
    return _end(connection, job, "done", outcome=outcome, version=version, progress=1.0, stage=None)


def fail(connection: Connection, job: Job, error: PincomError) -> bool:
    return _end(connection, job, "failed", outcome={"error": error.message, "code": error.code})


def retry(connection: Connection, job: Job, max_attempts: int) -> bool:
    """Queue a job again after its worker died, unless that has happened too often."""
    if job.attempts < max_attempts:
        return _requeue(connection, job, job.attempts)
    error = UnavailableError(
        f"The worker died in each of {job.attempts} attempts at this job, most likely for lack "
        "of memory. Give the workers more, or send less data.",
        "worker_died",
    )
    return fail(connection, job, error)


def release(connection: Connection, job: Job) -> bool:
    """Queue a job again that was broken off through no fault of its own."""
    return _requeue(connection, job, job.attempts - 1)


def cancel(connection: Connection, job_id: str, owner: str | None) -> Job:
    job = get(connection, job_id, owner)
    if job.status in ("done", "failed"):
        raise ConflictError(f"The job has already ended as {job.status}.", "job_ended")
    if job.status != "cancelled":
        connection.execute(
            jobs.update()
            .where(jobs.c.id == job_id)
            .values(status="cancelled", finished_at=clock(connection))
        )
    return get(connection, job_id)


def expire(connection: Connection, finished_before: float) -> set[str]:
    """Forget old jobs, and return the ids of all that remain."""
    connection.execute(jobs.delete().where(jobs.c.finished_at < finished_before))
    return set(connection.scalars(sa.select(jobs.c.id)))


def add_totals(connection: Connection, model: str, counts: Mapping[str, int]) -> None:
    for counter, count in counts.items():
        row = totals.update().where(totals.c.model == model, totals.c.counter == counter)
        if not connection.execute(row.values(total=totals.c.total + count)).rowcount:
            connection.execute(totals.insert().values(model=model, counter=counter, total=count))


def all_totals(connection: Connection) -> list[tuple[str, str, int]]:
    return [(row.model, row.counter, row.total) for row in connection.execute(totals.select())]


def holds(connection: Connection, job: Job) -> bool:
    return bool(_select(connection, _held(job)))


def finished_by(connection: Connection, job: Job) -> bool:
    done = (jobs.c.id == job.id) & (jobs.c.status == "done") & (jobs.c.lease == job.lease)
    return bool(_select(connection, done))


def _select(connection: Connection, *conditions: sa.ColumnElement[bool]) -> list[Job]:
    return [Job(**row._asdict()) for row in connection.execute(jobs.select().where(*conditions))]


def _of(owner: str | None) -> sa.ColumnElement[bool]:
    return sa.true() if owner is None else jobs.c.owner == owner


def _waiting(short_only: bool) -> sa.ColumnElement[bool]:
    return (jobs.c.status == "queued") & (jobs.c.size.is_not(None) if short_only else sa.true())


def _abandoned(now: float) -> sa.ColumnElement[bool]:
    return (jobs.c.status == "running") & (jobs.c.lease_ends_at < now)


def _held(job: Job) -> sa.ColumnElement[bool]:
    return (jobs.c.id == job.id) & (jobs.c.status == "running") & (jobs.c.lease == job.lease)


def _change_held(connection: Connection, job: Job, **values: object) -> bool:
    return bool(connection.execute(jobs.update().where(_held(job)).values(**values)).rowcount)


def _requeue(connection: Connection, job: Job, attempts: int) -> bool:
    return _change_held(connection, job, status="queued", attempts=attempts, stage=None, progress=0)


def _end(connection: Connection, job: Job, status: str, **values: object) -> bool:
    return _change_held(connection, job, status=status, finished_at=clock(connection), **values)
