"""A file's content in memory that nothing can change, held once by a server and its children.

A mapping of the file itself would follow later writes to it. Linux's sealed memory files cannot
be written or cut, take no room on a disk or in /dev/shm, and vanish with their last user.
"""

import ctypes
import fcntl
import hashlib
import multiprocessing
import os
import shutil
import sys
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager, suppress
from io import BufferedReader
from pathlib import Path

assert sys.platform == "linux"  # mypy then skips this module for other systems

# Portable builds of Python lack os.memfd_create and these constants.
_CLOSE_ON_EXEC_AND_ALLOW_SEALING, _ADD_SEALS, _ALL_SEALS = 3, 1033, 15


@contextmanager
def sealed_copy(file: Path, name: str, checksum: str) -> Iterator[str]:
    """A path at which to map the content with this SHA-256. Mappings outlast the block.

    `name` identifies the content among processes. Raises OSError if there is no such content.
    """
    server = multiprocessing.parent_process() or multiprocessing.current_process()
    with ExitStack() as held:
        # Processes that load at the same moment take turns, so that the second finds the first's.
        turn = os.open(f"/proc/{server.pid}/fd", os.O_RDONLY)
        held.callback(os.close, turn)
        fcntl.flock(turn, fcntl.LOCK_EX)
        copy = held.enter_context(_held_in_process_group(name) or _new_copy(file, name))
        copy.seek(0)
        if hashlib.file_digest(copy, "sha256").hexdigest() != checksum:
            raise OSError(f"{name} does not match its checksum")
        yield f"/proc/self/fd/{copy.fileno()}"


def _held_in_process_group(name: str) -> BufferedReader | None:
    wanted = f"/memfd:{name} (deleted)"
    # Processes end, and close their files, while this looks.
    for pid in filter(str.isdigit, os.listdir("/proc")):  # noqa: PTH208
        with suppress(OSError):
            if os.getpgid(int(pid)) == os.getpgrp():
                for link in Path("/proc", pid, "fd").iterdir():
                    with suppress(OSError):
                        if str(link.readlink()) == wanted:
                            return link.open("rb")
    return None


def _new_copy(file: Path, name: str) -> BufferedReader:
    descriptor = ctypes.CDLL(None).memfd_create(name.encode(), _CLOSE_ON_EXEC_AND_ALLOW_SEALING)
    if descriptor < 0:
        raise OSError("memory files are not allowed here")
    with os.fdopen(descriptor, "wb") as copy, file.open("rb") as original:
        shutil.copyfileobj(original, copy)
        copy.flush()
        fcntl.fcntl(copy, _ADD_SEALS, _ALL_SEALS)
        return Path(f"/proc/self/fd/{descriptor}").open("rb")
