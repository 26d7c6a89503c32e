"""A worker: each slot claims a job, keeps its lease while a child runs it, and records it."""

import logging
import threading
import time
from collections.abc import Callable, Iterator
from concurrent.futures import ThreadPoolExecutor, wait
from contextlib import closing, contextmanager, suppress

from sqlalchemy import Connection

from pincom.errors import ConflictError, PincomError, UnavailableError
from pincom.jobs import queue
from pincom.jobs.queue import Job
from pincom.jobs.wakeup import Wakeup
from pincom.logs import fields
from pincom.registry.catalog import Registry
from pincom.settings import Settings
from pincom.worker.process import Died, Ending, Step, TaskProcess
from pincom.workflows.jobs import Done, check_wanted, clean_up, record, remove_expired

logger = logging.getLogger(__name__)

_POLL_SECONDS = 0.2
_HEARTBEAT_SECONDS = 0.4
_RETRY_SECONDS = 1.0
_EXPIRY_SECONDS = 600


@contextmanager
def running_jobs(settings: Settings) -> Iterator[Wakeup]:
    """Run jobs in the background. At the block's end they finish or go back to the queue.

    The wakeup makes an idle slot look at the queue at once.
    """
    shutdown = Shutdown()
    with Registry.open(settings) as registry, closing(Wakeup()) as wakeup:
        kinds = [False] * settings.job_slots + [True]
        slots = [Slot(settings, registry, shutdown, short_only) for short_only in kinds]
        with ThreadPoolExecutor(len(slots) + 1) as threads:
            try:
                running = [threads.submit(slot.run, wakeup) for slot in slots]
                threads.submit(_expire_often, settings, registry, shutdown)
                logger.info("worker started", extra=fields(slots=settings.job_slots))
                yield wakeup
                shutdown.request(settings.shutdown_seconds)
                # A second Ctrl-C cuts the wait short.
                with suppress(KeyboardInterrupt):
                    wait(running)
            finally:
                shutdown.request(0)


def _expire_often(settings: Settings, registry: Registry, shutdown: Shutdown) -> None:
    while not shutdown.requested.is_set():
        try:
            remove_expired(settings, registry)
        except UnavailableError as error:
            logger.warning("sweep put off", extra=fields(code=error.code))
        except Exception:
            logger.exception("sweep fault")
        shutdown.requested.wait(min(_EXPIRY_SECONDS, settings.job_retention_seconds / 4))


class Shutdown:
    """A request to stop, and the time that running jobs get after it."""

    def __init__(self) -> None:
        self.requested = threading.Event()
        self._deadline = float("inf")

    def request(self, grace_seconds: float) -> None:
        self._deadline = time.monotonic() + grace_seconds
        self.requested.set()

    @property
    def overdue(self) -> bool:
        return time.monotonic() >= self._deadline


class Slot:
    """With `short_only` it takes no long job, so that short ones need not wait for any."""

    def __init__(
        self, settings: Settings, registry: Registry, shutdown: Shutdown, short_only: bool
    ) -> None:
        self._short_only = short_only
        self._settings = settings
        self._registry = registry
        self._database = registry.database
        self._shutdown = shutdown
        self._process = TaskProcess(settings, short_only)

    def run(self, wakeup: Wakeup) -> None:
        try:
            while not self._shutdown.requested.is_set():
                wakeup.wait(self._run_next())
        finally:
            self._process.kill()

    def _run_next(self) -> float:
        """Run the next job if there is one, and return how long to wait."""
        try:
            # Replaced before the next job comes, so that it need not wait for the start.
            if not self._process.alive:
                self._process.kill()
                self._process = TaskProcess(self._settings, self._short_only)
            if (job := self._claim()) is None:
                return _POLL_SECONDS
            _log("job started", job, attempt=job.attempts)
            try:
                self._record(job, self._supervise(job))
            except ConflictError as refusal:
                self._record(job, refusal)
            clean_up(self._registry, job)
        except UnavailableError as error:
            logger.warning("worker is waiting", extra=fields(code=error.code))
            return _RETRY_SECONDS
        except Exception:
            # The job's lease runs out, and it is tried again like any abandoned one.
            logger.exception("worker fault")
            self._process.kill()
            return _RETRY_SECONDS
        return 0

    def _claim(self) -> Job | None:
        with self._database.reading() as connection:
            if not queue.has_work(connection, self._short_only):
                return None
        with self._database.writing() as connection:
            seconds, attempts = self._settings.job_lease_seconds, self._settings.job_attempts
            return queue.claim(connection, seconds, attempts, self._short_only)

    def _supervise(self, job: Job) -> Ending | None:
        """Follow the task to its end. None if it was broken off through no fault of its own."""
        with self._database.reading() as connection:
            check_wanted(connection, job)
        self._process.begin(job)
        step, renewed_at = Step(), time.monotonic()
        deadline = renewed_at + self._settings.job_timeout_hours * 3600
        while time.monotonic() < deadline:
            message = self._process.receive(_HEARTBEAT_SECONDS / 2)
            if isinstance(message, Step):
                step = message
            elif message is not None:
                return message
            if time.monotonic() > renewed_at + _HEARTBEAT_SECONDS:
                if self._shutdown.overdue or not self._renew(job, step):
                    self._process.kill()
                    return None
                renewed_at = time.monotonic()
        self._process.kill()
        return PincomError(
            f"The job ran longer than {self._settings.job_timeout_hours:g} hours, the limit set "
            "by PINCOM_JOB_TIMEOUT_HOURS. Ask for fewer members, folds or repeats.",
            "job_timeout",
        )

    def _renew(self, job: Job, step: Step) -> bool:
        try:
            with self._database.writing() as connection:
                check_wanted(connection, job)
                if self._short_only and queue.preempt(connection, job):
                    return False
                seconds = self._settings.job_lease_seconds
                return queue.renew(connection, job, seconds, step.stage, step.share)
        except ConflictError:
            self._process.kill()
            raise
        except UnavailableError:
            # Work on: if another worker takes the job meanwhile, this outcome is refused.
            return True

    def _record(self, job: Job, ending: Ending | None) -> None:
        if isinstance(ending, Done):
            if self._commit(record, job, ending):
                _log("job done", job)
            else:
                _log("job outcome discarded", job)
                self._registry.store.remove(job.output_folder)
        elif isinstance(ending, Died):
            self._commit(queue.retry, job, self._settings.job_attempts)
            _log("job lost its process", job)
        elif ending is None or ending.code == "database_unavailable":
            self._commit(queue.release, job)
            _log("job broken off", job)
        elif self._commit(queue.fail, job, ending):
            _log("job failed", job, code=ending.code)

    def _commit[*Args](self, change: Callable[[Connection, *Args], bool], *args: *Args) -> bool:
        """Commit `change`, waiting for the database for as long as this worker lives."""
        while not self._shutdown.overdue:
            with suppress(UnavailableError), self._database.writing() as connection:
                return change(connection, *args)
            time.sleep(_RETRY_SECONDS)
        with self._database.writing() as connection:
            return change(connection, *args)


def _log(event: str, job: Job, **more: object) -> None:
    logger.info(event, extra=fields(job=job.id, kind=job.kind, request_id=job.request_id, **more))
