"""Time and peak memory of `pincom predict` on some rows and on ten times as many.

python -m benchmarks.streaming [--rows 200000]

Each figure is a whole process. The model is the default one, on made-up data.
"""

import argparse
import os
import tempfile
from pathlib import Path

import anndata
import numpy as np
import pandas as pd
from scipy import sparse

from benchmarks.processes import PINCOM, Finished, run_measured

_DENSE_FEATURES, _GENES, _CLASSES = 59, 2_000, 5
_TRAINING_ROWS, _DISTINCT_ROWS = 500, 5_000


def write_csv(path: Path, rows: int) -> None:
    random = np.random.default_rng(0)
    centres = random.normal(5, 0.5, (_CLASSES, _DENSE_FEATURES))
    classes = np.arange(_DISTINCT_ROWS) % _CLASSES
    lines = [",".join(map("{:.4f}".format, row)) for row in random.normal(centres[classes])]
    with path.open("w") as file:
        file.write(",".join(["id", "label", *map("g{}".format, range(_DENSE_FEATURES))]) + "\n")
        for at in range(rows):
            file.write(f"r{at},c{at % _CLASSES},{lines[at % _DISTINCT_ROWS]}\n")


def write_h5ad(path: Path, rows: int) -> None:
    random = np.random.default_rng(0)
    rates = random.lognormal(-3, 1.5, _GENES) * random.lognormal(0, 0.5, (_CLASSES, _GENES))
    classes = np.arange(rows) % _CLASSES
    counts = sparse.csr_matrix(random.poisson(rates[classes[:_DISTINCT_ROWS]]), dtype=np.float32)
    obs = pd.DataFrame({"label": classes}, index=list(map("r{}".format, range(rows))))
    var = pd.DataFrame(index=list(map("g{}".format, range(_GENES))))
    anndata.AnnData(counts[np.arange(rows) % _DISTINCT_ROWS], obs, var).write_h5ad(path)


def run(*arguments: object) -> Finished:
    return run_measured(PINCOM, *arguments)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--rows", type=int, default=200_000, help="a tenth of that for the h5ad")
    rows = parser.parse_args().rows
    print("| Input | Rows | Seconds | Peak MB | Time | Memory |\n|" + " --- |" * 6)
    with tempfile.TemporaryDirectory() as folder:
        os.environ["PINCOM_HOME"] = folder
        for title, writer, path, few in (
            (f"CSV, {_DENSE_FEATURES} features", write_csv, Path(folder, "t.csv"), rows),
            (f"Sparse h5ad, {_GENES:,} genes", write_h5ad, Path(folder, "t.h5ad"), rows // 10),
        ):
            writer(path, _TRAINING_ROWS)
            run("train", path, "--name", "model", "--promote")
            figures = []
            for count in (few, 10 * few):
                writer(path, count)
                figures.append(run("predict", "model", path, "-o", Path(folder, "calls.csv")))
                first, last = figures[0], figures[-1]
                print(
                    f"| {title} | {count:,} | {last.seconds:.1f} | {last.peak_megabytes:.0f} "
                    f"| {last.seconds / first.seconds:.1f}x "
                    f"| {last.peak_megabytes / first.peak_megabytes:.2f}x |"
                )


if __name__ == "__main__":
    main()
