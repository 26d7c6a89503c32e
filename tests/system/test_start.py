"""What a server does before it listens."""

import shutil
import socket
from pathlib import Path

from numba.core.caching import UserProvidedCacheLocator

import pincom
from tests.harness import tables
from tests.harness.processes import wait_for, with_mount

PACKAGE = Path(pincom.__file__).parent


def test_a_server_loads_a_model_without_scikit_learn_or_pandas(sqlite_deployment):
    probe = """
import sys
from pincom.api.app import create_app
from pincom.settings import load_settings

assert create_app(load_settings()).service.models.load("cells")
assert not {"sklearn", "pandas"} & sys.modules.keys()
"""
    sqlite_deployment.add_model()
    sqlite_deployment.run_python(probe)


def test_the_start_compiles_every_kernel_there_is(sqlite_deployment):
    probe = """
import sys
from pincom.settings import load_settings
from pincom.worker.process import compile_kernels

compile_kernels(load_settings())
print(*(getattr(module, "__file__", "") for module in list(sys.modules.values())), sep="\\n")
assert "sklearn" not in sys.modules
"""
    imported = set(sqlite_deployment.run_python(probe).decode().splitlines())
    with_kernels = {str(file) for file in PACKAGE.rglob("*.py") if "@kernel" in file.read_text()}
    assert len(with_kernels) > 10
    assert with_kernels <= imported


def test_on_a_read_only_install_no_request_or_job_compiles(sqlite_deployment):
    deployment, launcher = sqlite_deployment, with_mount("--bind -o ro", PACKAGE, PACKAGE)
    # Filled from the checkout's cache, as an empty one takes most of a minute.
    tables.trained()
    for cached in PACKAGE.rglob("__pycache__"):
        place = UserProvidedCacheLocator.get_suitable_cache_subpath(str(cached.with_name("any.py")))
        shutil.copytree(cached, deployment.settings.home / "kernels" / place)
    deployment.variables |= {"HOME": "/dev/null", "NUMBA_DEBUG_CACHE": "1", "PYTHONUNBUFFERED": "1"}
    server = deployment.serve(launcher=launcher)

    def kernels(event):
        lines = server.log.read_text().splitlines()
        return [line for line in lines if event in line]

    compiled = kernels("data saved")
    server.api.done(server.api.train("cells", {"folds": 2, "repeats": 1}))
    server.api.predict().raise_for_status()
    assert server.api.result(server.api.batch(20_000))
    assert kernels("data saved") == compiled
    assert any("/kernels/learners" in line for line in kernels("data loaded"))


def test_server_processes_map_one_copy_of_a_model(sqlite_deployment):
    sqlite_deployment.add_model()
    server = sqlite_deployment.serve("--workers", "2", "--no-jobs")
    wait_for(lambda: server.log.read_text().count("model loaded") == 2)
    for process in server.spawned():
        maps = [one for one in process.memory_maps() if one.path.endswith("scorer.joblib")]
        assert 0 < sum(one.pss for one in maps) < sum(one.rss for one in maps)


def test_a_start_removes_the_metrics_of_a_killed_server_and_not_of_a_living_one(sqlite_deployment):
    def start():
        return sqlite_deployment.serve("--workers", "2", "--no-jobs")

    def folders():
        return set(sqlite_deployment.folder.glob(".pincom-metrics.*"))

    living = start()
    in_use = folders()
    start().kill_group()
    assert len(folders()) == 2
    assert start().stop() == 0
    assert folders() == in_use
    assert living.stop() == 0
    assert not folders()


def test_a_port_in_use_gets_a_message(sqlite_deployment):
    with socket.create_server(("127.0.0.1", 0)) as taken:
        server = sqlite_deployment.serve(port=taken.getsockname()[1], wait=False)
        assert server.process.wait() == 1
    assert "Choose another --port" in server.log.read_text()
