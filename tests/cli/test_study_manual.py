"""The pages on evaluation and reports run as they are written, and name every flag."""

import re
import shlex
from pathlib import Path

import pandas as pd
import pytest
from click.testing import CliRunner

from pincom.cli import main
from tests.blobs import blobs
from tests.harness.manual import examples, text

PAGES = {
    "evaluate": "evaluation.md",
    "compare": "comparing-methods.md",
    "enrich": "enrichment.md",
    "report": "report.md",
}


@pytest.fixture
def folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    x, y = blobs(90, classes=2, separation=1.3)
    frame = pd.DataFrame(x).add_prefix("c").rename(index="G{}".format).rename_axis("id")
    frame["label"] = [f"class {k}" for k in y]
    frame[:60].to_csv("train.csv")
    frame[:60].assign(group=["north", "south", "west"] * 20).to_csv("cohorts.csv")
    frame[60:].to_csv("test.csv")
    Path("sets.gmt").write_text("\t".join(["even", "na", *frame.index[::2]]))
    return tmp_path


@pytest.mark.parametrize("page", [*PAGES.values(), "cutoffs.md"])
def test_the_examples_run_and_write_their_files(folder, page):
    runner = CliRunner(env={"PINCOM_HOME": str(folder / "home")}, catch_exceptions=False)
    for line in examples(page, "bash").splitlines():
        words = shlex.split(line)[1:]
        if words[0] in ("train", "evaluate") and "--model" not in words:
            words += ["--members", "lda,cb", "--folds", "3", "--repeats", "1"]
        result = runner.invoke(main, words)
        assert result.exit_code == 0, result.stderr
        assert all(Path(name).stat().st_size for name in re.findall(r"(?:-o|--report) (\S+)", line))
    exec(examples(page, "python"), {})


@pytest.mark.parametrize("command", PAGES)
def test_every_flag_is_in_the_manual(command):
    pages = (PAGES[command], "evaluation.md", "commands.md")
    manual = "".join(map(text, pages))
    flags = {flag for option in main.get_command(None, command).params for flag in option.opts}
    assert {flag for flag in flags if flag.startswith("--")} <= set(
        re.findall(r"--[a-z-]+", manual)
    )
