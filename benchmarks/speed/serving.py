"""Prediction over HTTP: single rows under load, and one large upload."""

import json
import os
import sys
import time
from collections.abc import Iterator
from itertools import product

import httpx
import pandas as pd

from benchmarks.speed import servers
from benchmarks.speed.bench import MODEL, Bench, Result, require_agreement
from benchmarks.speed.load import Load, drive

_CLIENTS, _SECONDS = 32, 4.0
_WORKERS = sorted({1, os.cpu_count() or 1})


def _measure(bench: Bench, server: servers.Server, loads: list[int]) -> dict[int, Load]:
    rows = bench.rows[:1000].tolist()
    bodies = [json.dumps(server.body(row)).encode() for row in rows]
    with servers.running(bench, server):
        expected = bench.model.predict_scores(bench.rows[:30]).predicted
        require_agreement(server.name, expected, [server.ask(row) for row in rows[:30]], 0.9)
        found = {n: drive(server.port, server.path, bodies, n, _SECONDS) for n in loads}
    print(server.name, server.variables, found, file=sys.stderr)
    return found


def _best(runs: list[tuple[str, dict[int, Load]]], clients: int) -> tuple[str, Load]:
    own = [(name, loads[clients]) for name, loads in runs if clients in loads]
    return max(own, key=lambda run: run[1].per_second if clients > 1 else -run[1].median)


def under_load(bench: Bench) -> Iterator[Result]:
    """Every server runs with one worker and with all cores, the peers with and without batching."""
    both = [1, _CLIENTS]
    ours = [("pincom", _measure(bench, servers.pincom(bench, w), both)) for w in _WORKERS]
    alone, crowded = (_best(ours, clients)[1] for clients in both)
    for engine, name, targets in (("sklearn", "scikit-learn", (100, 12)), ("onnx", "ONNX", (2, 3))):
        runs = []
        for peer, workers, batching in product(
            (servers.mlserver, servers.bentoml), _WORKERS, (0, 1)
        ):
            # Unbatched, scikit-learn cannot serve a crowd; batching only delays a lone client.
            loads = [_CLIENTS] if batching else both if engine == "onnx" else [1]
            server = peer(bench, engine, workers, bool(batching))
            runs.append((f"{server.name} on {name}", _measure(bench, server, loads)))
        peer_name, theirs = _best(runs, 1)
        yield Result(
            "HTTP, 1 client, median", peer_name, theirs.median, alone.median, "s", targets[0]
        )
        peer_name, theirs = _best(runs, _CLIENTS)
        work = f"HTTP, {_CLIENTS} clients"
        yield Result(work, peer_name, theirs.per_second, crowded.per_second, "/s", targets[1])
        yield Result(f"{work}, p99", peer_name, theirs.p99, crowded.p99, target=1)


def large_upload(bench: Bench) -> Iterator[Result]:
    server, table = servers.pincom(bench, 1), bench.csv(bench.many_rows)
    outputs = [bench.folder / f"{who}.csv" for who in ("ours", "theirs")]
    theirs = bench.run_peer("sklearn", "predict_table.py", bench.folder, table, outputs[1]).seconds
    address = f"http://127.0.0.1:{server.port}"
    with servers.running(bench, server), httpx.Client(base_url=address, timeout=120) as client:
        time.sleep(5)  # as for a server that has been up a while: its job process has started
        start = time.perf_counter()
        with table.open("rb") as file:
            job = client.post(f"/v1/models/{MODEL}/batches", files={"file": file}).json()
        while (job := client.get(f"/v1/jobs/{job['id']}").json())["status"] in (
            "queued",
            "running",
        ):
            time.sleep(0.1)
        outputs[0].write_bytes(
            client.get(f"/v1/jobs/{job['id']}/result").raise_for_status().content
        )
        ours = time.perf_counter() - start
    require_agreement("The script", *(pd.read_csv(path).predicted_class for path in outputs))
    work = f"Upload of {bench.many_rows:,} rows to finished download"
    yield Result(work, "pandas and scikit-learn script", theirs, ours, target=5)
