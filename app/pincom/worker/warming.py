"""Compile and import ahead of time what a request or a job would otherwise wait for."""

import gc
import os
from collections.abc import Callable
from contextlib import suppress
from importlib import import_module
from pathlib import Path

from pincom.errors import UnavailableError
from pincom.settings import Settings

# Importing these imports every kernel, which compiles it or loads it from numba's cache.
_KERNELS = ("pincom.scoring.tally", "pincom.datasets.text.kernel", "pincom.learners.forest")
_FOR_JOBS = (*_KERNELS, "pincom.worker.fitting", "pincom.datasets.formats.h5ad")


def compile_kernels(settings: Settings) -> None:
    """Fill numba's cache, so that the processes that this one starts compile nothing.

    Call it before numba is imported, which reads its settings once.
    """
    if not os.access(Path(__file__).parent, os.W_OK):
        os.environ.setdefault("NUMBA_CACHE_DIR", str(settings.home / "kernels"))
    for name in _KERNELS:
        import_module(name)


def preload(until: Callable[[], bool]) -> None:
    """Import what jobs need, giving way as soon as `until` says that one has come."""
    for name in _FOR_JOBS:
        if until():
            break
        # The job that needs a missing extra says so.
        with suppress(UnavailableError):
            import_module(name)
    # A collection would walk the libraries' objects, and free none.
    gc.freeze()
