"""The folder in which a server's processes keep their counters, for any of them to add up."""

import fcntl
import os
import shutil
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

VARIABLE = "PROMETHEUS_MULTIPROC_DIR"

_PREFIX = "pincom-metrics-"
_MARK = "locked"


@contextmanager
def metrics_folder() -> Iterator[None]:
    """For the processes that are started inside the block.

    A server holds a lock on its folder, so those that killed servers left can be told and removed.
    """
    for folder in Path(tempfile.gettempdir()).glob(f"{_PREFIX}*"):
        # One without the mark may be about to be locked.
        with suppress(OSError):
            if (folder / _MARK).exists():
                with _locked(folder):
                    shutil.rmtree(folder)
    with tempfile.TemporaryDirectory(prefix=_PREFIX) as own, _locked(Path(own)):
        Path(own, _MARK).touch()
        os.environ[VARIABLE] = own
        yield


@contextmanager
def _locked(folder: Path) -> Iterator[None]:
    descriptor = os.open(folder, os.O_RDONLY | os.O_DIRECTORY)
    try:
        fcntl.flock(descriptor, fcntl.LOCK_EX | fcntl.LOCK_NB)
        yield
    finally:
        os.close(descriptor)
