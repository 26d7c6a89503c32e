"""Compile and import ahead of time what a request or a job would otherwise wait for."""

import gc
import os
from collections.abc import Callable
from importlib import import_module
from pathlib import Path

from pincom.settings import Settings

# Importing a kernel compiles it, or loads it from numba's cache.
_KERNELS = (
    "pincom.scoring.tally",
    "pincom.datasets.text.kernel",
    "pincom.prediction.fingerprints",
    "pincom.learners.pairwise",
    "pincom.learners.forest",
    "pincom.learners.moments",
)
# Plots and HDF5 would add a third to every task process, and are left to the jobs that use them.
_FOR_JOBS = (*_KERNELS, "pincom.worker.fitting")


def compile_kernels(settings: Settings) -> None:
    """Fill numba's cache, so that the processes that this one starts compile nothing.

    Call it before numba is imported, which reads its settings once.
    """
    if not os.access(Path(__file__).parent, os.W_OK):
        os.environ.setdefault("NUMBA_CACHE_DIR", str(settings.home / "kernels"))
    for name in (*_KERNELS, "pincom.api.outline"):
        import_module(name)


def preload(until: Callable[[], bool]) -> None:
    """Import what jobs need, giving way as soon as `until` says that one has come."""
    for name in _FOR_JOBS:
        if until():
            break
        import_module(name)
    # A collection would walk the libraries' objects, and free none.
    gc.freeze()
