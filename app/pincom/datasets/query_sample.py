"""A bounded sample of a query, which neither the rows' order nor their blocks change."""

from collections import Counter
from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass, replace
from itertools import chain
from operator import itemgetter

import numpy as np

from pincom.arrays import Floats, dense
from pincom.datasets.query import Query, QueryBlock

_SAMPLED_VALUES, _SAMPLED_ROWS = 40_000_000, (200, 2000)
# A query of up to this many stored values is kept, so that its file is read only once.
_HELD_VALUES = 2**22


@dataclass(frozen=True)
class QuerySample:
    """`groups` are those of the sampled rows, and `sizes` each group's rows in the whole query."""

    values: Floats
    groups: list[str]
    sizes: Counter[str]

    @property
    def shared_features(self) -> int:
        return int(np.count_nonzero(~np.isnan(self.values).all(axis=0)))


def sample_query(query: Query, least: int) -> tuple[Query, QuerySample | None]:
    """The query, from memory if it is small; and its sample, if it has `least` rows."""
    blocks, head, rows, size = query.blocks(), list[QueryBlock](), 0, 0
    for block in blocks:
        head.append(block)
        rows, size = rows + len(block.ids), size + block.values.size
        if size > _HELD_VALUES and rows >= least:
            return query, sample_blocks(chain(_emptying(head), blocks))
    return replace(query, blocks=head.__iter__), sample_blocks(head) if rows >= least else None


def sample_blocks(
    blocks: Iterable[QueryBlock], wanted: Callable[[str], bool] | None = None
) -> QuerySample:
    """The rows with the lowest hashes of their values, among those of the `wanted` groups."""
    # Imported here, as a prediction of a few rows need not load its kernels.
    from pincom.datasets.fingerprints import fingerprints

    kept: list[tuple[tuple[int, str], Floats]] = []
    sizes: Counter[str] = Counter()
    for block in blocks:
        groups = block.groups or [""] * len(block.ids)
        sizes.update(filter(wanted, groups) if wanted else groups)
        most = int(np.clip(_SAMPLED_VALUES // block.values.shape[1], *_SAMPLED_ROWS))
        hashes = fingerprints(block.values)
        rows = np.argsort(hashes)
        if wanted:
            rows = rows[np.array(list(map(wanted, groups)), bool)[rows]]
        rows = rows[:most]
        if len(kept) == most:
            rows = rows[hashes[rows] < kept[-1][0][0]]
        keys = [(int(hashes[row]), groups[row]) for row in rows.tolist()]
        values = (row.astype(np.float32) for row in dense(block.values[rows]))
        kept += zip(keys, values, strict=True)
        kept = sorted(kept, key=itemgetter(0))[:most]
    return QuerySample(np.array([row for _, row in kept]), [key[1] for key, _ in kept], sizes)


def _emptying(blocks: list[QueryBlock]) -> Iterator[QueryBlock]:
    while blocks:
        yield blocks.pop()
