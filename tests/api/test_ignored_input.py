import gzip
import json
import re

import pytest

from tests.harness import tables
from tests.harness.deployment import Deployment

MODEL, TABLE = "/v1/models/cells", tables.table(3)
BODY = json.dumps(tables.request_body()).encode()
FILE = ("file", ("cells.csv", TABLE))


@pytest.fixture(scope="module")
def running(tmp_path_factory):
    with Deployment(tmp_path_factory.mktemp("unread")) as deployment:
        deployment.add_model()
        deployment.add_model()
        deployment.api = deployment.serve("--no-jobs").api
        yield deployment


@pytest.fixture
def api(running):
    """Fails the test if it changed a model, queued a job or stored a file."""

    def state():
        listed = [running.api.get(path).json() for path in ("/v1/models", "/v1/jobs")]
        return listed, [set(running.registry.store.names(name)) for name in ("jobs", "uploads")]

    before = state()
    yield running.api
    assert state() == before


def field(name, value):
    return name, (None, value)


def routes(api):
    paths = api.get("/openapi.json").json()["paths"]
    return [
        (method, re.sub(r"{\w+}", "1", path.replace("{name}", "cells")), operation)
        for path in paths
        for method, operation in paths[path].items()
    ]


def test_every_route_refuses_an_unknown_query_parameter_by_name(api):
    answers = [api.request(method, f"{path}?colour") for method, path, _ in routes(api)]
    assert {(answer.status_code, "'colour'" in answer.text) for answer in answers} == {(422, True)}
    assert api.get("/?from=mail").status_code == api.get("/docs?from=mail").status_code == 200


def test_every_route_that_takes_no_body_refuses_one(api):
    answers = [
        api.request(method, path, data={"promote": "true"})
        for method, path, operation in routes(api)
        if "requestBody" not in operation
    ]
    assert {(answer.status_code, "no body" in answer.text) for answer in answers} == {(422, True)}


@pytest.mark.parametrize(
    ("method", "path", "sending", "remedy"),
    [
        ("DELETE", f"{MODEL}?version=2", {}, "name@2"),
        ("POST", f"{MODEL}/promote?dry_run=true", {}, "comparisons"),
        ("POST", f"{MODEL}/promote", {"json": {"dry_run": True}}, "comparisons"),
        ("POST", f"{MODEL}/predict?precision=0.99", {"content": BODY}, "in the body"),
        ("POST", f"{MODEL}/batches?precision=0.99", {"files": [FILE]}, "in the body"),
        ("POST", f"{MODEL}/refits?promote=false&promote=true", {}, "Send it once"),
        ("POST", f"{MODEL}/refits", {"files": [field("promote", "true")]}, "in the query"),
        ("GET", "/v1/jobs?limt=1", {}, "only limit"),
        ("POST", "/v1/uploads", {"files": [FILE, field("sheet", "2")]}, "sheet is not a known"),
        ("POST", "/v1/uploads", {"files": [FILE, FILE]}, "'file' is given more than once"),
        ("POST", f"{MODEL}/batches", {"files": [FILE, FILE]}, "'file' is given more than once"),
        ("POST", f"{MODEL}/batches", {"data": {"upload": ["a", "b"]}}, "'upload' is given more"),
        (
            "POST",
            f"{MODEL}/batches",
            {"files": [FILE], "data": {"precision": ["0.99", "0.5"]}},
            "'precision' is given more than once",
        ),
        ("POST", f"{MODEL}/trainings", {"files": [FILE, field("members", "nb,NB")]}, "twice"),
        ("POST", "/v1/evaluations", {"files": [FILE, field("members", "nb,nb")]}, "twice"),
    ],
)
def test_the_refusal_names_the_remedy(api, method, path, sending, remedy):
    refusal = api.request(method, path, **sending)
    assert (refusal.status_code, remedy in refusal.text) == (422, True), refusal.text


@pytest.mark.parametrize("body", [b"", b"{}", b"{ }\n"])
def test_an_empty_body_is_no_body(api, body):
    assert api.request("GET", "/v1/jobs?limit=1", content=body).status_code == 200


def test_a_list_field_may_be_repeated(running):
    lists = {"members": ["cb", "nb"], "ignore_columns": ["GENE6", "GENE7"]}
    assert running.api.train("other", lists)


@pytest.mark.parametrize(
    ("name", "values"),
    [("Content-Encoding", ["gzip", "identity"]), ("Content-Type", ["text/csv", "text/plain"])],
)
def test_conflicting_headers_are_refused(api, name, values):
    refusal = api.post(f"{MODEL}/predict", content=BODY, headers=[(name, one) for one in values])
    assert (refusal.json()["code"], name in refusal.text) == ("repeated_parameter", True)


def test_two_keys_are_refused(running):
    keys = [("Authorization", f"Bearer {running.add_key(n, n)}") for n in ("predict", "admin")]
    assert running.api.get("/v1/server", headers=keys).json()["code"] == "repeated_parameter"


@pytest.mark.parametrize(
    ("packed", "cause"),
    [
        (gzip.compress(BODY)[:-4], "cut short"),
        (gzip.compress(BODY) + gzip.compress(b"more"), "after its end"),
    ],
    ids=["cut", "followed"],
)
def test_a_compressed_body_must_be_one_whole_stream(api, packed, cause):
    refusal = api.post(f"{MODEL}/predict", content=packed, headers={"Content-Encoding": "gzip"})
    assert (refusal.status_code, cause in refusal.text) == (422, True)


def form(api):
    request = api.build_request("POST", "/", files=[FILE, field("precision", "0.99")])
    return request.read(), {"Content-Type": request.headers["content-type"]}


def test_a_form_cut_short_anywhere_is_refused(api):
    content, headers = form(api)
    for end in range(len(content.rstrip())):
        refusal = api.post(f"{MODEL}/batches", content=content[:end], headers=headers)
        assert (refusal.status_code, refusal.json()["code"]) == (400, "malformed_body"), end


def test_a_form_that_arrives_a_byte_at_a_time_is_whole(running):
    content, headers = form(running.api)
    single = (bytes([byte]) for byte in content.rstrip())
    assert running.api.post(f"{MODEL}/batches", content=single, headers=headers).status_code == 202


def test_a_compressed_form_is_refused(api):
    content, headers = form(api)
    headers["Content-Encoding"] = "gzip"
    refusal = api.post(f"{MODEL}/batches", content=gzip.compress(content), headers=headers)
    assert (refusal.status_code, "Compress the file" in refusal.text) == (422, True)
