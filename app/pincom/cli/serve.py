"""`pincom serve` and `pincom worker`."""

import fcntl
import gc
import ipaddress
import os
import shutil
import signal
import socket
import tempfile
import time
from collections.abc import Iterator
from contextlib import contextmanager, nullcontext, suppress
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING

import click

from pincom.errors import UnavailableError

if TYPE_CHECKING:
    from starlette.types import ASGIApp

    from pincom.jobs.wakeup import Wakeup
    from pincom.settings import Settings

_METRICS_PREFIX = "pincom-metrics-"
_MARK = "locked"


@click.command()
@click.option(
    "--host", default="127.0.0.1", show_default=True, help="Any but loopback makes keys required."
)
@click.option("--port", type=click.IntRange(0, 65535), default=8000, show_default=True)
@click.option(
    "--workers", type=click.IntRange(1), default=1, show_default=True, help="Server processes."
)
@click.option(
    "--jobs/--no-jobs", default=True, help="Run jobs here too, or leave them to `pincom worker`."
)
def serve(host: str, port: int, workers: int, jobs: bool) -> None:
    """Serve the registered models over HTTP."""
    from pincom.settings import load_settings

    run_server(load_settings(), host, port, workers, jobs)


def run_server(
    settings: Settings,
    host: str = "127.0.0.1",
    port: int = 8000,
    workers: int = 1,
    jobs: bool = True,
) -> None:
    """Serve until Ctrl-C or SIGTERM."""
    from pincom.logs import configure_logging
    from pincom.worker.pool import running_jobs
    from pincom.worker.process import compile_kernels

    configure_logging(settings.log_level)
    with _bind(host, port) as listener:
        if not ipaddress.ip_address(listener.getsockname()[0]).is_loopback:
            settings = settings.model_copy(update={"require_key": True})
        _announce(settings, listener)
        compile_kernels(settings)
        with running_jobs(settings) if jobs else nullcontext() as wakeup, until_stopped():
            _run_uvicorn(settings, wakeup, listener, workers)


def _bind(host: str, port: int) -> socket.socket:
    """Take the address now, to fail early; uvicorn listens on it once the models are loaded."""
    listener = socket.socket(socket.AF_INET6 if ":" in host else socket.AF_INET)
    listener.setsockopt(socket.SOL_SOCKET, socket.SO_REUSEADDR, 1)
    try:
        listener.bind((host, port))
    except OSError as error:
        listener.close()
        raise UnavailableError(
            f"Cannot listen on {host} port {port}: {error.strerror}. Choose another --port or "
            "--host.",
            "address_unavailable",
        ) from error
    return listener


def _announce(settings: Settings, listener: socket.socket) -> None:
    import logging

    from pincom.logs import fields
    from pincom.registry import keys
    from pincom.registry.catalog import Registry

    logger = logging.getLogger(__name__)
    host, port = listener.getsockname()[:2]
    url = f"http://[{host}]:{port}" if ":" in host else f"http://{host}:{port}"
    with Registry.open(settings) as registry, registry.database.reading() as connection:
        if settings.require_key and not keys.callers(connection):
            remedy = "pincom keys create NAME --scope admin"
            logger.warning("keys are required and none exists", extra=fields(remedy=remedy))
    logger.info("starting", extra=fields(url=url, keys_required=settings.require_key))


def _run_uvicorn(
    settings: Settings, wakeup: Wakeup | None, listener: socket.socket, workers: int
) -> None:
    import uvicorn
    from uvicorn.supervisors import Multiprocess

    from pincom.api.connections import WatchedProtocol

    config = uvicorn.Config(
        partial(_application, settings, wakeup),
        factory=True,
        workers=workers,
        lifespan="on",
        http=WatchedProtocol,
        ws="none",
        log_config=None,
        access_log=False,
        proxy_headers=False,
        server_header=False,
        # By default longer than clients and proxies keep a connection, so they close it first.
        timeout_keep_alive=settings.idle_seconds,
        timeout_graceful_shutdown=settings.shutdown_seconds,
        timeout_worker_healthcheck=60,
    )
    if workers == 1:
        server = uvicorn.Server(config)
        server.run([listener])
        if not server.started:
            raise UnavailableError("The server did not start; its log above says why.")
        return
    with metrics_folder():
        Multiprocess(config, sockets=[listener]).run()


def _application(settings: Settings, wakeup: Wakeup | None) -> ASGIApp:
    """Runs in each server process."""
    from pincom.api.app import create_app
    from pincom.logs import configure_logging
    from pincom.worker.process import when_parent_dies

    configure_logging(settings.log_level)
    # An orphan would keep the port from the server that replaces a killed one.
    when_parent_dies(lambda: os.kill(os.getpid(), signal.SIGTERM))
    app = create_app(settings, wakeup)
    # Without this, a full collection walks every imported module, and stalls the requests.
    gc.freeze()
    return app


@click.command()
def worker() -> None:
    """Run the jobs that servers queue, until stopped.

    Any number of workers may share one database and store.
    """
    from pincom.logs import configure_logging
    from pincom.settings import load_settings
    from pincom.worker.pool import running_jobs
    from pincom.worker.process import compile_kernels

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


@contextmanager
def metrics_folder() -> Iterator[None]:
    """Where the processes that start inside the block keep counters, for any of them to add up.

    A server holds a lock on its folder, so those that killed servers left can be told and removed.
    """
    for folder in Path(tempfile.gettempdir()).glob(f"{_METRICS_PREFIX}*"):
        # One without the mark may be about to be locked.
        with suppress(OSError):
            if (folder / _MARK).exists():
                with _locked(folder):
                    shutil.rmtree(folder)
    with tempfile.TemporaryDirectory(prefix=_METRICS_PREFIX) as own, _locked(Path(own)):
        Path(own, _MARK).touch()
        os.environ["PROMETHEUS_MULTIPROC_DIR"] = own
        yield


@contextmanager
def _locked(folder: Path) -> Iterator[None]:
    descriptor = os.open(folder, os.O_RDONLY | os.O_DIRECTORY)
    try:
        fcntl.flock(descriptor, fcntl.LOCK_EX | fcntl.LOCK_NB)
        yield
    finally:
        os.close(descriptor)
