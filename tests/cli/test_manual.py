"""The worked examples run as they are written, and the manual names every flag and limit."""

import gzip
import re
import shlex
from pathlib import Path

import anndata
import pandas as pd
import pytest
from click.testing import CliRunner

from pincom.cli import main
from pincom.datasets import limits
from pincom.datasets.sheets import read_sheet
from tests.harness.manual import examples, text


@pytest.fixture
def follow(shared, tmp_path, monkeypatch):
    """Run a page's commands beside the real files, and return what each of them said."""
    for file in [*(shared / "formats").iterdir(), *(shared / "data").glob("*.g*")]:
        (tmp_path / file.name).symlink_to(file)
    monkeypatch.chdir(tmp_path)
    runner = CliRunner(env={"PINCOM_HOME": str(tmp_path / "home")}, catch_exceptions=False)

    def run(page):
        lines = re.findall(r"^pincom (.*)", text(page), re.MULTILINE)
        results = [runner.invoke(main, shlex.split(line)) for line in lines]
        assert [result.stderr for result in results if result.exit_code] == []
        return [" ".join(result.output.split()) for result in results]

    return run


def test_gene_function(follow):
    # Every tenth probe, as training on all of them takes a minute.
    lines = gzip.decompress(Path("GDS507.soft.gz").read_bytes()).splitlines(keepends=True)
    kept = [line for at, line in enumerate(lines) if at % 10 == 0 or b"_at\t" not in line]
    Path("GDS507.soft.gz").unlink()
    Path("GDS507.soft.gz").write_bytes(gzip.compress(b"".join(kept), 1))
    inspected, trained, _, _ = follow("gene-function.md")
    assert "in no class" in inspected
    classes = int(re.search(r"annotated pairs in (\d+) classes", trained)[1])
    found = pd.DataFrame(read_sheet(Path("candidates.xlsx")).columns)
    assert len(found) == 10 * classes > 150
    assert found["confidence"].astype(float).is_monotonic_decreasing


def test_gene_function_in_python(capsys):
    exec(examples("gene-function.md", "python"), {})
    assert "transport" in capsys.readouterr().out


def test_tumour_subtype(follow):
    _, _, inspected, trained, predicted = follow("tumour-subtype.md")
    samples = pd.read_csv("samples.csv")
    assert (samples["id"].str[:3] == samples["predicted_class"]).mean() > 0.9
    assert "'phenotype'" in inspected
    assert "counts per million" in trained
    assert "Too little evidence" in trained
    assert "Too little evidence" in predicted
    lesions = pd.read_csv("lesions.csv")
    assert (lesions["predicted_class"].count(), lesions["accepted"].sum()) == (12, 0)


def test_cell_type(follow):
    inspected, trained, _ = follow("cell-type.md")
    assert "'bulk_labels'" in inspected
    assert "values of `raw` were used" in trained
    cells = anndata.read_h5ad("annotated.h5ad").obs.query("pincom_accepted")
    assert len(cells) > 350
    assert (cells["pincom_predicted_class"].astype(str) == cells["bulk_labels"]).mean() > 0.95


@pytest.mark.parametrize("name", ["train", "predict", "inspect", "demo", "candidates"])
def test_every_flag_is_in_the_manual(name):
    documented = set(re.findall(r"--[a-z-]+", text("commands.md") + text("gene-function.md")))
    flags = {flag for option in main.get_command(None, name).params for flag in option.opts}
    assert {flag for flag in flags if flag.startswith("--")} <= documented


def test_every_limit_is_in_the_manual():
    page = text("limits.md")
    for name in (name for name in vars(limits) if name.startswith("MAX_")):
        value = getattr(limits, name)
        spellings = [f"{value:,}", f"{value / 2**20:g} MiB", f"{value / 2**30:g} GiB"]
        assert any(f" {spelling}" in page for spelling in spellings), name
