"""What a server does before it listens."""

import socket
import subprocess

from tests.harness import tables
from tests.harness.processes import PINCOM


def test_a_server_has_compiled_all_that_it_needs_before_it_listens(sqlite_deployment):
    """Whatever is imported or compiled later would make a request wait."""
    probe = """
import sys
from numba.core.dispatcher import Dispatcher
from pincom.api.app import create_app
from pincom.prediction.cache import ModelCache
from pincom.registry.catalog import Registry
from pincom.settings import load_settings

Dispatcher.compile = lambda *_: sys.exit("compiled after the start")
ModelCache(Registry.open(load_settings()), 1).load("cells")
assert not {"sklearn", "pandas"} & sys.modules.keys()
"""
    file = sqlite_deployment.folder / "cells.csv"
    file.write_bytes(tables.table(60, labelled=True))
    sqlite_deployment.run("train", file, "--name", "cells", "--folds", 2, "--repeats", 1)
    subprocess.run([PINCOM[0], "-c", probe], env=sqlite_deployment.environment(), check=True)


def test_a_port_in_use_gets_a_message(sqlite_deployment):
    with socket.create_server(("127.0.0.1", 0)) as taken:
        server = sqlite_deployment.serve(port=taken.getsockname()[1], wait=False)
        assert server.process.wait() == 1
    assert "Choose another --port" in server.log.read_text()
