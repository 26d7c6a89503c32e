"""The examples of docs/python.md, run against a real server."""

import os
import shutil
import subprocess

import pytest

from pincom import Client
from pincom.workflows.demo import held_out_csv
from tests.harness import manual
from tests.harness.demo import with_demo
from tests.harness.fixtures import need
from tests.harness.processes import output_of


def examples(language, site):
    return manual.examples("python.md", language, port=with_demo(site).server.port)


def expected_calls(site):
    return site.api.result(site.api.submit("/v1/models/demo/batches", held_out_csv()))


@pytest.mark.filterwarnings("ignore::UserWarning")
def test_the_python_examples_run(site, tmp_path, monkeypatch, capsys):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("PINCOM_HOME", os.fspath(site.settings.home))
    names = {}
    exec(examples("python", site), names)
    assert "unknown_features" in capsys.readouterr().out
    assert site.registry.resolve("blood").number == 2
    assert site.api.get("/v1/models/notebook").json()["features"] == list(names["cells"])
    assert {file.name for file in tmp_path.iterdir()} == {"blood.html", "by_class.png"}


def test_the_curl_example_gives_the_same_calls(site, tmp_path):
    need(shutil.which("curl"), "curl")
    manual.run_shell(examples("bash", site), tmp_path)
    assert (tmp_path / "calls.csv").read_bytes() == expected_calls(site)


def test_the_r_example_gives_the_same_calls(site, tmp_path):
    loading = [need(shutil.which("Rscript"), "R"), "-e", "library(httr2)"]
    need(subprocess.run(loading, capture_output=True).returncode == 0, "R's httr2")
    (tmp_path / "example.R").write_text(examples("r", site))
    assert b"Dendritic" in output_of("Rscript", "example.R", folder=tmp_path)
    assert (tmp_path / "calls.csv").read_bytes() == expected_calls(site)


def test_the_manual_names_every_method():
    methods = [name for name in vars(Client) if not name.startswith("_")]
    assert [name for name in methods if f"`{name}(" not in manual.text("python.md")] == []
