"""`pincom worker`."""

import signal
import time
from collections.abc import Iterator
from contextlib import contextmanager, suppress

import click


@click.command()
def worker() -> None:
    """Run the jobs that servers queue, until stopped.

    Any number of workers may share one database and store.
    """
    from pincom.logs import configure_logging
    from pincom.settings import load_settings
    from pincom.worker.pool import running_jobs
    from pincom.worker.warming import compile_kernels

    settings = load_settings()
    configure_logging(settings.log_level)
    compile_kernels(settings)
    with running_jobs(settings), until_stopped():
        # A signal that lands on another thread is handled only once this one wakes.
        while True:
            time.sleep(0.2)


@contextmanager
def until_stopped() -> Iterator[None]:
    """Ctrl-C or SIGTERM ends the block, and the command goes on to shut down in order."""

    def interrupt_on_signals() -> None:
        for number in (signal.SIGINT, signal.SIGTERM):
            signal.signal(number, signal.default_int_handler)

    interrupt_on_signals()
    with suppress(KeyboardInterrupt):
        yield
    # uvicorn's supervisor leaves its own handlers behind.
    interrupt_on_signals()
