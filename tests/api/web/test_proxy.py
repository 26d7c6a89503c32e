"""The page, /docs and the client behind nginx, under a path prefix."""

import io
import shutil
from types import SimpleNamespace

import httpx
import pandas as pd
import pytest
from playwright.sync_api import expect
from pydantic import ValidationError

from pincom.client import Client
from pincom.settings import Settings
from tests.harness import tables
from tests.harness.deployment import Deployment
from tests.harness.fixtures import need
from tests.harness.processes import Program, clean_environment, free_port

PREFIX = "/tools/pincom"
CONFIGURATION = """
daemon off; master_process off; pid nginx.pid; events {{}}
http {{
    access_log off; client_body_temp_path body; proxy_temp_path proxy;
    fastcgi_temp_path fastcgi; uwsgi_temp_path uwsgi; scgi_temp_path scgi;
    client_max_body_size 4g; proxy_request_buffering off;
    proxy_set_header X-Forwarded-For $remote_addr;
    server {{ listen 127.0.0.1:{stripping}; location {prefix}/ {{ proxy_pass {origin}/; }} }}
    server {{ listen 127.0.0.1:{passing}; location {prefix} {{ proxy_pass {origin}; }} }}
}}
"""


@pytest.fixture(scope="module")
def proxy(tmp_path_factory):
    nginx = need(shutil.which("nginx") or shutil.which("/usr/sbin/nginx"), "nginx")
    folder = tmp_path_factory.mktemp("proxy")
    with Deployment(folder, path_prefix=f"{PREFIX}/", require_key=True) as deployment:
        deployment.add_model()
        origin = f"http://127.0.0.1:{deployment.serve().port}"
        ports = {"stripping": free_port(), "passing": free_port()}
        (file := folder / "nginx.conf").write_text(
            CONFIGURATION.format(prefix=PREFIX, origin=origin, **ports)
        )
        command = [nginx, "-p", str(folder), "-c", str(file), "-e", "stderr"]
        with Program(command, clean_environment(), folder / "nginx.log") as server:
            server.wait_for_port(ports["passing"])
            yield SimpleNamespace(ports=ports, key=deployment.add_key("me", "admin"))


@pytest.fixture(params=["stripping", "passing"])
def front(request, proxy):
    port = proxy.ports[request.param]
    return SimpleNamespace(port=port, url=f"http://127.0.0.1:{port}{PREFIX}", key=proxy.key)


def test_the_page_classifies_and_the_docs_call_the_api(visit, front):
    visitor = visit(front)
    page, visitor.origin = visitor.page, front.url
    page.add_init_script(f"sessionStorage.setItem('pincom-key', '{front.key}')")
    page.goto(front.url)
    assert page.url.startswith(f"{front.url}/")
    visitor.classify(tables.table(9, seed=1))
    expect(visitor.slider).to_be_visible()
    page.goto(f"{front.url}/docs")
    page.get_by_text("/healthz", exact=True).click()
    visitor.button("Try it out").click()
    with page.expect_response(f"{front.url}/healthz") as answer:
        visitor.button("Execute").click()
    assert answer.value.status == 200


def test_the_client_predicts_and_keys_are_still_needed(front, monkeypatch):
    monkeypatch.setenv("no_proxy", "127.0.0.1")
    cells = pd.read_csv(io.BytesIO(tables.table(9, seed=1)), index_col=0)
    with Client(front.url, key=front.key) as client:
        assert len(client.predict("cells", cells)) == 9
    assert httpx.get(f"{front.url}/v1/models").status_code == 401
    assert "error" in httpx.get(f"{front.url}/v2/models/cells").json()


def test_a_redirect_keeps_the_prefix_and_names_no_scheme(front):
    headers = {"Authorization": f"Bearer {front.key}"}
    answer = httpx.get(f"{front.url}/v1/jobs/?limit=1", headers=headers, trust_env=False)
    assert answer.headers["location"] == f"{PREFIX}/v1/jobs?limit=1"


@pytest.mark.parametrize("prefix", ["/v1", "https://lab.example/pincom", "/a b", "/a/../b"])
def test_a_prefix_that_is_no_plain_path_of_its_own_is_refused(prefix):
    with pytest.raises(ValidationError, match="path_prefix"):
        Settings(path_prefix=prefix)
