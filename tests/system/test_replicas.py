"""Several server processes, and several machines' worth of them, acting as one service."""

import subprocess
import threading
from concurrent.futures import ThreadPoolExecutor

import httpx
import pytest

from tests.harness import tables
from tests.harness.deployment import Api, Deployment, corrupt
from tests.harness.processes import PINCOM, Program, clean_environment, free_port, wait_for

NEW_CONNECTION = {"Connection": "close"}


def test_promotion_and_rollback_reach_every_replica_without_a_failed_request(deployment):
    deployment.add_model()
    deployment.add_model(swapped=True)
    replicas = [deployment.serve("--no-jobs") for _ in range(2)]
    expected = {n: replicas[0].api.predict(f"cells@{n}", 3).json()["predictions"] for n in (1, 2)}
    assert expected[1] != expected[2]
    seen, stop = {replica.port: [] for replica in replicas}, threading.Event()

    def load(port):
        with Api(port) as api:
            while not stop.wait(0.002):
                answer = api.predict(rows=3).raise_for_status().json()
                assert answer["predictions"] == expected[answer["version"]]
                if seen[port][-1:] != [answer["version"]]:
                    seen[port].append(answer["version"])

    def all_have_seen(versions):
        return any(run.done() for run in runs) or all(got == versions for got in seen.values())

    with ThreadPoolExecutor() as threads:
        runs = [threads.submit(load, port) for port in seen]
        try:
            wait_for(lambda: all_have_seen([1]))
            deployment.run("models", "promote", "cells@2")
            wait_for(lambda: all_have_seen([1, 2]))
            replicas[1].api.post("/v1/models/cells/rollback").raise_for_status()
            wait_for(lambda: all_have_seen([1, 2, 1]))
        finally:
            stop.set()
    assert [run.result() for run in runs] == [None, None]


def test_when_the_active_version_turns_out_corrupt_the_old_one_answers(sqlite_deployment):
    deployment, registry = sqlite_deployment, sqlite_deployment.registry
    deployment.add_model()
    api = deployment.serve("--no-jobs", refresh_seconds=3600).api
    second = deployment.add_model(swapped=True)
    mend = corrupt(registry, second)
    assert api.post("/v1/models/cells@2/promote").json()["code"] == "corrupt_artifact"

    mend()
    registry.promote("cells@2")
    corrupt(registry, second)
    deployment.add_model("unrelated")
    api.delete("/v1/models/unrelated")  # makes the server refresh now
    answer = api.predict().json()
    assert answer["version"] == 1
    assert "cells@2 is corrupt" in answer["warnings"][0]
    ready = [api.get(f"/v2/models/cells{at}/ready") for at in ("", "/versions/2", "/versions/1")]
    assert [one.status_code for one in ready] == [503, 503, 200]
    assert "cells@2 is corrupt" in ready[0].json()["error"]


def test_metrics_add_up_over_server_processes_and_workers(sqlite_deployment):
    sqlite_deployment.add_model()
    server = sqlite_deployment.serve("--workers", "2")
    wait_for(lambda: server.log.read_text().count("startup complete") == 2)
    body = tables.request_body(9, precision=0.97)
    body["samples"].append({"id": "blank", "values": [None] * len(tables.FEATURES)})
    accepted = 0
    # Each process in turn is the only one that can take a connection.
    processes = [
        p for p in server.spawned() if any(c.status == "LISTEN" for c in p.net_connections())
    ]
    assert len(processes) == 2
    for idle in processes:
        idle.suspend()
        answer = server.api.post("/v1/models/cells/predict", json=body, headers=NEW_CONNECTION)
        accepted += answer.json()["summary"]["accepted"]
        idle.resume()
    batch = server.api.done(server.api.batch(50))["summary"]

    metric = server.api.metric
    assert metric("pincom_rows_total", model="cells") == 20
    assert metric("pincom_accepted_rows_total") == accepted > 0
    assert metric("pincom_withheld_rows_total") == 20 - accepted
    assert metric("pincom_withheld_rows_total", reason="no_values") == 2
    assert metric("pincom_http_request_seconds_count", route="/v1/models/{name}/predict") == 2
    assert (
        metric("pincom_http_requests_total", route="/v1/models/{name}/batches", status="202") == 1
    )
    assert metric("pincom_batch_rows_total") == 50
    assert metric("pincom_batch_accepted_rows_total") == batch["accepted"]

    server.kill()
    assert wait_for(lambda: not server.group(), "the orphans to end")


@pytest.fixture
def s3(peers, tmp_path):
    """A local S3 server with one bucket, and the variables that lead to it and nowhere else."""
    port = free_port()
    command = [*peers, "moto_server", "--host", "127.0.0.1", "--port", str(port)]
    with Program(command, clean_environment(), tmp_path / "s3.log") as server:
        server.wait_for_port(port)
        endpoint = f"http://127.0.0.1:{port}"
        httpx.put(f"{endpoint}/pincom", trust_env=False).raise_for_status()
        server.variables = {
            "AWS_ENDPOINT_URL": endpoint,
            "FSSPEC_S3_ENDPOINT_URL": endpoint,
            "AWS_ACCESS_KEY_ID": "dummy",
            "AWS_SECRET_ACCESS_KEY": "dummy",
            "AWS_DEFAULT_REGION": "us-east-1",
            "AWS_EC2_METADATA_DISABLED": "true",
            "AWS_CONFIG_FILE": str(tmp_path / "absent"),
            "AWS_SHARED_CREDENTIALS_FILE": str(tmp_path / "absent"),
            "AWS_MAX_ATTEMPTS": "1",
        }
        yield server


def test_machines_that_share_only_postgresql_and_s3_work_as_one(tmp_path, postgres, s3):
    def machine(name):
        return {"home": tmp_path / name, "store_url": "s3://pincom/lab"}

    with Deployment(tmp_path, database_url=postgres.new_database()) as deployment:
        deployment.variables |= s3.variables
        mistyped = deployment.environment(store_url="s3://pincon/lab")
        refusal = subprocess.run([*PINCOM, "models", "list"], env=mistyped, capture_output=True)
        assert (refusal.returncode, b"no bucket 'pincon'" in refusal.stderr) == (1, True)

        deployment.work(**machine("worker"))
        first, second = (deployment.serve("--no-jobs", **machine(name)).api for name in "ab")
        first.done(first.train("cells"))
        assert second.predict().raise_for_status().json() == first.predict().json()

        file = tmp_path / "cells.csv"
        file.write_bytes(tables.table(30, seed=1))
        batch = first.batch(30)
        assert second.result(batch) == deployment.run("predict", "cells", file, **machine("laptop"))
        labels = second.submit(f"/v1/jobs/{batch}/labels", tables.table(30, labelled=True))
        assert first.done(labels)["feedback"]["checked"] > 0
        assert not list(tmp_path.glob("*/versions")), "a version lies outside the store"

        s3.kill_group()
        assert second.predict().status_code == 200
        refusal = first.upload("/v1/models/cells/batches", tables.table(3))
        assert (refusal.status_code, refusal.json()["code"]) == (503, "storage_unavailable")
