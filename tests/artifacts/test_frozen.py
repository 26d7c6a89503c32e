"""Registries written by earlier releases open whole, and predict what they did then."""

import io
import shutil
import subprocess
import sys

import pandas as pd
import pytest
import sklearn
from click.testing import CliRunner

from pincom.artifacts.content import FORMAT
from pincom.cli import main
from pincom.registry.catalog import Registry
from pincom.settings import Settings
from tests.artifacts.freeze import FORMAT_2_RESULTS, FROZEN, PREDICT
from tests.blobs import blobs
from tests.harness.fixtures import need
from tests.harness.processes import PINCOM, clean_environment

OTHER_RELEASE = "1.8.0"


@pytest.fixture(params=range(1, FORMAT + 1))
def home(request, tmp_path):
    shutil.unpack_archive(FROZEN / f"format-{request.param}.zip", tmp_path / "home")
    return tmp_path / "home"


def run(command, home, **variables):
    environment = clean_environment(PINCOM_HOME=str(home), **variables)
    done = subprocess.run(command, cwd=home, env=environment, capture_output=True, text=True)
    assert done.returncode == 0, done.stderr
    return done.stdout


def assert_predicts_as_frozen(home, **variables):
    frozen = pd.read_csv(home / "calls.csv")
    calls = pd.read_csv(io.StringIO(run([*PINCOM, *PREDICT], home, **variables)))
    assert 0 < frozen.accepted.sum() < len(frozen)
    pd.testing.assert_frame_equal(calls[frozen.columns], frozen, rtol=0, atol=1e-6)


def test_a_frozen_registry_predicts_reports_and_refits(home):
    assert_predicts_as_frozen(home)
    run([*PINCOM, "report", "frozen", "-o", "report.html"], home)
    assert "lda@b" in (home / "report.html").read_text()
    run([*PINCOM, "models", "refit", "frozen"], home)
    assert "frozen@2" in run([*PINCOM, "models", "show", "frozen@2"], home)


def test_a_frozen_pair_model_and_cohort_give_the_same_results(tmp_path, monkeypatch):
    shutil.unpack_archive(FROZEN / "format-2.zip", tmp_path)
    monkeypatch.chdir(tmp_path)
    runner = CliRunner(env={"PINCOM_HOME": str(tmp_path)}, catch_exceptions=False)
    for file, line in FORMAT_2_RESULTS.items():
        frozen, found = pd.read_csv(file), runner.invoke(main, line.split()).stdout
        found = pd.read_csv(io.StringIO(found))[frozen.columns]
        # A pair model scores in single precision, which rounds differently between processors.
        pd.testing.assert_frame_equal(found, frozen, rtol=0, atol=2e-3)
    assert runner.invoke(main, ["models", "refit", "pairs"]).exit_code == 0
    with Registry.open(Settings(home=tmp_path)) as registry:
        formats = [registry.details(name).format for name in ("frozen", "pairs", "adapted")]
    assert formats == [1, 2, 2]


@pytest.mark.parametrize("home", [FORMAT], indirect=True)
def test_it_predicts_the_same_and_refits_under_another_scikit_learn(home, tmp_path):
    uv, overlay = need(shutil.which("uv"), "uv"), str(tmp_path / "overlay")
    install = [uv, "pip", "install", "--python", sys.executable, "--no-deps", "--target", overlay]
    run([*install, f"scikit-learn=={OTHER_RELEASE}"], home)
    show = [sys.executable, "-c", "import sklearn; print(sklearn.__version__)"]
    assert run(show, home, PYTHONPATH=overlay).strip() == OTHER_RELEASE != sklearn.__version__
    assert_predicts_as_frozen(home, PYTHONPATH=overlay)
    run([*PINCOM, "models", "refit", "frozen"], home, PYTHONPATH=overlay)


def test_a_frozen_model_with_a_member_of_the_user_s_own_refits_from_its_template(tmp_path):
    shutil.unpack_archive(FROZEN / "format-1-own-member.zip", tmp_path)
    run([*PINCOM, "models", "refit", "own", "--promote"], tmp_path)
    x, y = blobs(30, 4, separation=2, seed=1)
    pd.DataFrame(x).add_prefix("x").to_csv(tmp_path / "new.csv", index_label="id")
    calls = pd.read_csv(io.StringIO(run([*PINCOM, "predict", "own", "new.csv"], tmp_path)))
    assert (calls.class_bayes == y).mean() > 0.9
