"""A text file as numbered chunks of whole lines, as lines, and as records of fields."""

import codecs
import csv
from collections import deque
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import NamedTuple

import numpy as np

from pincom.datasets import limits
from pincom.datasets.files import open_bytes
from pincom.errors import InputError

# The first chunk is small, as it is read again for each look at the top of the file.
FIRST_CHUNK_BYTES = 2**17
CHUNK_BYTES = 2**21
_QUOTED_LINES = 100


class Chunk(NamedTuple):
    """Whole lines, each ending in a line feed, from line number `line` on."""

    line: int
    data: bytes
    share_read: float

    def lines(self) -> Iterator[Line]:
        """Its lines as text, without their ends."""
        return map(Line._make, enumerate(self.data.decode().split("\n")[:-1], self.line))


class Line(NamedTuple):
    number: int
    text: str


class Record(NamedTuple):
    """The fields of one row, which starts on line `line`."""

    line: int
    cells: list[str]


@dataclass(frozen=True)
class TextFile:
    """UTF-8 text in a file or in a member of a zip, which can be read again and again.

    `limit` is in bytes. It and `most_lines` replace the limits of a table where they are given.
    If `lenient`, a byte that is not UTF-8 is replaced: GEO serves what its submitters typed.
    """

    path: Path
    member: str | None = None
    limit: int = 0
    most_lines: int = 0
    lenient: bool = False

    def chunks(self, first_line: int = 1) -> Iterator[Chunk]:
        """The file from one line on, with every kind of line end made a line feed."""
        line = 1
        for data, share_read in self._whole_lines():
            if self.lenient:
                data = data.decode(errors="replace").encode()
            count = count_lines(data)
            limits.check_limit(line + count - 1, self.most_lines or limits.MAX_ROWS, "rows")
            if line + count > first_line and not data.isspace():
                skipped = max(first_line - line, 0)
                yield Chunk(line + skipped, data.split(b"\n", skipped)[-1], share_read)
            line += count

    def lines(self, first_line: int = 1) -> Iterator[Line]:
        """The file's lines from one on."""
        for chunk in self.chunks(first_line):
            yield from chunk.lines()

    def check_length(self) -> None:
        """If the top of the file suggests too many rows, count them before any is parsed."""
        chunks = self.chunks()
        top = next(chunks, None)
        if top is not None and count_lines(top.data) > limits.MAX_ROWS * top.share_read / 2:
            deque(chunks, maxlen=0)

    def _whole_lines(self) -> Iterator[tuple[bytes, float]]:
        with open_bytes(self.path, self.member, self.limit) as stream:
            pending = stream.read(FIRST_CHUNK_BYTES).removeprefix(codecs.BOM_UTF8)
            while True:
                # The last byte may be the first half of a Windows line end, so it waits.
                feed = pending.rfind(b"\n")
                end = max(feed, pending.rfind(b"\r", feed + 1, -1)) + 1
                if end := _outside_quotes(pending, end):
                    yield _with_line_feeds(pending[:end]), stream.share_read
                rest = pending[end:]
                limits.check_limit(len(rest), limits.MAX_LINE_BYTES, "bytes in one line")
                if not (more := stream.read(CHUNK_BYTES)):
                    break
                pending = rest + more
            if rest:
                yield _with_line_feeds(rest).removesuffix(b"\n") + b"\n", 1.0


def count_lines(data: bytes) -> int:
    return _count(data, "\n")


def _count(data: bytes, mark: str, end: int | None = None) -> int:
    """As `bytes.count`, but several times as fast."""
    return int(np.count_nonzero(np.frombuffer(data, dtype=np.uint8)[:end] == ord(mark)))


def _with_line_feeds(data: bytes) -> bytes:
    if b"\r" not in data:
        return data
    # Where all line ends are Windows', deleting one byte is far quicker than replacing two.
    codes = np.frombuffer(data, dtype=np.uint8)
    if (codes.take(np.flatnonzero(codes == ord("\r")) + 1, mode="clip") == ord("\n")).all():
        return data.replace(b"\r", b"")
    return data.replace(b"\r\n", b"\n").replace(b"\r", b"\n")


def _outside_quotes(data: bytes, end: int) -> int:
    """Move a cut back a few lines where it would split a quoted field that holds a line break."""
    if b'"' not in data:
        return end
    cut, quotes = end, _count(data, '"', end)
    for _ in range(_QUOTED_LINES):
        if quotes % 2 == 0:
            # At 0 the caller reads on, which is hopeless if the quote was a stray one.
            return cut if cut or 2 * len(data) < limits.MAX_LINE_BYTES else end
        earlier = data.rfind(b"\n", 0, cut - 1) + 1
        cut, quotes = earlier, quotes - data.count(b'"', earlier, cut)
    return end


def records(lines: Iterable[Line], separator: str) -> Iterator[Record]:
    """Split lines into fields, undoing quotes and leaving out rows with nothing in them."""
    numbers: list[int] = []

    def texts() -> Iterator[str]:
        for number, text in lines:
            numbers.append(number)
            if len(text) > limits.MAX_COLUMNS:
                limits.check_shape(0, text.count(separator))
            yield (text.strip(" ") if separator == " " else text) + "\n"

    try:
        for cells in csv.reader(texts(), delimiter=separator, skipinitialspace=True):
            if len(numbers) > 1 and _spans_rows(cells, separator):
                raise csv.Error("it runs on into the next rows")
            if any(map(str.strip, cells)):
                yield Record(numbers[0], cells)
            numbers.clear()
    except csv.Error as error:
        raise InputError(
            f"Line {numbers[0]} has a quotation mark that is never closed, or a field that is far "
            f"too long ({error}). Correct the line.",
            "bad_quotes",
        ) from error


def _spans_rows(cells: list[str], separator: str) -> bool:
    # Two stray quotes in one column would otherwise join the rows between them into one field.
    return separator != " " and any(
        "\n" in cell and cell.count(separator) >= max(len(cells) - 1, 2) for cell in cells
    )
