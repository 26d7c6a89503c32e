"""`pincom serve`."""

import gc
import ipaddress
import os
import signal
import socket
from contextlib import nullcontext
from functools import partial
from typing import TYPE_CHECKING

import click

from pincom.cli.worker import until_stopped
from pincom.errors import UnavailableError

if TYPE_CHECKING:
    from starlette.types import ASGIApp

    from pincom.jobs.bell import Bell
    from pincom.settings import Settings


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
    from pincom.worker.warming import compile_kernels

    configure_logging(settings.log_level)
    with _bind(host, port) as listener:
        if not ipaddress.ip_address(listener.getsockname()[0]).is_loopback:
            settings = settings.model_copy(update={"require_key": True})
        _announce(settings, listener)
        compile_kernels(settings)
        with running_jobs(settings) if jobs else nullcontext() as bell, until_stopped():
            _run_uvicorn(settings, bell, listener, workers)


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
    settings: Settings, bell: Bell | None, listener: socket.socket, workers: int
) -> None:
    import uvicorn
    from uvicorn.supervisors import Multiprocess

    from pincom.api.connections import WatchedProtocol
    from pincom.api.metrics_folder import metrics_folder

    config = uvicorn.Config(
        partial(_application, settings, bell),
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


def _application(settings: Settings, bell: Bell | None) -> ASGIApp:
    """Runs in each server process."""
    from pincom.api.app import create_app
    from pincom.logs import configure_logging
    from pincom.worker.process import when_parent_dies

    configure_logging(settings.log_level)
    # An orphan would keep the port from the server that replaces a killed one.
    when_parent_dies(lambda: os.kill(os.getpid(), signal.SIGTERM))
    app = create_app(settings, bell)
    # Without this, a full collection walks every imported module, and stalls the requests.
    gc.freeze()
    return app
