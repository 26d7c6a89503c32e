"""The time and the peak memory of a whole process."""

import subprocess
import sys
from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path

PINCOM = Path(sys.executable).with_name("pincom")

# A child's peak memory starts from its parent's, so the parent must be a small process.
_MEASURE = """
import os, sys, time
start = time.perf_counter()
_, status, usage = os.wait4(os.posix_spawnp(sys.argv[1], sys.argv[1:], os.environ), 0)
print(f"\\n{time.perf_counter() - start} {usage.ru_maxrss / 1024}", end="")
sys.exit(bool(status))
"""


@dataclass(frozen=True)
class Finished:
    seconds: float
    peak_megabytes: float
    output: str


def run_measured(*command: object, variables: Mapping[str, str] | None = None) -> Finished:
    words = [sys.executable, "-S", "-c", _MEASURE, *map(str, command)]
    run = subprocess.run(words, env=variables, capture_output=True, text=True, check=False)
    if run.returncode:
        raise RuntimeError(f"{command} failed:\n{run.stderr[-3000:]}")
    output, _, figures = run.stdout.rpartition("\n")
    return Finished(*map(float, figures.split()), output)
