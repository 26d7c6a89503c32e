"""The samples of a request as arrays, which need no model and travel well between processes."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Self

import numpy as np

from pincom.arrays import Floats
from pincom.schemas.predictions import Sample

Layout = tuple[str, ...] | int
"""The names of a sample's values, or the length of its list."""


@dataclass(frozen=True)
class Group:
    """The samples that share a layout. `rows` are their places in the request."""

    layout: Layout
    rows: list[int]
    values: Floats


@dataclass(frozen=True)
class Samples:
    ids: list[str]
    groups: list[Group]
    batches: list[str] | None = None
    """Each sample's own `group`, where any has one."""

    @classmethod
    def of_array(cls, values: Floats) -> Self:
        """Rows in a model's feature order, numbered from 1."""
        rows = list(range(len(values)))
        return cls([str(at + 1) for at in rows], [Group(values.shape[1], rows, values)])

    @classmethod
    def of(cls, samples: Sequence[Sample]) -> Self:
        """A sample without an id gets its number, and null becomes NaN."""
        places: dict[Layout, list[int]] = {}
        for at, sample in enumerate(samples):
            given = sample.values
            places.setdefault(tuple(given) if isinstance(given, dict) else len(given), []).append(
                at
            )
        return cls(
            [str(at) if one.id is None else one.id for at, one in enumerate(samples, 1)],
            [_group(layout, rows, samples) for layout, rows in places.items()],
            [one.group or "" for one in samples] if any(one.group for one in samples) else None,
        )


def _group(layout: Layout, rows: list[int], samples: Sequence[Sample]) -> Group:
    values = np.empty((len(rows), layout if isinstance(layout, int) else len(layout)))
    for place, at in enumerate(rows):
        given = samples[at].values
        values[place] = list(given.values()) if isinstance(given, dict) else given
    return Group(layout, rows, values)
