"""The API as programs that we did not write see it."""

import json
from pathlib import Path

import numpy as np
import pytest

from tests.harness import tables
from tests.harness.processes import output_of

V2_CLIENTS = Path(__file__).parents[1] / "harness" / "peer_scripts" / "v2_clients.py"
CONFORMANCE = (
    "not_a_server_error",
    "status_code_conformance",
    "content_type_conformance",
    "response_headers_conformance",
    "response_schema_conformance",
)


def test_tritonclient_and_kserve_at_their_defaults_get_the_native_calls(site, peers, tmp_path):
    rows = tables.draw(6, seed=1)[2].astype(np.float32)
    rows[1, 2] = rows[5] = np.nan
    body = json.dumps({"samples": [{"values": row} for row in rows.tolist()]})
    native = site.api.post("/v1/models/cells/predict", content=body).json()["predictions"]
    address = f"127.0.0.1:{site.server.port}"
    output = output_of(
        *peers, "python", V2_CLIENTS, address, json.dumps(rows.tolist()), folder=tmp_path
    )
    seen = json.loads(output.splitlines()[-1])

    assert len(seen["calls"]) == 8
    expected = np.array([call["confidence"] for call in native], dtype=float)
    for client, (classes, accepted, confidence) in seen["calls"].items():
        assert classes == [call["predicted_class"] or "" for call in native], client
        assert accepted == [call["accepted"] for call in native], client
        assert confidence == pytest.approx(expected, abs=1e-6, nan_ok=True), client
    facts = seen["facts"]
    assert facts["triton health"] == facts["kserve health"] == [True, True]
    assert facts["triton models"] == facts["kserve models"] == [True, False]
    assert (facts["triton server"], facts["kserve id"]) == ("pincom", "run-7")
    assert facts["triton features"] == list(tables.FEATURES)
    assert "[rows, 8]" in facts["triton error"]
    assert "no model named 'tumours'" in facts["kserve error"]


# PostgreSQL alone, as it refuses text and numbers that SQLite stores.
@pytest.mark.parametrize("database_url", ["postgresql"], indirect=True)
def test_schemathesis_finds_no_server_error_and_no_answer_outside_the_schema(deployment, peers):
    deployment.add_model()
    deployment.add_model()
    server = deployment.serve(max_queued_jobs=10_000)
    server.api.done(server.api.batch())
    # Half of the generated requests name a real model, to get past the 404.
    (deployment.folder / "schemathesis.toml").write_text(
        '[dictionaries.models]\nvalues = ["cells", "cells@1", "cells@2"]\n'
        '[parameters]\n"path.name" = { dictionary = "models", probability = 0.5 }\n'
        # schemathesis 4.32 crashes as it makes an invalid form of one with a list of files.
        '[[operations]]\ninclude-path-regex = "/(trainings|evaluations|inspections)$"\n'
        'generation.mode = "positive"\n'
    )
    command = [
        *(*peers, "schemathesis", "run", f"http://127.0.0.1:{server.port}/openapi.json"),
        *("--checks", ",".join(CONFORMANCE), "--seed", "0", "--max-examples", "10"),
        *("--phases", "examples,fuzzing", "--suppress-health-check", "all", "--no-color"),
        *("--exclude-method", "DELETE"),
    ]
    output_of(*command, folder=deployment.folder)
    answered = {(line["route"], line["status"]) for line in server.log_lines() if "route" in line}
    assert {("/v1/models/{name}/predict", 200), ("/v1/models/{name}/predict", 422)} <= answered
    assert '"level":"error"' not in server.log.read_text()
