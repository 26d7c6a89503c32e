"""python -m benchmarks.audit real|simulated|drawn|temperatures|strains"""

import argparse
from pathlib import Path

from benchmarks.audit import drawn, real, simulations, strains, temperatures
from benchmarks.audit.rules import RULES
from benchmarks.audit.sets import HALVED, SHIFTED


def main() -> None:
    parser = argparse.ArgumentParser(prog="python -m benchmarks.audit")
    parser.add_argument("part", choices=("real", "simulated", "drawn", "temperatures", "strains"))
    parser.add_argument("--data", type=Path, default=Path("../shared/data"))
    parser.add_argument("--sets", nargs="+", choices=HALVED | SHIFTED, default=[*HALVED, *SHIFTED])
    parser.add_argument("--rules", nargs="+", choices=RULES, default=list(RULES))
    parser.add_argument("--keep", type=Path, help="a folder of finished runs to resume from")
    parser.add_argument("--only", nargs="+", choices=strains.STRAINS, default=list(strains.STRAINS))
    parser.add_argument("--trials", type=int, default=100)
    parser.add_argument("--members", nargs="+", help="for simulated, in place of the default")
    parser.add_argument("--jobs", type=int, default=-1)
    asked = parser.parse_args()
    if asked.keep:
        asked.keep.mkdir(parents=True, exist_ok=True)
    if asked.part == "real":
        tables = real.report(asked.data, asked.sets, asked.rules, asked.keep, asked.jobs)
    elif asked.part == "simulated":
        tables = simulations.report(asked.trials, asked.members, asked.jobs)
    elif asked.part == "drawn":
        tables = drawn.report(asked.trials)
    elif asked.part == "temperatures":
        tables = temperatures.report(asked.data, asked.sets)
    else:
        tables = strains.report(asked.data, asked.only)
    for table in tables:
        print(table, flush=True)


main()
