"""Cho's study of the yeast genes: `python -m benchmarks.cho FOLDER`.

FOLDER holds eisen_cho9.csv.gz and yeast_funcat.gmt. This is `pincom compare` on those files.
"""

import argparse
from pathlib import Path

from pincom.cli import main as pincom


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, epilog="Other flags go to the command.")
    parser.add_argument("folder", type=Path)
    arguments, flags = parser.parse_known_args()
    table, hierarchy = arguments.folder / "eisen_cho9.csv.gz", arguments.folder / "yeast_funcat.gmt"
    pincom(["compare", str(table), "--hierarchy", str(hierarchy), *flags])


if __name__ == "__main__":
    main()
