"""/docs in a real browser, and the manual's list of routes."""

import re
from pathlib import Path

import pytest
from playwright.sync_api import expect, sync_playwright

from pincom.jobs import queue
from pincom.schemas.options import BatchOptions, TrainOptions
from tests.harness import tables

QUIET = ["--disable-background-networking", "--disable-component-update", "--disable-quic"]


@pytest.fixture
def page(chromium, sqlite_deployment):
    sqlite_deployment.add_model()
    origin = f"http://127.0.0.1:{sqlite_deployment.serve('--no-jobs').port}"
    elsewhere = []
    with sync_playwright() as playwright:
        page = playwright.chromium.launch(executable_path=chromium, args=QUIET).new_page()
        page.route(
            lambda url: not url.startswith(origin),
            lambda route: (elsewhere.append(route.request.url), route.abort()),
        )
        page.goto(f"{origin}/docs")
        yield page
    assert elsewhere == []


def try_out(page, path, file=None, name=None):
    """Press Execute on a route's example as it stands, and return the server's response."""
    route = page.locator(".opblock-post", has=page.locator(f'[data-path="{path}"]'))
    route.locator(".opblock-summary-control").click()
    route.get_by_role("button", name="Try it out").click()
    if name:
        route.get_by_placeholder("name").fill(name)
    if file:
        chooser = route.locator('tr[data-property-name="file"] input[type=file]')
        chooser.set_input_files({"name": "cells.csv", "mimeType": "text/csv", "buffer": file})
    with page.expect_response(lambda response: response.request.method == "POST") as answered:
        route.get_by_role("button", name="Execute").click()
    expect(route.locator(".live-responses-table")).to_be_visible()
    return answered.value


def test_the_examples_run_without_the_internet(page, sqlite_deployment):
    assert try_out(page, "/v1/models/{name}/predict").json()["predictions"][0]["predicted_class"]
    assert try_out(page, "/v2/models/{name}/infer").json()["model_name"] == "cells"
    for kind, options in {"batches": BatchOptions, "trainings": TrainOptions}.items():
        name = "new" if kind == "trainings" else None
        submitted = try_out(
            page, f"/v1/models/{{name}}/{kind}", tables.table(30, labelled=True), name
        )
        assert submitted.status == 202, submitted.text()
        with sqlite_deployment.registry.database.reading() as connection:
            sent = queue.get(connection, submitted.json()["id"]).parameters["options"]
        assert options(**sent).model_dump() == options().model_dump()


def test_the_manual_lists_exactly_the_routes_there_are(site):
    paths = site.api.get("/openapi.json").json()["paths"]
    manual = (Path(__file__).parents[2] / "docs" / "http-api.md").read_text()
    listed = set(re.findall(r"^\| `([A-Z]+ /\S*)`", manual, re.MULTILINE))
    assert listed == {f"{method.upper()} {path}" for path in paths for method in paths[path]}
