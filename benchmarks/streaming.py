"""Time and peak memory of `pincom predict` on some rows and on ten times as many.

python -m benchmarks.streaming [--rows 200000]

Each figure is a whole process. The model is the default one, on made-up data.
"""

import argparse
import os
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable
from multiprocessing import get_context
from pathlib import Path

_PINCOM = [sys.executable, "-c", "from pincom.cli import main; main()"]
_DENSE_FEATURES, _GENES, _CLASSES = 59, 2_000, 5
_TRAINING_ROWS, _DISTINCT_ROWS = 500, 5_000


def write_csv(path: Path, rows: int) -> None:
    import numpy as np

    random = np.random.default_rng(0)
    centres = random.normal(5, 0.5, (_CLASSES, _DENSE_FEATURES))
    classes = np.arange(_DISTINCT_ROWS) % _CLASSES
    lines = [",".join(map("{:.4f}".format, row)) for row in random.normal(centres[classes])]
    with path.open("w") as file:
        file.write(",".join(["id", "label", *map("g{}".format, range(_DENSE_FEATURES))]) + "\n")
        for at in range(rows):
            file.write(f"r{at},c{at % _CLASSES},{lines[at % _DISTINCT_ROWS]}\n")


def write_h5ad(path: Path, rows: int) -> None:
    import anndata
    import numpy as np
    import pandas as pd
    from scipy import sparse

    random = np.random.default_rng(0)
    rates = random.lognormal(-3, 1.5, _GENES) * random.lognormal(0, 0.5, (_CLASSES, _GENES))
    classes = np.arange(rows) % _CLASSES
    counts = sparse.csr_matrix(random.poisson(rates[classes[:_DISTINCT_ROWS]]), dtype=np.float32)
    obs = pd.DataFrame({"label": classes}, index=list(map("r{}".format, range(rows))))
    var = pd.DataFrame(index=list(map("g{}".format, range(_GENES))))
    anndata.AnnData(counts[np.arange(rows) % _DISTINCT_ROWS], obs, var).write_h5ad(path)


def make(writer: Callable[[Path, int], None], path: Path, rows: int) -> None:
    # In a process of its own: a child's peak memory starts from that of its parent.
    process = get_context("spawn").Process(target=writer, args=(path, rows))
    process.start()
    process.join()


def run(*arguments: object) -> tuple[float, float]:
    """The seconds and the peak megabytes of one command."""
    start = time.perf_counter()
    with subprocess.Popen([*_PINCOM, *map(str, arguments)], stderr=subprocess.PIPE) as process:
        assert process.stderr is not None
        said = process.stderr.read()
        _, status, usage = os.wait4(process.pid, 0)
    if status:
        sys.exit(said.decode())
    return time.perf_counter() - start, usage.ru_maxrss / 1024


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
            make(writer, path, _TRAINING_ROWS)
            run("train", path, "--name", "model", "--promote")
            figures = []
            for count in (few, 10 * few):
                make(writer, path, count)
                figures.append(run("predict", "model", path, "-o", Path(folder, "calls.csv")))
                (seconds, peak), (first_seconds, first_peak) = figures[-1], figures[0]
                print(
                    f"| {title} | {count:,} | {seconds:.1f} | {peak:.0f} "
                    f"| {seconds / first_seconds:.1f}x | {peak / first_peak:.2f}x |"
                )


if __name__ == "__main__":
    main()
