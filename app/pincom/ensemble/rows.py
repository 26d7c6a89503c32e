"""The training matrix, dense or sparse, handed out a normalised block at a time."""

from collections.abc import Iterator
from typing import Any

import numpy as np
from scipy import sparse

from pincom.arrays import Floats, Ints
from pincom.scoring.normalise import Normaliser, normalise

# Up to this many values are normalised once and kept, as float32 beyond the first figure.
_KEPT_EXACT, _KEPT = 30_000_000, 300_000_000
_CHUNK_VALUES = 4_000_000


def dense(matrix: Any, places: Ints | slice) -> Floats:
    """Some rows of a dense or CSR matrix, as C-ordered float64."""
    part = matrix[places]
    return np.ascontiguousarray(part.toarray() if sparse.issparse(part) else part, np.float64)


def chunks(places: Ints, width: int) -> Iterator[Ints]:
    """Runs of `places` that are small when dense."""
    size = max(1, _CHUNK_VALUES // width)
    return (places[start : start + size] for start in range(0, len(places), size))


class TrainingRows:
    def __init__(self, matrix: Any, normalisers: tuple[Normaliser, ...]) -> None:
        self.matrix, self.normalisers = matrix, normalisers
        count, self.width = matrix.shape
        self._normalised = None
        if count * self.width <= _KEPT and (normalisers or sparse.issparse(matrix)):
            kind = np.float64 if count * self.width <= _KEPT_EXACT else np.float32
            kept = np.empty(matrix.shape, kind)
            for places in chunks(np.arange(count), self.width):
                kept[places] = self.take(places)
            self._normalised = kept

    def take(self, places: Ints) -> Floats:
        if self._normalised is not None:
            return dense(self._normalised, places)
        return normalise(self.normalisers, dense(self.matrix, places))
