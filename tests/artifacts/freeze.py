"""Freeze a small registry in today's format: `python -m tests.artifacts.freeze`.

Run it once for each new format number. A released archive is never written again.
"""

import shutil
import tempfile
from contextlib import chdir
from pathlib import Path

import numpy as np
import pandas as pd
from click.testing import CliRunner

from pincom.artifacts.content import FORMAT
from pincom.cli import main
from pincom.datasets.files import InputFiles
from pincom.registry.catalog import Registry
from pincom.schemas.options import TrainOptions
from pincom.settings import Settings
from pincom.workflows.train import fit_files
from tests import genes
from tests.blobs import blobs

FROZEN = Path(__file__).with_name("frozen")
PREDICT = ["predict", "frozen", "query.csv", "--precision", "0.7", "--runners-up", "1"]
FORMAT_2_RESULTS = {
    "pairs.csv": "predict pairs new-genes.csv --every-class --precision 0.5",
    "candidates.csv": "candidates pairs --top 3",
    "adapted.csv": "predict adapted new-cells.csv",
}
# One member for each kind of kernel and of view.
MEMBERS = ["extra_trees", "svm", "nn_shape", "knn_cosine", "nb", "kernel_ridge", "mars", "lda@b"]


def made_up(rows, seed):
    logs, y = blobs(rows, 6, separation=1.5, seed=seed)
    columns = [f"{block}:{gene}" for block in "ab" for gene in "xyz"]
    ids = pd.Index([f"r{row}" for row in range(rows)], name="id")
    return pd.DataFrame(np.exp(logs + 4).round(), ids, columns), y


def freeze_format_2(home):
    """A pair model with every kind of source, and a version with a cohort."""
    x, y = genes.draw(90)
    genes.labelled(x[:70], y[:70]).to_csv(home / "genes.csv")
    x[60:].to_csv(home / "new-genes.csv")
    x[["e0", "e4"]][10:].to_csv(home / "second.csv")
    genes.network(y[5:]).to_csv(home / "links.csv", index=False)
    (home / "sets.gmt").write_text(genes.gmt(y))
    logs, kinds = blobs(160, 200, separation=0.6)
    cells = pd.DataFrame(logs + 6).add_prefix("g").round(1).rename(index="c{}".format)
    cells[:90].assign(label=kinds[:90]).to_csv(home / "cells.csv", index_label="id")
    shifted = (cells[90:] + np.random.default_rng(0).normal(0, 1.5, 200)).round(1)
    shifted.to_csv(home / "cohort.csv", index_label="id")
    shifted[:9].to_csv(home / "new-cells.csv", index_label="id")
    more = "--hierarchy sets.gmt --network links.csv --source second=second.csv"
    runner = CliRunner(env={"PINCOM_HOME": str(home)}, catch_exceptions=False)
    with chdir(home):
        for line in (
            f"train genes.csv --name pairs --label-separator | --folds 2 {more}",
            "train cells.csv --name cells --members lda --folds 3 --repeats 1",
            "adapt cells cohort.csv --name adapted",
            "models delete cells --yes",
            *(f"{line} -o {file}" for file, line in FORMAT_2_RESULTS.items()),
        ):
            result = runner.invoke(main, line.split())
            assert result.exit_code == 0, result.output
    for name in ("genes.csv", "second.csv", "links.csv", "sets.gmt", "cells.csv", "cohort.csv"):
        (home / name).unlink()


def freeze(home):
    table, y = made_up(70, seed=0)
    table.assign(label=np.where(np.arange(70) < 45, y, "")).to_csv(home / "train.csv")
    query, _ = made_up(30, seed=1)
    query.iloc[0], query.iloc[1:4, :3], query.iloc[4:7, 0] = np.nan, np.nan, np.nan
    query.to_csv(home / "query.csv")
    options = TrainOptions(members=MEMBERS, folds=3, repeats=1, normalise="log2")
    with Registry.open(Settings(home=home)) as registry:
        content = fit_files(InputFiles(home / "train.csv"), options)
        registry.register("frozen", content, actor="local")
    arguments = [*PREDICT[:2], str(home / "query.csv"), *PREDICT[3:], "-o", str(home / "calls.csv")]
    CliRunner(env={"PINCOM_HOME": str(home)}).invoke(main, arguments, catch_exceptions=False)
    freeze_format_2(home)
    shutil.make_archive(FROZEN / f"format-{FORMAT}", "zip", home)


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as folder:
        freeze(Path(folder))
