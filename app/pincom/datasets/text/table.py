"""Stream the rows of a delimited table, parsing large chunks on all cores."""

import os
from collections import deque
from collections.abc import Iterator
from concurrent.futures import Future, ThreadPoolExecutor
from dataclasses import dataclass

import numpy as np

from pincom.arrays import LARGEST_VALUE, Floats
from pincom.datasets.grid import Grid
from pincom.datasets.matrix import Matrix, Source
from pincom.datasets.text.lines import Chunk, TextFile, records
from pincom.errors import InputError

# Below this, the `csv` module is done before the compiled parser has loaded.
COMPILED_FROM_BYTES = 2**19
_THREADS = min(os.cpu_count() or 1, 4)

_Parsed = tuple[Floats, list[str]]


@dataclass(frozen=True)
class TextTable:
    """The rows of a text file from `first_line` on, up to `end_mark` if the format has one."""

    file: TextFile
    separator: str
    first_line: int
    grid: Grid
    end_mark: bytes | None = None
    declared_rows: int | None = None

    def source(self, format: str, label_column: str | None = None) -> Source:
        """The table as a source."""
        return Source(format, self.grid.columns, self.blocks, self.grid.notes, label_column)

    def blocks(self) -> Iterator[Matrix]:
        """One block for each chunk of the file."""
        self.file.check_length()
        rows = 0
        for chunk, parsed in self._parsed_ahead():
            if parsed is None or not self.grid.ordinary(parsed[1]):
                parsed = self.grid.parse(records(chunk.lines(), self.separator))
            values, texts = parsed
            if len(values):
                yield self.grid.block(values, texts, rows, chunk.share_read)
            rows += len(values)
        if self.declared_rows not in (None, rows):
            raise InputError(
                f"Line 2 declares {self.declared_rows:,} rows, but there are {rows:,}. The file "
                "is cut short or was edited: fetch it again, or correct the count.",
                "wrong_count",
            )

    def _parsed_ahead(self) -> Iterator[tuple[Chunk, _Parsed | None]]:
        waiting: deque[tuple[Chunk, Future[_Parsed | None] | None]] = deque()
        with ThreadPoolExecutor(_THREADS) as pool:
            for chunk in self._chunks():
                large = len(chunk.data) >= COMPILED_FROM_BYTES
                waiting.append(
                    (chunk, pool.submit(self._parse_compiled, chunk.data) if large else None)
                )
                if len(waiting) > _THREADS:
                    oldest, future = waiting.popleft()
                    yield oldest, future.result() if future else None
            for chunk, future in waiting:
                yield chunk, future.result() if future else None

    def _parse_compiled(self, data: bytes) -> _Parsed | None:
        from pincom.datasets.text.kernel import parse_lines

        is_text = np.zeros(len(self.grid.roles.names), dtype=bool)
        is_text[self.grid.text_positions] = True
        return parse_lines(data, self.separator, self.grid.decimal, is_text, LARGEST_VALUE)

    def _chunks(self) -> Iterator[Chunk]:
        for chunk in self.file.chunks(self.first_line):
            end = (b"\n" + chunk.data).find(b"\n" + self.end_mark) if self.end_mark else -1
            if end >= 0:
                yield chunk._replace(data=chunk.data[:end])
                return
            yield chunk
        if self.end_mark:
            raise InputError(
                f"The line {self.end_mark.decode()} is missing, so the file is cut short. Fetch "
                "it again.",
                "damaged_file",
            )
