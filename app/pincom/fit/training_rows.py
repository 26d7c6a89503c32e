"""The training matrix, dense or sparse: its normalisation, and its rows so normalised."""

from collections.abc import Iterator
from typing import Any

import numpy as np

from pincom.arrays import Floats, Ints, chunks, column_means, evenly
from pincom.errors import InputError
from pincom.model.fitted_members import FittedMembers
from pincom.model.normalise import Method, Normaliser, normalise
from pincom.model.rows import Rows
from pincom.model.scores import MemberOutputs
from pincom.parallel import in_threads
from pincom.schemas.method import Normalisation

# Up to this many values that are not zero are normalised once and kept.
_KEPT_VALUES = 100_000_000
# With fewer columns than this a table is hardly an expression matrix, and is left alone.
_LEAST_FEATURES = 20
# On a log scale the largest values are within a few times the mean; unlogged, they are far above.
_HEAVY_TAIL = 8

DESCRIPTIONS: dict[Method, str] = {
    "log2": "log2(1 + value)",
    "asinh": "asinh, a logarithm that also takes negative values",
    "cpm": "counts per million, with log2 and a pseudo-count of one read",
    "zscore": "a z-score within each row",
    "rank": "ranks within each row",
    "unit": "scaling each row to unit length",
}
# A quantifier's counts are whole where no read is shared between genes; intensities hardly ever.
_WHOLE_SHARE = 0.25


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

    def outputs(self, members: FittedMembers, places: Ints) -> MemberOutputs:
        return MemberOutputs.join([members.outputs(part) for part in self.parts(places)])


def choose_normaliser(asked: Normalisation, sample: Floats, columns: Ints) -> Normaliser:
    """From a sample of raw training rows, of shape (n, all features)."""
    values = sample[:, columns]
    present = values[~np.isnan(values)]
    method = _suited_method(values, present) if asked == "auto" else asked
    size = 1.0
    shares: Floats = np.empty(0)
    if method in ("cpm", "log2") and (present < 0).any():
        raise InputError(
            f"Normalisation {method!r} needs values that are not negative, and the lowest is "
            f"{present.min():g}. They may be logarithms already: use --normalise auto or none.",
            "bad_normalisation",
        )
    if method == "cpm":
        means = np.nan_to_num(column_means(values))
        shares = means / max(float(means.sum()), 1e-300)
        size = float(np.clip(np.median(np.nansum(values, axis=1)), 1, 1e6))
    elif method == "asinh":
        size = float(np.median(np.abs(present[present != 0])))
    return Normaliser(method, columns, size, shares)


def _suited_method(values: Floats, present: Floats) -> Method:
    if values.shape[1] < _LEAST_FEATURES or not present.any():
        return "none"
    sizes = np.abs(present[present != 0])
    top = np.quantile(sizes, 0.999)
    if present.min() >= 0 and (present == np.rint(present)).all():
        # Single-cell counts are small, but their zeros keep the mean far below the top.
        return "cpm" if top >= 5 and top > _HEAVY_TAIL * present.mean() else "none"
    # No logarithm of a measurement reaches 40.
    if top < 40 or top < _HEAVY_TAIL * np.median(sizes):
        return "none"
    if present.min() >= 0:
        return "cpm" if np.mean(sizes == np.rint(sizes)) > _WHOLE_SHARE else "log2"
    return "asinh" if -np.quantile(present, 0.001) < top / 3 else "none"
