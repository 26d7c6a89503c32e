"""Parse the chunks of a large file on all cores, ahead of whoever reads them."""

import os
from collections import deque
from collections.abc import Iterator
from concurrent.futures import Future, ThreadPoolExecutor
from itertools import chain, islice

from pincom.arrays import LARGEST_VALUE, Bools, Floats
from pincom.datasets.text.lines import Chunk

# Below this, the `csv` module is done before the compiled parser has loaded.
COMPILED_FROM_BYTES = 2**19
_THREADS = min(os.cpu_count() or 1, 4)

Parsed = tuple[Floats, list[str]]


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

    waiting: deque[Future[tuple[Chunk, Parsed | None]]] = deque()
    with ThreadPoolExecutor(_THREADS) as pool:
        for chunk in chain(first, chunks):
            waiting.append(pool.submit(parse, chunk))
            if len(waiting) > _THREADS:
                yield waiting.popleft().result()
        yield from (future.result() for future in waiting)
