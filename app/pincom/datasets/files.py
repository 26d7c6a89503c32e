"""The files of one run, and their bytes, decompressed within the limits."""

import gzip
import io
import zipfile
import zlib
from collections.abc import Callable, Iterator, Mapping
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass, field
from pathlib import Path, PurePosixPath
from typing import IO, Any

from isal import igzip, isal_zlib

from pincom.datasets import limits
from pincom.errors import InputError, LimitError, NotFoundError, UnavailableError

NOT_TEXT = (
    "This is neither UTF-8 text nor another format that pincom reads. Save a table with the "
    'encoding UTF-8 (in Excel, as "CSV UTF-8" or .xlsx), and unpack a tar archive.'
)

_SHORT_READ_BYTES = 2**15
_GZIP_MAGIC = b"\x1f\x8b"
_DECOMPRESSION_ERRORS: Any = (
    EOFError,
    gzip.BadGzipFile,
    zipfile.BadZipFile,
    zlib.error,
    isal_zlib.error,
)


@dataclass(frozen=True)
class InputFiles:
    """A matrix and the files that go with it. `names` are what their owner calls them."""

    table: Path
    labels: Path | None = None
    id_map: Path | None = None
    names: Mapping[Path, str] = field(default_factory=dict)
    hierarchy: Path | None = None
    network: Path | None = None
    sources: Mapping[str, Path] = field(default_factory=dict)

    @classmethod
    def uploaded(cls, names: Mapping[str, str], locate: Callable[[str], Path]) -> InputFiles:
        """The files of a form. `names` holds the owner's name for each field that was sent.

        The field of a source starts with `source`, and it is named as its file, less the ending.
        """
        paths = {field: locate(field) for field in names}
        called = {paths[field]: name for field, name in names.items()}
        sent = [field for field in names if field.startswith("source")]
        sources = {names[one].removesuffix(".gz").rsplit(".", 1)[0]: paths[one] for one in sent}
        if len(sources) < len(sent):
            raise InputError("Two sources have one name. Rename one file.", "bad_name")
        given = {role: paths.get(role) for role in ("labels", "id_map", "hierarchy", "network")}
        return cls(paths["file"], names=called, sources=sources, **given)

    def for_pairs(self) -> list[Path]:
        """The files that only a model with many classes a row takes."""
        return list(filter(None, (self.hierarchy, self.network, *self.sources.values())))

    def name_of(self, path: Path) -> str:
        """What to call one of the files in a message."""
        return self.names.get(path, path.name)

    @contextmanager
    def reading(self, path: Path) -> Iterator[None]:
        """Start the message of whatever goes wrong inside with the name of the file."""
        name = self.name_of(path)
        if not path.exists():
            raise NotFoundError(f"There is no file {str(path)!r}. Check the path.", "no_such_file")
        try:
            yield
        except InputError as error:
            raise type(error)(f"{name}: {error}", error.code) from error
        except UnicodeDecodeError as error:
            raise InputError(f"{name}: {NOT_TEXT}", "not_utf8") from error
        except _DECOMPRESSION_ERRORS as error:
            raise InputError(
                f"{name}: The compressed file is damaged or cut short ({error}). Fetch it again.",
                "damaged_file",
            ) from error
        except MemoryError as error:
            raise LimitError(
                f"{name}: The file does not fit in this machine's memory. Split it, or save it "
                "as a sparse h5ad."
            ) from error


@contextmanager
def library_reading(kind: str) -> Iterator[None]:
    """Turn whatever another library's parser raises on a broken file into a refusal."""
    try:
        yield
    except InputError, MemoryError:
        raise
    except Exception as error:
        raise InputError(
            f"This cannot be read as {kind} ({str(error)[:200]}). Export or fetch it again.",
            "damaged_file",
        ) from error


def missing_h5_package() -> UnavailableError:
    """The refusal of an HDF5 file where the `h5ad` extra is not installed."""
    return UnavailableError(
        "Reading h5ad or .h5 needs the `h5ad` extra, which needs Python 3.14. In pincom's folder, "
        "run: uv tool install -p 3.14 -c pins.txt '.[h5ad]'",
        "missing_package",
    )


class _ShortReads(io.RawIOBase):
    """Keeps the decompressor from reading far ahead, so that the position tells the progress."""

    def __init__(self, stream: IO[bytes]) -> None:
        self._stream = stream

    def readinto(self, buffer: Any) -> int:
        data = self._stream.read(min(len(buffer), _SHORT_READ_BYTES))
        buffer[: len(data)] = data
        return len(data)


class ByteStream:
    """The decompressed bytes of a stream of `size` stored bytes, refused past the limits."""

    def __init__(self, stream: IO[bytes], size: int, limit: int) -> None:
        limits.check_limit(size, limit, "bytes")
        compressed = stream.read(2) == _GZIP_MAGIC
        stream.seek(0)
        self._stored = stream
        self._plain = igzip.open(_ShortReads(stream)) if compressed else stream  # type: ignore[no-untyped-call]
        self._size = size
        self._limit = limit
        self._delivered = 0

    def read(self, size: int) -> bytes:
        """Up to `size` further bytes."""
        data = self._plain.read(size)
        self._delivered += len(data)
        limits.check_expansion(self._delivered, self._stored.tell(), self._limit)
        return data

    @property
    def share_read(self) -> float:
        """How far through the file the reading is."""
        return self._stored.tell() / max(self._size, 1)


@contextmanager
def open_bytes(path: Path, member: str | None = None, limit: int = 0) -> Iterator[ByteStream]:
    """Open a file, or one member of a zip, and undo gzip. Nothing is ever extracted to disk."""
    limit = limit or limits.MAX_BYTES
    with ExitStack() as stack:
        stream: IO[bytes]
        if member is None:
            stream, size = stack.enter_context(path.open("rb")), path.stat().st_size
        else:
            with library_reading("a zip archive"):
                archive = stack.enter_context(zipfile.ZipFile(path))
                stream = stack.enter_context(archive.open(member))
            size = archive.getinfo(member).file_size
            limits.check_expansion(size, path.stat().st_size, limit)
        yield ByteStream(stream, size, limit)


def leading_bytes(path: Path) -> bytes:
    """Enough of a file to tell its format."""
    if path.is_dir():
        return b""
    with path.open("rb") as stream:
        return stream.read(4)


def is_zip(path: Path) -> bool:
    """Whether a file is a zip archive, as a workbook is too."""
    return leading_bytes(path) == b"PK\x03\x04"


def zip_members(path: Path) -> dict[str, int]:
    """The size of each file in a zip, without the hidden ones that macOS adds."""
    with library_reading("a zip archive"), zipfile.ZipFile(path) as archive:
        return {
            entry.filename: entry.file_size
            for entry in archive.infolist()
            if not entry.is_dir() and not PurePosixPath(entry.filename).name.startswith(".")
        }
