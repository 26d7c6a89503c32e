"""Freeze a small registry in today's format: `python -m tests.artifacts.freeze`.

Run it once for each new format number. A released archive is never written again.
"""

import shutil
import tempfile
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
from tests.blobs import blobs

FROZEN = Path(__file__).with_name("frozen")
PREDICT = ["predict", "frozen", "query.csv", "--precision", "0.7", "--runners-up", "1"]
# One member for each kind of kernel and of view.
MEMBERS = ["extra_trees", "svm", "nn_shape", "knn_cosine", "nb", "kernel_ridge", "mars", "lda@b"]


def made_up(rows, seed):
    logs, y = blobs(rows, 6, separation=1.5, seed=seed)
    columns = [f"{block}:{gene}" for block in "ab" for gene in "xyz"]
    ids = pd.Index([f"r{row}" for row in range(rows)], name="id")
    return pd.DataFrame(np.exp(logs + 4).round(), ids, columns), y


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
    shutil.make_archive(FROZEN / f"format-{FORMAT}", "zip", home)


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as folder:
        freeze(Path(folder))
