"""The commands that run until stopped: `pincom serve`, `worker` and `demo`."""

import gc
import ipaddress
import json
import os
import shlex
import signal
import socket
import sys
import tempfile
import time
from collections.abc import Iterator
from contextlib import contextmanager, nullcontext, suppress
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING

import click

from pincom import outputs
from pincom.cli.output_checks import tidy_when_stopped
from pincom.cli.results import open_registry, train_and_describe
from pincom.errors import UnavailableError
from pincom.platforms import claim_address
from pincom.schemas.options import TrainOptions

if TYPE_CHECKING:
    from starlette.types import ASGIApp

    from pincom.jobs.wakeup import Wakeup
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
    settings: Settings, host: str, port: int, workers: int = 1, jobs: bool = True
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
        with running_jobs(settings) if jobs else nullcontext() as wakeup, _until_stopped():
            _run_uvicorn(settings, wakeup, listener, workers)


def _bind(host: str, port: int) -> socket.socket:
    """Take the address now, to fail early; uvicorn listens on it once the models are loaded."""
    listener = socket.socket(socket.AF_INET6 if ":" in host else socket.AF_INET)
    claim_address(listener)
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
    # Where the server's processes keep their counters, for any of them to add up.
    with outputs.temporary_folder(Path(tempfile.gettempdir(), "pincom-metrics")) as folder:
        (folder / "in use").touch()  # what a killed server left is removed only if not empty
        os.environ["PROMETHEUS_MULTIPROC_DIR"] = str(folder)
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
    with running_jobs(settings), _until_stopped():
        # A signal that lands on another thread is handled only once this one wakes.
        while True:
            time.sleep(0.2)


@contextmanager
def _until_stopped() -> Iterator[None]:
    """Ctrl-C or SIGTERM ends the block, and the command goes on to shut down in order."""

    def interrupt_on_signals() -> None:
        for number in (signal.SIGINT, signal.SIGTERM):
            signal.signal(number, signal.default_int_handler)

    interrupt_on_signals()
    with suppress(KeyboardInterrupt):
        yield
    # uvicorn's supervisor leaves its own handlers behind.
    interrupt_on_signals()


@click.command()
@click.option("--port", type=click.IntRange(1, 65535), default=8000, show_default=True)
def demo(port: int) -> None:
    """Train on bundled blood cells unless already done, then serve."""
    from pincom.settings import load_settings

    settings = load_settings()
    if "log_level" not in settings.model_fields_set:
        # A line for each request would scroll the instructions away.
        settings = settings.model_copy(update={"log_level": "warning"})
    _train_once()
    click.echo(_instructions(settings.home.resolve(), port))
    run_server(settings, host="127.0.0.1", port=port)


def _train_once() -> None:
    from pincom.workflows.demo import DEMO_MODEL, training_cells
    from pincom.workflows.train import fit_dataset

    with open_registry() as registry:
        if any(version.name == DEMO_MODEL for version in registry.versions()):
            return
    click.echo("Training on blood cells from Zheng et al. 2017 (10x Genomics).", err=True)
    cells, options = training_cells(), TrainOptions()
    train_and_describe(DEMO_MODEL, lambda _, progress: fit_dataset(cells, options, progress), True)


def _instructions(home: Path, port: int) -> str:
    """Write the held-out cells where the commands that are returned will find them."""
    from pincom.workflows.demo import DEMO_MODEL, held_out_cells, held_out_csv

    cells = held_out_cells()
    folder = home / "demo"
    folder.mkdir(exist_ok=True)
    request, table = folder / "cell.json", folder / "cells.csv"
    values = dict(zip(cells.features, cells.values[0].tolist(), strict=True))
    sample = {"id": cells.ids[0], "values": values}
    with tidy_when_stopped([request, table]):
        outputs.write(request, json.dumps({"samples": [sample], "precision": 0.9}))
        outputs.write(table, held_out_csv())
    address = f"http://127.0.0.1:{port}"
    model = f"{address}/v1/models/{DEMO_MODEL}"
    json_type = "Content-Type: application/json"
    # Another terminal has neither this working directory nor, perhaps, this environment.
    program = Path(sys.argv[0]).resolve() if Path(sys.argv[0]).stem == "pincom" else "pincom"
    batch = shlex.join([str(program), "predict", DEMO_MODEL, str(table)])
    return f"""
{len(cells.ids)} cells were held out. In another terminal, classify one (it is {cells.labels[0]}):

  {shlex.join(["curl", "-s", f"{model}/predict", "-H", json_type, "-d", f"@{request}"])}

All of them as a batch job, whose calls are then at /v1/jobs/ID/result:

  {shlex.join(["curl", "-s", f"{model}/batches", "-F", f"file=@{table}", "-F", "precision=0.9"])}

Or without the server:

  PINCOM_HOME={shlex.quote(str(home))} {batch}

The API is described at {address}/docs.

Open {address} in a browser. Ctrl+C stops the server.
"""
