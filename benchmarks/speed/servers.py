"""Start pincom, MLServer or BentoML on loopback, and speak each one's JSON."""

import json
import os
import signal
import subprocess
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from typing import Any

import httpx

from benchmarks.processes import PINCOM
from benchmarks.speed.bench import MODEL, PEERS, Bench
from tests.harness.processes import free_port

_PATIENCE_SECONDS = 120


@dataclass(frozen=True)
class Server:
    name: str
    port: int
    command: list[Any]
    variables: dict[str, str]
    path: str
    body: Callable[[list[float]], Any]
    predicted: Callable[[Any], int]

    def ask(self, row: list[float]) -> int:
        reply = httpx.post(f"http://127.0.0.1:{self.port}{self.path}", json=self.body(row))
        return self.predicted(reply.raise_for_status().json())


def pincom(bench: Bench, workers: int) -> Server:
    port, classes = free_port(), bench.model.scorer_.classes
    return Server(
        f"pincom, {workers} workers",
        port,
        [PINCOM, "serve", "--port", port, "--workers", workers],
        {},
        f"/v1/models/{MODEL}/predict",
        lambda row: {"samples": [{"id": "g1", "values": row}]},
        lambda reply: classes.index(reply["predictions"][0]["predicted_class"]),
    )


def mlserver(bench: Bench, engine: str, workers: int, batching: bool) -> Server:
    port, folder = free_port(), bench.folder / "mlserver"
    folder.mkdir(exist_ok=True)
    ports = {"http_port": port, "grpc_port": free_port(), "metrics_port": free_port()}
    # With one worker, MLServer is quickest when it predicts in its own process.
    settings = {"host": "127.0.0.1", "parallel_workers": workers * (workers > 1), **ports}
    settings |= {"debug": False, "metrics_endpoint": None, "metrics_dir": str(folder / "metrics")}
    settings |= {"environments_dir": str(folder / "environments")}
    model = {"name": MODEL, "implementation": "mlserver_model.Served"}
    model |= {"max_batch_size": 32, "max_batch_time": 0.01} if batching else {}
    (folder / "settings.json").write_text(json.dumps(settings))
    (folder / "model-settings.json").write_text(json.dumps(model))
    return Server(
        "MLServer",
        port,
        [bench.program("mlserver", "mlserver"), "start", folder],
        {"PEER_ENGINE": engine},
        f"/v2/models/{MODEL}/infer",
        lambda row: {
            "inputs": [{"name": "x", "shape": [1, len(row)], "datatype": "FP64", "data": row}]
        },
        lambda reply: int(reply["outputs"][0]["data"][0]),
    )


def bentoml(bench: Bench, engine: str, workers: int, batching: bool) -> Server:
    port, program = free_port(), bench.program("bentoml", "bentoml")
    return Server(
        "BentoML",
        port,
        [program, "serve", "bento_service:Served", "--host", "127.0.0.1", "--port", port],
        {"PEER_ENGINE": engine, "PEER_WORKERS": str(workers), "PEER_BATCHING": str(int(batching))},
        "/predict",
        lambda row: {"rows": [row]},
        lambda reply: int(reply[0][0]),
    )


@contextmanager
def running(bench: Bench, server: Server) -> Iterator[Server]:
    """From the first answer until the block ends."""
    variables = bench.variables | server.variables | {"PYTHONPATH": str(PEERS)}
    log, deadline = bench.folder / "server.log", time.monotonic() + _PATIENCE_SECONDS
    with log.open("w") as output:
        process = subprocess.Popen(
            list(map(str, server.command)),
            cwd=bench.folder,
            env=variables,
            stdout=output,
            stderr=output,
            start_new_session=True,
        )
    try:
        while True:
            with suppress(httpx.HTTPError):
                server.ask(bench.rows[0].tolist())
                break
            if process.poll() is not None or time.monotonic() > deadline:
                raise RuntimeError(f"{server.name} did not start:\n{log.read_text()[-3000:]}")
            time.sleep(0.2)
        yield server
    finally:
        process.terminate()
        with suppress(subprocess.TimeoutExpired):
            process.wait(20)
        with suppress(ProcessLookupError):
            os.killpg(process.pid, signal.SIGKILL)
