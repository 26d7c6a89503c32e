import gzip

import pytest

from tests.harness import tables
from tests.harness.deployment import Deployment

LIMITS = {
    "max_body_bytes": 20_000,
    "max_upload_bytes": 50_000,
    "max_request_rows": 10,
    "max_queued_jobs": 2,
}


@pytest.fixture(scope="module")
def api(tmp_path_factory):
    with Deployment(tmp_path_factory.mktemp("limited"), **LIMITS) as deployment:
        deployment.add_model()
        yield deployment.serve("--no-jobs").api


def refused(response):
    return response.status_code, response.json()["code"]


def test_the_server_states_its_limits(api):
    assert LIMITS.items() <= api.get("/v1/server").json()["limits"].items()


@pytest.mark.parametrize("form", ["declared", "chunked", "compressed"])
def test_a_body_past_the_limit_gets_413_however_it_travels(api, form):
    body = b" " * 20_001
    sending = {
        "declared": {"content": body},
        "chunked": {"content": iter([body[:9000], body[9000:]])},
        "compressed": {"content": gzip.compress(body), "headers": {"Content-Encoding": "gzip"}},
    }
    response = api.post("/v1/models/cells/predict", **sending[form])
    assert refused(response) == (413, "body_too_large")
    assert "20,000 bytes" in response.text


@pytest.mark.parametrize("chunked", [False, True])
def test_an_upload_past_the_limit_gets_413_and_queues_nothing(api, chunked):
    queued = api.get("/v1/jobs").json()
    request = api.build_request("POST", "/v1/models/cells/batches", files={"file": b"1" * 50_001})
    content, headers = request.read(), {"Content-Type": request.headers["content-type"]}
    response = api.post(
        request.url, content=iter([content]) if chunked else content, headers=headers
    )
    assert refused(response) == (413, "upload_too_large")
    assert "50,000 bytes" in response.text
    assert api.get("/v1/jobs").json() == queued


def test_too_many_rows_are_sent_to_the_batch_route(api):
    assert api.predict(rows=10).status_code == 200
    response = api.predict(rows=11)
    assert refused(response) == (413, "too_many_rows")
    assert "/v1/models/cells/batches" in response.text
    tensor = {"name": "x", "shape": [11, 8], "datatype": "FP32", "data": [5] * 88}
    assert api.post("/v2/models/cells/infer", json={"inputs": [tensor]}).status_code == 413


def test_a_full_queue_gets_429_until_there_is_room(api):
    first, _ = api.batch(), api.batch()
    response = api.upload("/v1/models/cells/batches", tables.table(3))
    assert refused(response) == (429, "queue_full")
    assert response.headers["retry-after"]
    api.post(f"/v1/jobs/{first}/cancel")
    assert api.batch()
