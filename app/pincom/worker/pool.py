"""A worker: its slots, and the sweep that removes what has expired."""

import logging
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor, wait
from contextlib import closing, contextmanager, suppress

from pincom.artifacts.store import made_before
from pincom.database import clock
from pincom.errors import UnavailableError
from pincom.jobs import queue, uploads
from pincom.jobs.wakeup import Wakeup
from pincom.logs import fields
from pincom.registry import reservations
from pincom.registry.catalog import Registry
from pincom.settings import Settings
from pincom.worker.slot import Shutdown, Slot

logger = logging.getLogger(__name__)

_SWEEP_SECONDS = 600


@contextmanager
def running_jobs(settings: Settings) -> Iterator[Wakeup]:
    """Run jobs in the background. At the block's end they finish or go back to the queue.

    The wakeup makes an idle slot look at the queue at once.
    """
    shutdown = Shutdown()
    with Registry.open(settings) as registry, closing(Wakeup()) as wakeup:
        kinds = [False] * settings.job_slots + [True]
        slots = [Slot(settings, registry, shutdown, wakeup, short_only) for short_only in kinds]
        with ThreadPoolExecutor(len(slots) + 1) as threads:
            try:
                running = [threads.submit(slot.run) for slot in slots]
                threads.submit(_sweep_often, settings, registry, shutdown)
                logger.info("worker started", extra=fields(slots=settings.job_slots))
                yield wakeup
                shutdown.request(settings.shutdown_seconds)
                # A second Ctrl-C cuts the wait short.
                with suppress(KeyboardInterrupt):
                    wait(running)
            finally:
                shutdown.request(0)


def sweep(settings: Settings, registry: Registry) -> None:
    """Remove expired jobs with their files, and what killed processes left behind."""
    retention = settings.job_retention_seconds
    with registry.database.writing() as connection:
        now = clock(connection)
        remaining = queue.expire(connection, now - retention)
        abandoned = now - settings.job_attempts * settings.job_timeout_hours * 3600
        reservations.discard_older(connection, abandoned)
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


def _sweep_often(settings: Settings, registry: Registry, shutdown: Shutdown) -> None:
    while not shutdown.requested.is_set():
        try:
            sweep(settings, registry)
        except UnavailableError as error:
            logger.warning("sweep put off", extra=fields(code=error.code))
        except Exception:
            logger.exception("sweep fault")
        shutdown.requested.wait(min(_SWEEP_SECONDS, settings.job_retention_seconds / 4))
