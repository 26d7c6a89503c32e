import re
from dataclasses import replace

import pytest

from pincom.registry import keys
from tests.harness import tables
from tests.harness.deployment import Api, Deployment
from tests.harness.fixtures import DATABASES, new_database_url
from tests.harness.processes import wait_for

PUBLIC = {"/healthz", "/readyz", "/v2/health/live", "/v2/health/ready"}
NEEDS = {
    "train": {
        "post /v1/models/{name}/trainings",
        "post /v1/models/{name}/refits",
        "post /v1/models/{name}/adaptations",
        "post /v1/models/{name}/comparisons",
        "post /v1/inspections",
        "post /v1/evaluations",
        "post /v1/models/{name}/evaluations",
        "get /v1/models/{name}/report",
        "get /v1/jobs/{id}/report",
        "get /v1/models/{name}/history",
        "get /v1/models/{name}/candidates",
        "get /v1/models/{name}/feedback",
        "get /v1/models/{name}/labels",
    },
    "admin": {
        "post /v1/models/{name}/promote",
        "post /v1/models/{name}/rollback",
        "delete /v1/models/{name}",
    },
}


@pytest.fixture(scope="module", params=DATABASES)
def keyed(tmp_path_factory, request):
    settings = {"require_key": True, "database_url": new_database_url(request)}
    with Deployment(tmp_path_factory.mktemp("keyed"), **settings) as deployment:
        deployment.add_model()
        deployment.server = server = deployment.serve(log_level="debug")
        holders = {"predict": "predict", "other": "predict", "train": "train", "admin": "admin"}
        deployment.keys = {name: deployment.add_key(name, scope) for name, scope in holders.items()}
        deployment.apis = {name: Api(server.port, key) for name, key in deployment.keys.items()}
        yield deployment


def routes_answered_with(status, api):
    """Try every documented route, on a model and a job that do not exist."""
    paths = api.get("/openapi.json").json()["paths"]
    routes = {(method, path) for path in paths for method in paths[path]}
    hit = {
        f"{method} {path}"
        for method, path in routes
        if api.request(method, re.sub(r"{\w+}", "9", path)).status_code == status
    }
    return hit, {f"{method} {path}" for method, path in routes}


def test_without_a_key_only_health_answers(keyed):
    refused, routes = routes_answered_with(401, keyed.server.api)
    assert routes - refused == {f"get {path}" for path in PUBLIC}
    assert Api(keyed.server.port, "pincom_guess").predict().json()["code"] == "unknown_key"


@pytest.mark.parametrize("path", ["/admin", "/healthz/more", "/v2/health/more", "/staticx"])
def test_a_path_that_is_not_listed_as_public_needs_a_key(keyed, path):
    assert keyed.server.api.get(path).status_code == 401


def test_the_page_the_docs_and_the_files_that_they_load_need_no_key(keyed):
    api = keyed.server.api
    for page in ("/", "/docs"):
        files = re.findall(r'"/?(static[^"]+)"', api.get(page).raise_for_status().text)
        assert {api.get(f"/{file}").status_code for file in files} == {200}


def test_the_schema_marks_exactly_the_routes_that_need_a_key(keyed):
    paths = keyed.server.api.get("/openapi.json").json()["paths"]
    marked = {
        f"{method} {path}"
        for path in paths
        for method, operation in paths[path].items()
        if operation.get("security") == [{"key": []}]
    }
    assert marked == routes_answered_with(401, keyed.server.api)[0]


def test_access_is_judged_before_the_query(keyed):
    path = "/v1/models/cells/promote?dry_run=true"
    apis = (keyed.server.api, keyed.apis["train"], keyed.apis["admin"])
    assert [api.post(path).status_code for api in apis] == [401, 403, 422]
    assert keyed.server.api.post("/v1/models/cells/predict?precision=1").status_code == 401


@pytest.mark.parametrize(
    "header",
    ["Forwarded", "Via", "X-Forwarded-For", "X-Forwarded-Host", "X-Forwarded-Proto", "X-Real-IP"],
)
def test_without_keys_a_forwarded_request_is_a_strangers(site, header):
    headers = {header: "127.0.0.1"}
    refusal = site.api.get("/v1/models", headers=headers)
    assert (refusal.status_code, "proxy" in refusal.text) == (401, True)
    assert site.api.get("/healthz", headers=headers).is_success
    assert tables.FEATURES[0] in site.api.get("/openapi.json").text
    assert tables.FEATURES[0] not in site.api.get("/openapi.json", headers=headers).text


def test_a_forwarded_request_has_the_scope_of_its_key(site):
    headers = {"Via": "1.1 proxy", "Authorization": f"Bearer {site.add_key('far', 'predict')}"}
    assert site.api.get("/v1/server", headers=headers).json()["scope"] == "predict"


def test_each_scope_is_refused_exactly_the_routes_above_it(keyed):
    refused = {name: routes_answered_with(403, api)[0] for name, api in keyed.apis.items()}
    assert refused["predict"] == NEEDS["train"] | NEEDS["admin"]
    assert (refused["train"], refused["admin"]) == (NEEDS["admin"], set())


def test_a_train_key_cannot_promote_by_way_of_a_training(keyed):
    api, labelled = keyed.apis["train"], tables.table(30, labelled=True)
    assert api.upload("/v1/models/cells/trainings", labelled, promote="true").status_code == 403
    assert api.post("/v1/models/cells/refits?promote=true").status_code == 403


def test_a_key_sees_only_its_own_jobs(keyed):
    mine, other, admin = (keyed.apis[name] for name in ("predict", "other", "admin"))
    job = mine.batch()
    assert mine.result(job) == admin.result(job)
    assert other.get("/v1/jobs").json() == {"jobs": []}
    attempts = [
        other.get(f"/v1/jobs/{job}"),
        other.get(f"/v1/jobs/{job}/result"),
        other.post(f"/v1/jobs/{job}/cancel"),
        other.upload(f"/v1/jobs/{job}/labels", b"id,label\ncell0,B\n"),
    ]
    assert [attempt.status_code for attempt in attempts] == [404] * 4


def test_a_predict_key_is_not_shown_the_notes_on_training_rows(keyed):
    content = tables.trained()
    card = content.card.model_copy(update={"notes": ["Rows patient7 and patient9 are equal."]})
    keyed.registry.register("noted", replace(content, card=card))
    assert "patient7" in keyed.apis["train"].get("/v1/models/noted").text
    assert "patient7" not in keyed.apis["predict"].get("/v1/models/noted").raise_for_status().text


def test_the_public_documentation_shows_nothing_of_the_models(keyed):
    assert tables.FEATURES[0] not in keyed.server.api.get("/openapi.json").raise_for_status().text


def test_a_new_key_works_at_once_and_a_revoked_one_stops_without_a_restart(keyed):
    api = Api(keyed.server.port, keyed.add_key("visitor", "predict"))
    assert api.get("/v1/server").json()["caller"] == "key:visitor"
    with keyed.registry.database.writing() as connection:
        keys.revoke(connection, "visitor")
    assert wait_for(lambda: api.predict().status_code == 401)


def test_the_log_is_json_with_request_ids_and_holds_no_keys_or_values(keyed):
    api, key, value = keyed.apis["predict"], keyed.keys["predict"], "5.6180339"
    body = f'{{"samples": [{{"values": [{", ".join([value] * 7)}, "x{value}"]}}]}}'
    api.get(f"/v1/models/{key}?key={key}", headers={"X-Request-ID": key})
    late_fault = tables.large_table() + f"a{f',x{value}' * 8}\n".encode()
    assert value in api.wait(api.submit("/v1/models/cells/batches", late_fault))["error"]
    refusal = api.post("/v1/models/cells/predict", content=body, headers={"X-Request-ID": "run-7"})
    assert value in refusal.text
    assert refusal.headers["x-request-id"] == "run-7"

    (line,) = wait_for(
        lambda: [x for x in keyed.server.log_lines() if x.get("request_id") == "run-7"]
    )
    assert (line["status"], line["caller"], line["model"]) == (422, "key:predict", "cells@1")
    log = keyed.server.log.read_text()
    assert not any(secret in log for secret in (value, *keyed.keys.values()))


def test_with_keys_any_host_name_will_do(keyed):
    assert keyed.apis["predict"].get("/v1/models", headers={"Host": "pincom.test"}).is_success


def test_an_address_beyond_loopback_needs_a_key_without_being_told(sqlite_deployment):
    server = sqlite_deployment.serve("--host", "0.0.0.0", "--no-jobs")
    assert server.api.get("/v1/models").status_code == 401
    assert "pincom keys create" in server.log.read_text()


@pytest.mark.parametrize(
    ("headers", "code"),
    [
        ({"Host": "elsewhere.test"}, "foreign_host"),
        ({"Host": "127.0.0.1.elsewhere.test:8000"}, "foreign_host"),
        ({"Origin": "http://elsewhere.test"}, "foreign_origin"),
        ({"Origin": "http://127.0.0.1:1"}, "foreign_origin"),
        ({"Origin": "null"}, "foreign_origin"),
    ],
)
def test_without_keys_a_page_elsewhere_cannot_drive_the_server(site, headers, code):
    refusal = site.api.post("/v1/models/cells/promote", headers=headers)
    assert (refusal.status_code, refusal.json()["code"]) == (403, code)


@pytest.mark.parametrize("host", ["localhost:9000", "127.0.0.1:8000", "[::1]:8000"])
def test_without_keys_the_servers_own_page_can(site, host):
    assert site.api.get("/v1/models", headers={"Host": host, "Origin": f"http://{host}"}).is_success
