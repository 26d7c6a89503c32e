"""The training matrix, dense or sparse, handed out as normalised rows."""

from collections.abc import Iterator
from typing import Any

import numpy as np

from pincom.arrays import Floats, Ints, dense, evenly
from pincom.scoring.normalise import Normaliser, normalise
from pincom.scoring.panel import Opinions, Panel
from pincom.scoring.rows import Rows
from pincom.threads import in_threads

# Up to this many values that are not zero are normalised once and kept.
_KEPT_VALUES = 100_000_000
_CHUNK_VALUES = 1_000_000


def dense_rows(matrix: Any, places: Ints) -> Floats:
    """Some rows of a dense or CSR matrix, as C-ordered float64."""
    return np.ascontiguousarray(dense(matrix[places]), np.float64)


def chunks(places: Ints, width: int) -> Iterator[Ints]:
    """Runs of `places` that are small when dense."""
    size = max(1, _CHUNK_VALUES // width)
    return (places[start : start + size] for start in range(0, len(places), size))


class TrainingRows:
    def __init__(self, matrix: Any, normalisers: tuple[Normaliser, ...], threads: int = 1) -> None:
        self.matrix, self.normalisers = matrix, normalisers
        count, self.width = matrix.shape
        self._kept = None
        sample = self.take(evenly(np.arange(count), 50))
        if len(sample.values) / len(sample) * count <= _KEPT_VALUES:
            self._kept = Rows.join(
                in_threads(self.take, chunks(np.arange(count), self.width), threads)
            )

    def take(self, places: Ints) -> Rows:
        if self._kept is not None:
            return self._kept[places]
        return normalise(self.normalisers, Rows.of(self.matrix[places]))

    def parts(self, places: Ints) -> Iterator[Rows]:
        """The rows in runs that are small when dense."""
        return map(self.take, chunks(places, self.width))

    def consult(self, panel: Panel, places: Ints) -> Opinions:
        return Opinions.join([panel.opinions(part) for part in self.parts(places)])
