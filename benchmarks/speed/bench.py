"""What the comparisons share: one model in every form, and each peer's own environment."""

import os
import subprocess
import sys
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from importlib.metadata import version
from pathlib import Path

import joblib
import numpy as np
import pandas as pd

from benchmarks.audit.sets import HALVED, Table, read
from benchmarks.processes import Finished, run_measured
from benchmarks.twins import twins_of
from pincom import PINComClassifier
from pincom.arrays import Floats
from pincom.library.saving import save_classifier
from pincom.settings import Settings

PEERS = Path(__file__).with_name("peers")
MODEL = "paper"
# The pickled members need the same scikit-learn and NumPy in every environment.
_SAME = [f"{name}=={version(name)}" for name in ("scikit-learn", "numpy")]
_REQUIREMENTS = {
    "sklearn": [*_SAME, "pandas", "pyarrow"],
    "onnx": [*_SAME, "skl2onnx", "onnxruntime"],
    "mlserver": [*_SAME, "mlserver", "uvloop<0.22", "onnxruntime"],
    "bentoml": [*_SAME, "bentoml", "onnxruntime"],
    "celltypist": ["celltypist", "scikit-learn<1.8"],  # it passes an option that 1.8 removed
}


@dataclass(frozen=True)
class Result:
    work: str
    peer: str
    theirs: float
    ours: float
    unit: str = "s"
    target: float | None = None

    def line(self) -> list[str]:
        ratio = self.ours / self.theirs if self.unit == "/s" else self.theirs / self.ours
        met = (
            ""
            if self.target is None
            else f"{self.target:g}x" + ", missed" * bool(ratio < self.target)
        )
        shown = (self._shown(value) for value in (self.theirs, self.ours))
        return [self.work, self.peer, *shown, f"{float(f'{ratio:.3g}'):g}x", met]

    def _shown(self, value: float) -> str:
        if self.unit == "/s":
            return f"{value:,.0f}/s"
        return f"{value:.3g} s" if value >= 1 else f"{value * 1000:.3g} ms"


class Bench:
    def __init__(self, data: Path, folder: Path, environments: Path, many_rows: int) -> None:
        self.data, self.folder, self.many_rows = data, folder, many_rows
        self.genes = data / HALVED["nci60_367"]
        self._environments = environments
        self.variables = os.environ | {
            "PINCOM_HOME": str(folder / "home"),
            "PEER_FOLDER": str(folder),
            "BENTOML_HOME": str(folder / "bentoml"),
            "BENTOML_DO_NOT_TRACK": "true",
            "CELLTYPIST_FOLDER": str(folder / "celltypist"),
        }

    def program(self, peer: str, name: str = "python") -> Path:
        home = self._environments / peer
        if not (home / "ready").exists():
            subprocess.run(["uv", "venv", "-qc", "-p", sys.executable, home], check=True)
            install = ["uv", "pip", "install", "-q", "--compile-bytecode", "-p", home]
            subprocess.run([*install, *_REQUIREMENTS[peer]], check=True)
            (home / "ready").touch()
        return home / "bin" / name

    def run(self, *command: object, cores: Sequence[int] | None = None) -> Finished:
        """Time a whole process."""
        pinned = ["taskset", "-c", ",".join(map(str, cores))] if cores else []
        return run_measured(*pinned, *command, variables=self.variables)

    def run_peer(self, peer: str, script: str, *arguments: object) -> Finished:
        return self.run(self.program(peer), PEERS / script, *arguments)

    @cached_property
    def table(self) -> Table:
        return read(self.genes)

    @cached_property
    def rows(self) -> Floats:
        """The unlabelled genes, and then noisy copies of them."""
        genes = self.table.values[self.table.labels == ""]
        rows = np.resize(genes, (max(self.many_rows, len(genes)), genes.shape[1]))
        rows[len(genes) :] += np.random.default_rng(0).normal(0, 0.1, rows[len(genes) :].shape)
        np.save(self.folder / "rows.npy", rows := rows.round(4))
        return rows

    def csv(self, count: int) -> Path:
        path = self.folder / f"rows-{count}.csv"
        ids = pd.Index([f"g{row}" for row in range(count)], name="id")
        pd.DataFrame(self.rows[:count], ids, self.table.features).to_csv(path)
        return path

    @cached_property
    def model(self) -> PINComClassifier:
        """The paper's five members: fitted, registered, and copied into scikit-learn and ONNX."""
        train = self.table.labelled
        model = PINComClassifier(preset="paper", repeats=2)
        model.fit(train.values, train.labels, feature_names=train.features)
        settings = Settings(home=self.folder / "home")
        save_classifier(model, MODEL, train.values, train.labels, settings=settings)
        scorer = model.scorer_
        view, pins, pics = (
            scorer.fitted.views[0],
            scorer.combination.pins,
            scorer.calibrations[0].pic,
        )
        curves = {
            "centre": view.centre,
            "scale": view.scale,
            "classes": scorer.classes,
            "ranking": scorer.combination.ranking,
            "pins": [(pins[m].x, pins[m].y) for m in range(len(scorer.member_names))],
            "pics": [(pics[k].x, pics[k].y) for k in range(len(scorer.classes))],
        }
        joblib.dump(curves, self.folder / "curves.joblib")
        members = [twins_of(member.kernel) for member in scorer.fitted.members]
        joblib.dump(members, self.folder / "members.joblib")
        self.run_peer("onnx", "to_onnx.py", self.folder)
        return model


def require_agreement(what: str, ours: object, theirs: object, share: float = 0.999) -> None:
    if (same := np.mean(np.asarray(ours) == np.asarray(theirs))) < share:
        raise RuntimeError(f"{what} gives pincom's class for only {same:.2%} of the rows")
