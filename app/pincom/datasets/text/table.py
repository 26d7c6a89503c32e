"""Stream the rows of a delimited table, prefetching the chunks of a large one on all cores."""

import os
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from itertools import chain, islice

import numpy as np

from pincom.arrays import LARGEST_VALUE, Bools, Floats
from pincom.datasets.grid import Grid
from pincom.datasets.matrix import Matrix, Source
from pincom.datasets.text.lines import Chunk, TextFile, records
from pincom.errors import InputError

# Below this, the `csv` module is done before the compiled parser has loaded.
COMPILED_FROM_BYTES = 2**19
_THREADS = min(os.cpu_count() or 1, 4)

Parsed = tuple[Floats, list[str]]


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
        return Source(format, self.grid.columns, self.blocks, self.grid.notes, label_column)

    def blocks(self) -> Iterator[Matrix]:
        """One block for each chunk of the file."""
        self.file.check_length()
        is_text = np.zeros(len(self.grid.roles.names), dtype=bool)
        is_text[self.grid.text_positions] = True
        rows = 0
        for chunk, parsed in prefetched(self._chunks(), self.separator, self.grid.decimal, is_text):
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

    def _chunks(self) -> Iterator[Chunk]:
        for chunk in self.file.chunks(self.first_line):
            # One byte is found far more quickly than a word.
            if self.end_mark and self.end_mark[:1] in chunk.data:
                end = (b"\n" + chunk.data).find(b"\n" + self.end_mark)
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


def prefetched(
    chunks: Iterator[Chunk], separator: str, decimal: str, is_text: Bools
) -> Iterator[tuple[Chunk, Parsed | None]]:
    """Each chunk with its numbers and text fields, or with None if the caller must parse it."""
    first = list(islice(chunks, 2))
    if sum(len(chunk.data) for chunk in first) < COMPILED_FROM_BYTES:
        yield from ((chunk, None) for chunk in chain(first, chunks))
        return
    from pincom.datasets.text.kernel import parse_lines

    def parse(chunk: Chunk) -> tuple[Chunk, Parsed | None]:
        return chunk, parse_lines(chunk.data, separator, decimal, is_text, LARGEST_VALUE)

    with ThreadPoolExecutor(_THREADS) as pool:
        yield from pool.map(parse, chain(first, chunks), buffersize=_THREADS)
