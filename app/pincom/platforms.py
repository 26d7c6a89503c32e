"""The calls that differ between Windows and the other systems."""

import getpass
import os
import socket
import sys
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path


def flush_to_disk(path: Path) -> None:
    """Make a file's content, or a folder's list of names, outlast a power cut."""
    is_folder = path.is_dir()
    # Windows opens no folder, and flushes only what is open for writing.
    if is_folder and sys.platform == "win32":
        return
    descriptor = os.open(path, os.O_RDONLY if is_folder else os.O_RDWR)
    try:
        os.fsync(descriptor)
    finally:
        os.close(descriptor)


@contextmanager
def locked(folder: Path, wait: bool = False) -> Iterator[None]:
    """The system drops this lock however its holder ends. Raises OSError if it cannot be had."""
    if sys.platform == "win32":
        raise OSError("Windows locks no folders")
    else:
        import fcntl

        descriptor = os.open(folder, os.O_RDONLY | os.O_DIRECTORY | os.O_NOFOLLOW)
        try:
            fcntl.flock(descriptor, fcntl.LOCK_EX | (0 if wait else fcntl.LOCK_NB))
            yield
        finally:
            os.close(descriptor)


def copy_owner(old: os.stat_result, new: Path) -> None:
    """The group and the user, as far as this process may give them."""
    if sys.platform != "win32":
        for owner in ((-1, old.st_gid), (old.st_uid, -1)):
            with suppress(OSError):
                os.chown(new, *owner)


def claim_address(listener: socket.socket) -> None:
    """Let a restarted server take its port at once, and never the port of a running one."""
    if sys.platform == "win32":  # where SO_REUSEADDR would allow just that
        listener.setsockopt(socket.SOL_SOCKET, socket.SO_EXCLUSIVEADDRUSE, 1)
    else:
        listener.setsockopt(socket.SOL_SOCKET, socket.SO_REUSEADDR, 1)


def lower_priority(steps: int) -> None:
    """By so many steps of `nice`. Windows has one class below the normal one that suits."""
    if sys.platform == "win32":
        import ctypes

        this_process, below_normal = ctypes.c_void_p(-1), 0x4000
        ctypes.windll.kernel32.SetPriorityClass(this_process, below_normal)
    else:
        os.nice(steps)


def user_name() -> str:
    """A container may run under a number that has no name."""
    try:
        return getpass.getuser()
    except KeyError, OSError:
        if sys.platform == "win32":
            return "unknown"
        return str(os.getuid())
