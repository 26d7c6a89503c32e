"""The child process that tasks run in, so that a crash or a cancellation ends only the task."""

import gc
import logging
import multiprocessing
import os
import signal
import threading
import time
from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass
from importlib import import_module
from multiprocessing.connection import Connection
from pathlib import Path

from pincom.artifacts.store import storage_error
from pincom.errors import PincomError
from pincom.jobs.queue import Job
from pincom.logs import configure_logging, fields
from pincom.platforms import lower_priority
from pincom.progress import Progress
from pincom.settings import Settings
from pincom.workflows.jobs import Done

logger = logging.getLogger(__name__)

_SHORT_NICENESS, _NICENESS = 3, 10
_PROGRESS_SECONDS = 0.2
# Importing a kernel compiles it, or loads it from numba's cache.
_KERNELS = (
    "pincom.model.scorer",
    "pincom.acceptance.batch_summary",
    "pincom.datasets.text.kernel",
    "pincom.datasets.fingerprints",
    "pincom.fit.learners.distance",
    "pincom.fit.learners.forest",
    "pincom.fit.learners.moments",
)
# Plots and HDF5 would add a third to every task process, and are left to the jobs that use them.
_FOR_JOBS = (*_KERNELS, "pincom.fit.training")


@dataclass(frozen=True)
class Step:
    stage: str | None = None
    share: float = 0.0


class Died:
    """The process ended without an answer."""


Ending = Done | PincomError | Died


class TaskProcess:
    """Stays alive between tasks, to keep its imports and compiled kernels."""

    def __init__(self, settings: Settings, short_only: bool) -> None:
        context = multiprocessing.get_context("spawn")
        self._pipe, far_end = context.Pipe()
        self._process = context.Process(target=_serve, args=(far_end, settings, short_only))
        self._process.start()
        far_end.close()

    @property
    def alive(self) -> bool:
        return not self._pipe.closed and self._process.is_alive()

    def begin(self, job: Job) -> None:
        # If the process has just died, `receive` will say so.
        with suppress(OSError):
            self._pipe.send(job)

    def receive(self, timeout: float) -> Step | Ending | None:
        try:
            return self._pipe.recv() if self._pipe.poll(timeout) else None
        except EOFError, OSError:
            self.kill()
            return Died()

    def kill(self) -> None:
        self._process.kill()
        self._process.join()
        self._pipe.close()


def when_parent_dies(action: Callable[[], object]) -> None:
    """Run `action` once the process that spawned this one is gone, however it ended."""
    parent = multiprocessing.parent_process()
    if parent is None:
        return

    def watch() -> None:
        parent.join()
        action()

    threading.Thread(target=watch, daemon=True).start()


def _serve(pipe: Connection, settings: Settings, short_only: bool) -> None:
    # A signal to the whole process group is for the parent, which may let the task finish.
    signal.signal(signal.SIGINT, signal.SIG_IGN)
    signal.signal(signal.SIGTERM, signal.SIG_IGN)
    when_parent_dies(lambda: os._exit(1))
    # Predictions on the same machine go first, and then short jobs.
    lower_priority(_SHORT_NICENESS if short_only else _NICENESS)
    configure_logging(settings.log_level)
    # Imported here, as the parent has no use for the scorer.
    from pincom.worker.tasks import run_task

    _preload(until=pipe.poll)
    with suppress(EOFError, OSError):
        while True:
            job = pipe.recv()
            try:
                ending: Ending = run_task(job, settings, _reporter(pipe))
            except Exception as error:
                ending = _explain(error, job)
            pipe.send(ending)


def _reporter(pipe: Connection) -> Progress:
    lock = threading.Lock()
    last_stage, last_time = "", 0.0

    def report(stage: str, done: int, total: int) -> None:
        nonlocal last_stage, last_time
        with lock:
            if stage != last_stage or time.monotonic() > last_time + _PROGRESS_SECONDS:
                last_stage, last_time = stage, time.monotonic()
                pipe.send(Step(stage, min(done / total, 1.0) if total else 0.0))

    return report


def _explain(error: Exception, job: Job) -> PincomError:
    if isinstance(error, PincomError):
        return PincomError(error.message, error.code)
    logger.error("task raised", exc_info=error, extra=fields(job=job.id, request_id=job.request_id))
    if isinstance(error, OSError):
        return storage_error(error)
    if isinstance(error, MemoryError):
        return PincomError(
            "The worker ran out of memory. Give it more, or send less data.", "out_of_memory"
        )
    return PincomError(
        f"The job met a fault in pincom ({type(error).__name__}). Please report it, with the "
        f"worker's log lines for job {job.id}.",
        "internal_error",
    )


def compile_kernels(settings: Settings) -> None:
    """Fill numba's cache, so that the processes that this one starts compile nothing.

    Call it before numba is imported, which reads its settings once.
    """
    if not os.access(Path(__file__).parent, os.W_OK):
        os.environ.setdefault("NUMBA_CACHE_DIR", str(settings.home / "kernels"))
    for name in (*_KERNELS, "pincom.api.json_scan"):
        import_module(name)


def _preload(until: Callable[[], bool]) -> None:
    """Import what jobs need, giving way as soon as `until` says that one has come."""
    for name in _FOR_JOBS:
        if until():
            break
        import_module(name)
    # A collection would walk the libraries' objects, and free none.
    gc.freeze()
