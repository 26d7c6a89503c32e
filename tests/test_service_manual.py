"""The examples of the pages on the HTTP API, deployment and the registry."""

import json
import re
import shlex
import shutil
import sys

import pytest

from pincom.registry.catalog import Registry
from pincom.schemas.predictions import PredictRequest, PredictResponse
from pincom.settings import Settings
from pincom.workflows.demo import held_out_cells, held_out_csv
from tests.harness import tables
from tests.harness.demo import with_demo
from tests.harness.deployment import Api, Deployment
from tests.harness.fixtures import need
from tests.harness.manual import DOCS, examples, run_shell, text
from tests.harness.processes import output_of, wait_for


def flags_of(command, script):
    (line,) = re.findall(rf"^pincom {command}\b(.*)", script, re.MULTILINE)
    return shlex.split(line, comments=True)


def test_the_curl_examples_predict_run_jobs_and_send_labels_back(site, tmp_path):
    need(shutil.which("curl") and shutil.which("jq"), "curl or jq")
    script = examples("http-api.md", "sh", port=with_demo(site).server.port)
    printed = run_shell(script, tmp_path)

    answer = PredictResponse.model_validate_json((tmp_path / "answer.json").read_text())
    assert answer.predictions[0].predicted_class
    for name, precision in {"calls.csv": 0.9, "calls-95.csv": 0.95}.items():
        job = site.api.submit("/v1/models/demo/batches", held_out_csv(), precision=precision)
        assert (tmp_path / name).read_bytes() == site.api.result(job)
    batch, pooled = map(json.loads, printed.splitlines()[-2:])
    assert 0 < batch["correct"] <= batch["checked"] <= pooled["checked"]


def test_the_json_example_is_a_valid_request():
    request = PredictRequest.model_validate_json(examples("http-api.md", "json"))
    assert set(request.samples[0].values) <= set(held_out_cells().features)


def test_the_tritonclient_example_gives_the_native_calls(site, peers, tmp_path):
    (tmp_path / "cells.csv").write_bytes(held_out_csv())
    script = examples("http-api.md", "python", port=with_demo(site).server.port)
    printed = output_of(*peers, "python", "-c", script, folder=tmp_path).decode()
    native = site.api.done(site.api.submit("/v1/models/demo/batches", held_out_csv()))["summary"]
    assert printed.startswith(f"{native['accepted']} accepted")


def test_one_machine_serves_logs_and_counts_as_the_page_says(sqlite_deployment):
    sqlite_deployment.add_model()
    flags = flags_of("serve", examples("deployment.md", "sh", "One machine"))
    server = sqlite_deployment.serve(*flags)
    assert server.api.predict(precision=1).status_code == 200
    server.api.done(server.api.batch())

    shown = json.loads(examples("deployment.md", "json"))
    (logged,) = wait_for(lambda: [x for x in server.log_lines() if shown["route"] in x.values()])
    assert logged.keys() == shown.keys()
    named = set(re.findall(r"`(pincom_\w+)`", text("deployment.md", "Metrics")))
    assert named == set(re.findall(r"^# TYPE (pincom_\w+)", server.api.get("/metrics").text, re.M))


def test_a_key_is_made_listed_and_revoked(sqlite_deployment, tmp_path):
    server = sqlite_deployment.serve("--no-jobs", require_key=True)
    *making, revoking = examples("deployment.md", "sh", "Keys").splitlines()
    variables = sqlite_deployment.environment()
    key, listing = run_shell("\n".join(making), tmp_path, **variables).split("\n", 1)
    assert "sequencer" in listing
    with Api(server.port, key) as api:
        assert api.get("/v1/server").json()["scope"] == "predict"
        run_shell(revoking, tmp_path, **variables)
        wait_for(lambda: api.get("/v1/server").status_code == 401, "the key to be refused")


def test_several_machines_share_a_database_and_a_store(tmp_path, postgres):
    script = examples("deployment.md", "sh", "Several machines")
    ours = {"DATABASE_URL": postgres.new_database(), "STORE_URL": str(tmp_path / "store")}
    exported = re.findall(r"^export PINCOM_(\w+)=", script, re.MULTILINE)
    with Deployment(tmp_path, **{name.lower(): ours[name] for name in exported}) as deployment:
        server = deployment.serve(*flags_of("serve", script), home=tmp_path / "first")
        assert flags_of("worker", script) == []
        deployment.work(home=tmp_path / "second")
        assert server.api.predict().status_code == 401
        with Api(server.port, deployment.add_key("me", "train")) as api:
            api.done(api.train("cells"))
            assert api.predict().status_code == 200


def test_the_soak_commands_take_the_flags_shown():
    """They run for many minutes, so only their arguments are parsed."""
    for line in examples("deployment.md", "sh", "Soak tests").splitlines():
        usage = output_of(sys.executable, *shlex.split(line)[1:], "--help", folder=DOCS.parent)
        assert usage.startswith(b"Usage")


@pytest.fixture
def blood(sqlite_deployment, tmp_path):
    """Run a section of the registry's page on a registry that holds one version of `blood`."""
    sqlite_deployment.add_model("blood")
    (tmp_path / "new.csv").write_bytes(tables.table(30, seed=1))
    variables = sqlite_deployment.environment()
    return lambda heading: run_shell(examples("registry.md", "sh", heading), tmp_path, **variables)


def test_a_version_is_refitted_tried_promoted_undone_and_deleted(blood, sqlite_deployment):
    assert "promote" in blood("Commands")
    events = [(one.action, one.version) for one in sqlite_deployment.registry.history("blood")]
    assert events[2:] == [("register", 2), ("promote", 2), ("rollback", 1), ("delete", 2)]


def test_a_backup_is_restored_elsewhere(blood, sqlite_deployment, tmp_path):
    blood("Backup and restore")
    with Registry.open(Settings(home=tmp_path / "restored")) as restored:
        assert restored.details("blood") == sqlite_deployment.registry.details("blood")
