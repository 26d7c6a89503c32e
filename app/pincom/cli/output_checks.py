"""Keep a command from losing a file: checks before its work, and tidying when it is stopped."""

import os
import re
import signal
import stat
from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager, suppress
from pathlib import Path

import click

from pincom import outputs
from pincom.errors import InputError

_STORE_FOLDERS = ("versions", "jobs", "uploads", "scratch", "copies", "evaluations", "kernels")
_TENX_PART = re.compile(r".*(\.mtx|(features|genes|barcodes)\.tsv)(\.gz)?", re.IGNORECASE)
_STOPS = [one for one in signal.Signals if one.name in ("SIGINT", "SIGTERM", "SIGHUP")]


def check_outputs(
    named: Iterable[Path | None], inputs: Iterable[Path | str | None], exported: Sequence[Path] = ()
) -> None:
    """Refuse now what would lose an input or the registry, or lose the result after the work.

    `exported` are further outputs, whose folder is made when they are written.
    """
    paths = [path for path in named if path is not None]
    taken = {_identity(file, 0) for path in inputs if path for file in _files_of(Path(path))}
    registry = {_identity(path) for path in _registry_paths()} - {None}
    for path in (*paths, *exported):
        name = "Standard output" if path == outputs.STANDARD_OUTPUT else path
        real = Path(os.path.realpath(path))
        places = (path, *real.parents, *Path(os.path.normpath(path.absolute())).parents)
        if registry.intersection(map(_identity, places)):
            raise InputError(
                f"{name} belongs to the registry, and writing there could overwrite it. Name "
                "another file."
            )
        if (identity := _identity(path)) in taken - {None}:
            raise InputError(
                f"{name} is an input or another output, and the result would overwrite it. Name "
                "another file."
            )
        taken.add(identity)
        if path in exported:
            # The first thing to be made: the file, or a folder on the way to it.
            path = next(one for one in (real, *real.parents) if one.parent.exists())
        outputs.check_writable(path)
    click.get_current_context().with_resource(tidy_when_stopped(paths))


def _files_of(path: Path) -> list[Path]:
    """All that is read for an input. A 10x matrix is three files, by their folder or by one."""
    folder = path.parent if _TENX_PART.fullmatch(path.name) else path
    return [path, *(file for file in folder.glob("*") if _TENX_PART.fullmatch(file.name))]


def _registry_paths() -> Iterator[Path]:
    from pincom.settings import load_settings

    settings = load_settings()
    databases = [settings.home / "pincom.db"]
    if (settings.database_url or "").startswith("sqlite"):
        from sqlalchemy import exc, make_url

        with suppress(exc.ArgumentError, ValueError):
            databases.append(Path(make_url(settings.database_url or "").database or ""))
    for database in filter(lambda path: path.name, databases):
        for ending in ("", "-wal", "-shm", "-journal"):
            yield Path(os.path.realpath(database) + ending)
    for root in (settings.home, (settings.store_url or "").removeprefix("file://")):
        yield from (Path(root, name) for name in _STORE_FOLDERS if root)


def _identity(path: Path, dash: int = 1) -> object:
    """The same for every name of one file: a link, a redirection, or another case on a Mac.

    `dash` is the descriptor that `-` stands for. A terminal, a socket and /dev/null have none, as
    they hold nothing to lose.
    """
    try:
        found = os.fstat(dash) if path == Path("-") else path.stat()
    except OSError:
        return os.path.realpath(path)
    holds_nothing = stat.S_IFMT(found.st_mode) in (stat.S_IFCHR, stat.S_IFSOCK)
    return None if holds_nothing else (found.st_dev, found.st_ino)


@contextmanager
def tidy_when_stopped(paths: Sequence[Path] = ()) -> Iterator[None]:
    """Inside the block, a signal to stop removes the temporary files and ends the process.

    An exception in its place would wait for every thread, and some libraries swallow it.
    """
    before = {path: _identity(path) for path in paths if not outputs.is_stream(path)}

    def stop(number: int, _: object) -> None:
        outputs.remove_temporary_folders()
        left = ", ".join(str(path) for path in before if _identity(path) == before[path])
        message = f"\nStopped by {signal.Signals(number).name}. "
        message += f"Nothing was written to {left}. " if left else ""
        with suppress(OSError):  # after SIGHUP there may be no terminal
            os.write(2, os.fsencode(f"{message}Run the command again to finish.\n"))
        signal.signal(number, signal.SIG_DFL)
        signal.raise_signal(number)
        os._exit(128 + number)  # a container's first process outlives its own signal

    # What nohup ignores stays ignored, and an enclosing block keeps its handler.
    defaults = (signal.SIG_DFL, signal.default_int_handler)
    usual = {one: signal.signal(one, stop) for one in _STOPS if signal.getsignal(one) in defaults}
    try:
        yield
    finally:
        for one, handler in usual.items():
            signal.signal(one, handler)
