"""Write a file whole or not at all, in the format that its ending names."""

import errno
import glob
import io
import os
import re
import secrets
import shutil
import stat
import sys
import tempfile
from collections.abc import Iterator, Mapping, Sequence
from contextlib import ExitStack, contextmanager, suppress
from pathlib import Path
from typing import Any, BinaryIO

from pincom.errors import InputError, UnavailableError
from pincom.platforms import copy_owner, locked

STANDARD_OUTPUT = Path("-")

_SYNONYMS = {"ndjson": "jsonl", "tab": "tsv", "htm": "html", "xhtml": "html", "pq": "parquet"}
# Any other ending, such as .txt, .out or a date, promises no format.
_FORMATS = re.compile(
    r"csv|tsv|json[l5]?|xls[xmb]?|ods|numbers|parquet|feather|arrow|ipc|orc|avro|h5(ad|mu|seurat)?"
    r"|hdf5?|loom|zarr|nc|mtx|gctx?|gm[tx]|cls|gaf|soft|arff|rds|rda(ta)?|qs|mat|np[yz]|pkl|pickle"
    r"|joblib|sav|dta|sas7bdat|db|sqlite3?|duckdb|sql|xml|ya?ml|toml|html|md|tex|rtf|ipynb|pdf|e?ps"
    r"|docx?|pptx?|od[tp]|svgz?|png|jpe?g|gif|tiff?|webp|zip|[bt]?gz|gzip|t?bz2?|t?xz|lzma|lz4|zstd?"
    r"|br|z|7z|rar|tar"
)
_DESCRIPTOR = re.compile(r"/(?:dev|proc/self)/fd/(\d+)")
_STREAMS = {"-": 1, "/dev/stdout": 1, "/dev/stderr": 2}

_temporary_folders: set[Path] = set()


class OutputError(UnavailableError):
    """A file that cannot be written."""

    default_code = "cannot_write"


class DeferredErrors(io.FileIO):
    """A file that raises a failed write only as it is closed, for HDF5, which crashes on one."""

    _failure: OSError | None = None

    def write(self, data: Any) -> int:
        rest = memoryview(data).cast("B")
        size = len(rest)
        try:
            while rest:
                rest = rest[super().write(rest) :]
        except OSError as error:
            self._failure = error.with_traceback(None)
        return size

    def truncate(self, size: int | None = None) -> int:
        return 0 if self._failure else super().truncate(size)

    def __exit__(self, *_: object) -> None:
        self.close()
        if self._failure:
            raise self._failure


def format_of[Format: str](
    path: Path, offered: Sequence[Format], asked: Format | None = None, hint: str = ""
) -> Format:
    """The format that the ending names, or else the one `asked` for, or else the first `offered`.

    >>> [format_of(Path(name), ["csv", "tsv"]) for name in ("a.TSV.gz", "a.txt")]
    ['tsv', 'csv']
    """
    ending = Path(path.name.lower().removesuffix(".gz")).suffix[1:]
    named = _SYNONYMS.get(ending, ending)
    if not (named in offered or _FORMATS.fullmatch(named)):
        return asked or offered[0]
    if named not in offered:
        raise InputError(
            f"{path}: this cannot be written as .{ending}. End the name in "
            f"{' or '.join(f'.{one}' for one in offered)}. {hint}".strip(),
            "bad_format",
        )
    if asked not in (None, named):
        raise InputError(
            f"{path}: the ending names {named}, but {asked} was asked for. End the name in "
            f".{asked}, or leave the format to the ending.",
            "bad_format",
        )
    return offered[offered.index(named)]


def is_compressed(path: Path) -> bool:
    return path.suffix.lower() == ".gz"


def write(path: Path, content: str | bytes) -> None:
    """`writing`, for what is already in memory."""
    with writing(path) as file:
        file.write_bytes(content.encode() if isinstance(content, str) else content)


def write_together(texts: Mapping[Path, str]) -> None:
    """Make the folders, and replace no file until all are written, lest two runs' files mix."""
    with ExitStack() as stack:
        for path, text in texts.items():
            with explained(path.parent):
                path.parent.mkdir(parents=True, exist_ok=True)
            stack.enter_context(writing(path)).write_bytes(text.encode())


@contextmanager
def writing(path: Path, private: bool = False) -> Iterator[Path]:
    """A file to fill, which reaches `path` only if the block ends well.

    A name that ends in .gz is compressed. A file that is replaced keeps its permissions, and a new
    one that is `private` is its owner's alone. A link is followed. A pipe, a device or `-` is sent
    the content at the end.
    """
    check_writable(path)
    target = None if is_stream(path) else path.resolve()
    with explained(path), temporary_folder(target) as folder:
        file = folder / "content"
        file.touch(0o600 if private or path.exists() else 0o666)
        with explained(path, None if target else folder.parent):
            yield file
            if is_compressed(path):
                file = _compressed(file)
        if target is None:
            with file.open("rb") as content, _open_stream(path) as stream:
                shutil.copyfileobj(content, stream)
                stream.flush()
            return
        with file.open("rb+") as content:
            if target.exists():
                _copy_permissions(target, file)
            os.fsync(content.fileno())
        file.replace(target)


def check_writable(path: Path) -> None:
    """Refuse what `writing` would fail on, so that no work is done in vain."""
    if descriptor_of(path) is not None:
        return
    with explained(path), suppress(FileNotFoundError):
        mode = path.stat().st_mode
        if stat.S_ISDIR(mode):
            raise OutputError(f"{path} is a folder. Name a file.")
        # Root may write to anything, so the mode is asked too.
        if not (mode & 0o222 and os.access(path, os.W_OK)):
            raise OutputError(f"{path} is read-only. Make it writable, or name another file.")
    if is_stream(path):
        return
    folder = path.resolve().parent
    if not folder.is_dir():
        raise OutputError(f"There is no folder {folder}. Create it, or name another file.")
    if not os.access(folder, os.W_OK | os.X_OK):
        raise OutputError(
            f"Cannot write {path}, as its folder is read-only. Make {folder} writable, or name "
            "another file."
        )


def descriptor_of(path: Path) -> int | None:
    """The descriptor that `-`, /dev/stdout or /dev/fd/63 stands for, or a link to one of them."""
    for _ in range(40):  # links may form a loop
        if found := _DESCRIPTOR.fullmatch(str(path)):
            return int(found[1])
        if str(path) in _STREAMS or not path.is_symlink():
            break
        path = path.absolute().parent / path.readlink()
    return _STREAMS.get(str(path))


def is_stream(path: Path) -> bool:
    """Whether `path` can only be written to, and never replaced."""
    return descriptor_of(path) is not None or (path.exists() and not path.is_file())


@contextmanager
def explained(path: Path | str, temporary: Path | None = None) -> Iterator[None]:
    """Name the file and a remedy when writing it fails, or its copy in the folder `temporary`."""
    try:
        yield
    except BrokenPipeError:
        raise
    except OSError as error:
        full = error.errno in (errno.ENOSPC, errno.EDQUOT, errno.EFBIG)
        about = str(error.filename or path)
        if not (full or about == str(path) or ".partial" in about):
            raise  # an input that is read meanwhile
        cause = os.strerror(error.errno) if error.errno else str(error)
        remedy = "Free some space, or write to another disk." if full else "Name another file."
        if temporary and full:
            remedy = f"It passes through {temporary}: free space there, or set TMPDIR."
        name = "standard output" if path == STANDARD_OUTPUT else path
        raise OutputError(f"Cannot write {name}: {cause}. {remedy}") from error


@contextmanager
def temporary_folder(beside: Path | None = None) -> Iterator[Path]:
    """A private folder for the block, beside a file or else in TMPDIR.

    One that a killed process left for the same file is removed first.
    """
    like = beside or Path(tempfile.gettempdir(), "pincom")
    prefix = f".{like.name[:50]}."
    folder = like.with_name(f"{prefix}{secrets.token_hex(8)}.partial")
    for left in like.parent.glob(f"{glob.escape(prefix)}{'[0-9a-f]' * 16}.partial"):
        with suppress(OSError), locked(left):
            # An empty one may be too new to be locked.
            if any(left.iterdir()):
                shutil.rmtree(left)
    with ExitStack() as stack:
        _temporary_folders.add(folder)
        stack.callback(_temporary_folders.discard, folder)
        stack.callback(shutil.rmtree, folder, ignore_errors=True)
        folder.mkdir(0o700)
        # Where nothing can be locked, the loop above removes nothing either.
        with suppress(OSError):
            stack.enter_context(locked(folder, wait=True))
        yield folder


def remove_temporary_folders() -> None:
    """For a process that is about to end without leaving its `with` blocks."""
    for folder in list(_temporary_folders):
        shutil.rmtree(folder, ignore_errors=True)


def _compressed(file: Path) -> Path:
    from isal import igzip

    packed = file.with_suffix(".gz")
    packed.touch(stat.S_IMODE(file.stat().st_mode))
    with (
        file.open("rb") as content,
        packed.open("wb") as stored,
        igzip.IGzipFile("", "wb", fileobj=stored) as stream,  # type: ignore[no-untyped-call]
    ):
        shutil.copyfileobj(content, stream)
    return packed


@contextmanager
def _open_stream(path: Path) -> Iterator[BinaryIO]:
    if path == STANDARD_OUTPUT:
        yield sys.stdout.buffer
        return
    # Opening /dev/stdout anew would empty a file that the shell appends to.
    descriptor = descriptor_of(path)
    with path.open("wb") if descriptor is None else open(descriptor, "wb", closefd=False) as stream:
        yield stream


def _copy_permissions(old: Path, new: Path) -> None:
    before = old.stat()
    copy_owner(before, new)
    # Some network and FAT disks have no modes to set.
    with suppress(PermissionError):
        shutil.copystat(old, new)  # with access control lists
        os.utime(new)
        if new.stat().st_gid != before.st_gid:
            new.chmod(stat.S_IMODE(before.st_mode) & ~stat.S_IRWXG)
