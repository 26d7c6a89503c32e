"""Time pincom's reader beside `pandas.read_csv`, on tables made for the purpose.

python -m benchmarks.reading [--megabytes 500] [--rounds 3]
"""

import argparse
import tempfile
import time
from collections.abc import Callable
from functools import partial
from pathlib import Path

import numpy as np
import pandas as pd

from pincom.arrays import Floats
from pincom.datasets.reading import open_matrix
from pincom.datasets.roles import Request

_DISTINCT_VALUES = 2_000_000
_BYTES_A_VALUE = 7


def write_table(path: Path, rows: int, columns: int) -> None:
    """Log-like values with four decimals. Rows repeat under new ids, to be quick to make."""
    distinct = min(rows, max(1, _DISTINCT_VALUES // columns))
    values = np.random.default_rng(0).normal(5, 1.5, (distinct, columns))
    lines = [",".join(map("{:.4f}".format, row)) for row in values.tolist()]
    with path.open("w") as file:
        file.write(",".join(["id", *(f"g{at}" for at in range(columns))]) + "\n")
        file.writelines(f"r{at},{lines[at % distinct]}\n" for at in range(rows))


def read_with_pincom(path: Path) -> Floats:
    return np.asarray(open_matrix(path, Request()).read().values)


def read_with_pandas(path: Path) -> pd.DataFrame:
    return pd.read_csv(path, index_col="id")


def best_seconds(work: Callable[[], object], rounds: int) -> float:
    times = []
    for _ in range(rounds):
        start = time.perf_counter()
        work()
        times.append(time.perf_counter() - start)
    return min(times)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--megabytes", type=int, default=500)
    parser.add_argument("--rounds", type=int, default=3)
    arguments = parser.parse_args()
    values = arguments.megabytes * 10**6 // _BYTES_A_VALUE
    print("| Table | MB | pandas (s) | pincom (s) | Ratio |\n| --- | --- | --- | --- | --- |")
    with tempfile.TemporaryDirectory() as folder:
        path = Path(folder) / "table.csv"
        for rows, columns in ((values // 59, 59), (values // 2_000, 2_000), (105, 22_283)):
            write_table(path, rows, columns)
            np.testing.assert_allclose(read_with_pincom(path), read_with_pandas(path), rtol=1e-15)
            theirs = best_seconds(partial(read_with_pandas, path), arguments.rounds)
            ours = best_seconds(partial(read_with_pincom, path), arguments.rounds)
            print(
                f"| {rows:,} x {columns:,} | {path.stat().st_size / 1e6:.0f} | {theirs:.2f} "
                f"| {ours:.2f} | {theirs / ours:.1f}x |"
            )


if __name__ == "__main__":
    main()
