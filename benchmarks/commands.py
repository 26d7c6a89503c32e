"""Time pincom's commands, as whole processes, beside the scripts that a user would write instead.

python -m benchmarks.commands FOLDER [--only TEXT]

FOLDER holds the public tables that are named below. GSEApy is installed into an environment of its
own; the other peers use this one. Training and prediction are timed by `benchmarks.speed`.
"""

import argparse
import compileall
import io
import json
import os
import sys
import tempfile
from collections.abc import Callable, Iterator, Sequence
from contextlib import chdir
from dataclasses import dataclass
from functools import partial
from pathlib import Path

import anndata
import numpy as np
import pandas as pd

import pincom
from benchmarks.processes import PINCOM, run_measured
from benchmarks.speed.peers.timing import median_seconds
from pincom.cli.results import open_registry

PEERS = Path(__file__).with_name("command_peers")
GENES, CELLS = "nci60_reactome21_367.csv.gz", "pbmc68k_reduced.csv.gz"
# Methods that draw random numbers, or that are split at random, agree only so far.
_ACCURACY_GAP = 0.04


@dataclass(frozen=True)
class Case:
    """`check` is given what each side printed, and raises if the answers differ."""

    title: str
    arguments: Sequence[object]
    peer: str = ""
    script: Sequence[object] = ()
    check: Callable[[str, str], None] | None = None


def run(*command: object) -> str:
    return run_measured(*command).output


def script(name: str, *arguments: object, python: object = sys.executable) -> list[object]:
    return [python, PEERS / f"{name}.py", *arguments]


def same_accuracies(ours: dict[str, float], theirs: str, names: Sequence[str]) -> None:
    expected = [json.loads(theirs)[name] for name in names]
    np.testing.assert_allclose([ours[name] for name in names], expected, atol=_ACCURACY_GAP)


def inspect_cases(data: Path) -> Iterator[Case]:
    def check(ours: str, theirs: str) -> None:
        expected = json.loads(theirs)
        found = [json.loads(ours)[name] for name in expected]
        np.testing.assert_allclose(found, list(expected.values()))

    cells = pd.read_csv(data / CELLS, index_col="id")
    anndata.AnnData(cells.select_dtypes("number"), cells[["label"]]).write_h5ad("cells.h5ad")
    for title, path, peer in (
        ("CSV, 6,165 x 59", data / GENES, "pandas"),
        ("CSV, 105 x 22,283", data / "nakayama_sarcoma.csv.gz", "pandas"),
        ("h5ad, 700 x 765", "cells.h5ad", "anndata"),
    ):
        arguments = ["inspect", path, "--json"]
        yield Case(f"`inspect`, {title}", arguments, peer, script("describe", path), check)


def enrich_cases(data: Path) -> Iterator[Case]:
    def check(ours: str, theirs: str) -> None:
        found = pd.read_csv(io.StringIO(ours), index_col=["predicted_class", "gene_set"])
        expected = pd.read_csv(io.StringIO(theirs), index_col=["predicted_class", "Term"])
        # pincom also finds the few genes that the sets spell in another letter case.
        close = np.isclose(found["p_value"].reindex(expected.index), expected["P-value"], atol=0)
        np.testing.assert_array_less(0.95, close.mean())

    home = Path(tempfile.gettempdir()) / "pincom-peers" / "gseapy"
    run("uv", "venv", "--allow-existing", "-p", sys.executable, home)
    run("uv", "pip", "install", "--compile-bytecode", "-p", home, "gseapy")
    run(PINCOM, "predict", "genes", data / GENES, "--precision", 0.5, "-o", "calls.csv")
    sets = data / "reactome.gmt"
    peer = script("enrich", "calls.csv", data / GENES, sets, python=home / "bin" / "python")
    arguments = ["enrich", "calls.csv", "--gene-sets", sets]
    yield Case("`enrich`, 6,165 genes on Reactome", arguments, "GSEApy", peer, check)


def evaluate_cases(data: Path) -> Iterator[Case]:
    def check(ours: str, theirs: str) -> None:
        found = {one["name"]: one["accuracy"] for one in json.loads(ours)["methods"]}
        same_accuracies(found, theirs, ["rf", "Stack 2"])

    cells = pd.read_csv(data / CELLS, index_col="id")
    cells[::2].to_csv("train.csv")
    cells[1::2].to_csv("test.csv")
    run(PINCOM, "train", "train.csv", "--name", "cells", "--members", "rf,nb", "--repeats", 1)
    run(*script("assess", "train.csv", "cells.joblib", "--fit"))
    arguments = ["evaluate", "test.csv", "--model", "cells", "--json"]
    peer = script("assess", "test.csv", "cells.joblib")
    yield Case("`evaluate --model`, 350 cells", arguments, "scikit-learn", peer, check)


def compare_cases(data: Path) -> Iterator[Case]:
    def check(ours: str, theirs: str) -> None:
        found = {one["method"]: one["test"]["share_right"] for one in json.loads(ours)["methods"]}
        same_accuracies(found, theirs, ["knn_cosine_1", "knn_cosine_10", "cb"])

    for title, name in (("yeast genes", "eisen_cho9.csv.gz"), ("700 cells", CELLS)):
        arguments = ["compare", data / name, "--no-questions", "--json"]
        peer = script("compare", data / name)
        yield Case(f"`compare --no-questions`, {title}", arguments, "scikit-learn", peer, check)


def report_cases(data: Path) -> Iterator[Case]:
    def check(_: str, theirs: str) -> None:
        found = pd.read_csv("figures/recall_at_precision.csv", index_col="method")["right"]
        same_accuracies(found.to_dict(), theirs, ["Vote", "Stack 2", "Mean"])

    with open_registry() as registry:
        held = registry.artifact(registry.resolve("genes")).held_out()
    np.savez("held", probabilities=held.member_probabilities, truth=held.truth, rows=held.rows)
    arguments = ["report", "genes", "-o", "ours.html", "--export", "figures"]
    peer = script("report", "held.npz", "theirs.html")
    yield Case("`report`, 21 classes", arguments, "scikit-learn, Matplotlib", peer, check)


def registry_cases(data: Path) -> Iterator[Case]:
    for command in ("--help", "models list", "models show genes", "backup models.zip"):
        yield Case(f"`{command}`", command.split())


def measure(case: Case, seconds: float) -> str:
    """One line of the table. The runs that are checked also warm the caches."""
    ours, theirs = partial(run, PINCOM, *case.arguments), partial(run, *case.script)
    answer = ours()
    own = median_seconds(ours, seconds)
    if case.check is None:
        return f"| {case.title} | | | {own:.2f} | |"
    case.check(answer, theirs())
    other = median_seconds(theirs, seconds)
    return f"| {case.title} | {case.peer} | {other:.2f} | {own:.2f} | {other / own:.1f}x |"


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path)
    parser.add_argument("--seconds", type=float, default=3.0, help="spent on each timing")
    parser.add_argument("--only", default="", help="the groups whose names hold this text")
    arguments = parser.parse_args()
    data = arguments.folder.resolve()
    groups = (inspect_cases, enrich_cases, evaluate_cases, compare_cases, report_cases)
    # As installing does, and as was done for the peers.
    compileall.compile_dir(pincom.__path__[0], quiet=1)
    print("| Command | Peer | Peer (s) | pincom (s) | Ratio |\n|" + " --- |" * 5)
    with tempfile.TemporaryDirectory() as folder, chdir(folder):
        os.environ["PINCOM_HOME"] = str(Path(folder) / "home")
        run(PINCOM, "train", data / GENES, "--name", "genes")
        for group in (one for one in (*groups, registry_cases) if arguments.only in one.__name__):
            for case in group(data):
                print(measure(case, arguments.seconds), flush=True)


if __name__ == "__main__":
    main()
