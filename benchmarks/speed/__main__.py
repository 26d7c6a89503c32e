"""python -m benchmarks.speed [--only PART ...]"""

import argparse
import tempfile
from pathlib import Path

from benchmarks.speed import cells, library, members, serving, training
from benchmarks.speed.bench import Bench

PARTS = {
    "library": library.in_python,
    "command": library.from_the_command_line,
    "http": serving.under_load,
    "upload": serving.large_upload,
    "training": training.the_paper_s_data,
    "cores": training.on_more_cores,
    "members": members.one_by_one,
    "cells": cells.beside_celltypist,
}


def main() -> None:
    parser = argparse.ArgumentParser(prog="python -m benchmarks.speed")
    parser.add_argument("--only", nargs="+", choices=PARTS, default=list(PARTS))
    parser.add_argument("--data", type=Path, default=Path("../shared/data"))
    parser.add_argument("--many-rows", type=int, default=500_000)
    parser.add_argument(
        "--environments",
        type=Path,
        default=Path(tempfile.gettempdir()) / "pincom-peers",
        help="where uv installs each peer, once",
    )
    asked = parser.parse_args()
    print("| Work | Peer | Theirs | pincom | Ratio | Target |\n" + "| --- " * 6 + "|")
    with tempfile.TemporaryDirectory() as folder:
        bench = Bench(asked.data.resolve(), Path(folder), asked.environments, asked.many_rows)
        for part in asked.only:
            for result in PARTS[part](bench):
                print(f"| {' | '.join(result.line())} |", flush=True)


main()
