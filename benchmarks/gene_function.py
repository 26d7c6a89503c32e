"""Pair models on public data: `python -m benchmarks.gene_function FOLDER... [--only PART]`.

The folders together hold the yeast sets of Clare (2003) and Vens et al. (2008), as
NAME_train.csv.gz, NAME_valid.csv.gz, NAME_test.csv.gz and NAME_hierarchy.tsv.gz; and
yeast_biogrid_edges.tsv.gz, nci60_reactome21.csv.gz, gtex_tissue_means.csv.gz, reactome21.gmt and
reactome.gmt. Times mean something only on an idle machine.
"""

import argparse
import os
import tempfile
import time
from collections.abc import Iterator
from pathlib import Path

import numpy as np
import pandas as pd
from sklearn.linear_model import LogisticRegression
from sklearn.multiclass import OneVsRestClassifier

from benchmarks.processes import PINCOM, Finished, run_measured
from pincom.datasets.gene_sets import read_gene_sets
from pincom.schemas.pairs import PairEvaluation

YEAST = [f"{name}_FUN" for name in ("cellcycle", "derisi", "eisen", "gasch1", "gasch2", "spo")]
TASKS = [*YEAST, "gasch1_GO", "network", "reactome21", "reactome"]
ASKED = (0.5, 0.7, 0.9)


class Bench:
    def __init__(self, folders: list[Path], scratch: Path, seed: int) -> None:
        self._folders, self._scratch, self._seed = folders, scratch, seed

    def file(self, name: str) -> Path:
        for folder in self._folders:
            if (folder / name).exists():
                return folder / name
        raise SystemExit(f"None of the folders holds {name}.")

    def pincom(self, *words: object) -> Finished:
        home = {"PINCOM_HOME": str(self._scratch / "home")}
        return run_measured(PINCOM, *words, variables=os.environ | home)

    def yeast(self, name: str) -> tuple[pd.DataFrame, pd.DataFrame]:
        """The published split; the validation table is trained on too."""
        parts = [
            pd.read_csv(self.file(f"{name}_{part}.csv.gz"), index_col="id", dtype={"label": str})
            for part in ("train", "valid", "test")
        ]
        whole = pd.concat(parts)
        text = [column for column in whole.select_dtypes(exclude="number") if column != "label"]
        whole = pd.get_dummies(whole, columns=text, dtype=float)
        return whole[: -len(parts[2])], whole[-len(parts[2]) :]

    def human(self, name: str) -> tuple[pd.DataFrame, pd.DataFrame]:
        """Random halves of all NCI60 genes; of all Reactome, the sets with 15 to 200 of them."""
        path = self.file("nci60_reactome21.csv.gz")
        table = pd.read_csv(path, index_col="id", keep_default_na=False, na_values=[""])
        least, most = (15, 200) if name == "reactome" else (1, len(table))
        lists: dict[str, list[str]] = {gene: [] for gene in table.index}
        for title, genes in read_gene_sets(self.file(f"{name}.gmt")).among(list(lists)).items():
            for gene in genes if least <= len(genes) <= most else ():
                lists[gene].append(title.replace("|", " "))
        table["label"] = list(map("|".join, lists.values()))
        first = np.random.default_rng(self._seed).permutation(len(table)) % 2 == 0
        return table[first], table[~first]

    def train(self, task: str, shuffled: bool = False) -> tuple[Finished, pd.DataFrame]:
        """Trains the model `model`, and gives the test table."""
        name, more = "gasch1_FUN" if task == "network" else task, []
        train, test = self.human(name) if name.startswith("reactome") else self.yeast(name)
        if not name.startswith("reactome"):
            more += ["--hierarchy", self.file(f"{name}_hierarchy.tsv.gz")]
        if task == "network":
            more += ["--network", self.file("yeast_biogrid_edges.tsv.gz")]
        if shuffled:
            rng = np.random.default_rng(self._seed)
            train, test = (t.assign(label=rng.permutation(t["label"])) for t in (train, test))
        train.to_csv(table := self._scratch / "train.csv")
        options = ["--name", "model", "--promote", "--label-separator", "|", "--seed", self._seed]
        return self.pincom("train", table, *options, *more), test

    def quality(self, task: str, shuffled: bool = False) -> str:
        test = self.train(task, shuffled)[1]
        test.to_csv(table := self._scratch / "test.csv")
        result = self.pincom("evaluate", table, "--model", "model", "--json").output
        found = PairEvaluation.model_validate_json(result)
        calls = [f"{c.correct:,} of {c.accepted:,}" for c in found.delivered if c.asked in ASKED]
        # As in the published figures, pairs of classes that training lacked count as missed.
        pairs = sum(len(label.split("|")) for label in test["label"].dropna() if label)
        qualities = (found.average_precision, found.by_class_size_alone)
        figures = [*(f"{one * found.annotated_pairs / pairs:.3f}" for one in qualities), *calls]
        return f"| {task}{', shuffled' * shuffled} | {' | '.join(figures)} |"

    def speed(self) -> Iterator[str]:
        ours, train = self.train("gasch1_GO")[0], self.yeast("gasch1_GO")[0]
        y = train["label"].str.get_dummies().drop(columns="", errors="ignore")
        x = train.drop(columns="label")
        x = ((x - x.mean()) / x.std()).fillna(0)
        start = time.perf_counter()
        OneVsRestClassifier(LogisticRegression(max_iter=1000), n_jobs=-1).fit(x.to_numpy(), y)
        peer = time.perf_counter() - start
        yield f"gasch1_GO: `pincom train` {ours.seconds:.1f} s, {ours.peak_megabytes:,.0f} MB"
        yield f"gasch1_GO: {y.shape[1]:,} logistic regressions on all cores {peer:.1f} s"

    def genome(self) -> Iterator[str]:
        table, sets = self.file("gtex_tissue_means.csv.gz"), self.file("reactome.gmt")
        for words in (
            ["train", table, "--labels", sets, "--name", "genome"],
            ["candidates", "genome", "-o", self._scratch / "candidates.csv"],
            ["report", "genome", "-o", self._scratch / "genome.html"],
        ):
            run = self.pincom(*words)
            yield f"genome: `pincom {words[0]}` {run.seconds:.0f} s, {run.peak_megabytes:,.0f} MB"


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folders", nargs="+", type=Path)
    parser.add_argument("--only", action="append", choices=[*TASKS, "shuffled", "speed", "genome"])
    parser.add_argument("--seed", type=int, default=0)
    arguments = parser.parse_args()
    with tempfile.TemporaryDirectory() as scratch:
        bench = Bench(arguments.folders, Path(scratch), arguments.seed)
        print("| Task | Average precision | By class sizes alone | At 0.5 | At 0.7 | At 0.9 |")
        for part in arguments.only or [*TASKS, "shuffled", "speed", "genome"]:
            if part in TASKS:
                lines = iter([bench.quality(part)])
            elif part == "shuffled":
                lines = (bench.quality(task, True) for task in ("network", "gasch1_GO", "reactome"))
            else:
                lines = getattr(bench, part)()
            for line in lines:
                print(line, flush=True)


if __name__ == "__main__":
    main()
