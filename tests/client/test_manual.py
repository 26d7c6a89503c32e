"""The examples of docs/python.md, run against a real server."""

import os
import re
import shutil
import subprocess
from pathlib import Path

import pytest

from pincom import Client
from pincom.training.demo import held_out_csv
from tests.harness.demo import with_demo
from tests.harness.processes import PATIENCE_SECONDS, clean_environment

MANUAL = (Path(__file__).parents[2] / "docs" / "python.md").read_text(encoding="utf-8")


def examples(language, site):
    code = "\n".join(re.findall(rf"^```{language}\n(.*?)^```", MANUAL, re.MULTILINE | re.DOTALL))
    return code.replace("127.0.0.1:8000", f"127.0.0.1:{with_demo(site).server.port}")


def run(command, folder):
    options = {"cwd": folder, "env": clean_environment(), "timeout": PATIENCE_SECONDS}
    return subprocess.run(command, capture_output=True, text=True, check=False, **options)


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


@pytest.mark.skipif(not shutil.which("curl"), reason="curl is not installed")
def test_the_curl_example_gives_the_same_calls(site, tmp_path):
    finished = run(["sh", "-ec", examples("bash", site)], tmp_path)
    assert finished.returncode == 0, finished.stderr
    assert (tmp_path / "calls.csv").read_bytes() == expected_calls(site)


def test_the_r_example_gives_the_same_calls(site, tmp_path):
    if not shutil.which("Rscript") or run(["Rscript", "-e", "library(httr2)"], tmp_path).returncode:
        pytest.skip("R with httr2 is not installed")
    (tmp_path / "example.R").write_text(examples("r", site))
    finished = run(["Rscript", "example.R"], tmp_path)
    assert "Dendritic" in finished.stdout, finished.stderr
    assert (tmp_path / "calls.csv").read_bytes() == expected_calls(site)


def test_the_manual_names_every_method():
    methods = [name for name in vars(Client) if not name.startswith("_")]
    assert [name for name in methods if f"`{name}(" not in MANUAL] == []
