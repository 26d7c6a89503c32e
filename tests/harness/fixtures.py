"""Fixtures for every test folder; pyproject.toml loads them as a plugin."""

import os
import shutil

import pytest

from tests.harness.postgres import Postgres, find_binaries

DATABASES = ("sqlite", "postgresql")


def need(found, what):
    """Skip without a program that Python cannot install, except in CI, which installs them."""
    if not found:
        (pytest.fail if os.environ.get("CI") else pytest.skip)(f"{what} is not installed")
    return found


@pytest.fixture(scope="session")
def postgres():
    need(find_binaries(), "PostgreSQL")
    with Postgres() as server:
        yield server


@pytest.fixture(scope="session")
def chromium():
    return need(shutil.which("chromium") or shutil.which("chromium-browser"), "Chromium")


@pytest.fixture(scope="session")
def peers():
    """The start of a command that runs among the third-party clients and mock servers."""
    from tests.harness.processes import PEERS

    need(shutil.which("uv"), "uv")
    return PEERS


def new_database_url(request):
    """For a fixture whose parameter is one of `DATABASES`."""
    return None if request.param == "sqlite" else request.getfixturevalue("postgres").new_database()


@pytest.fixture(params=DATABASES)
def database_url(request):
    return new_database_url(request)


@pytest.fixture
def deployment(tmp_path, database_url):
    """A test that takes this runs on both databases."""
    from tests.harness.deployment import Deployment

    with Deployment(tmp_path, database_url=database_url) as empty:
        yield empty


@pytest.fixture
def sqlite_deployment(tmp_path):
    from tests.harness.deployment import Deployment

    with Deployment(tmp_path) as empty:
        yield empty


@pytest.fixture(scope="session")
def site(tmp_path_factory):
    """A keyless server, shared by tests that leave its model `cells` as it is."""
    from tests.harness.deployment import Deployment

    with Deployment(tmp_path_factory.mktemp("site")) as running:
        running.add_model()
        running.server = running.serve()
        running.api = running.server.api
        yield running
