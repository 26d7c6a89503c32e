"""A summary of the raw training values, by which another scale is told."""

from dataclasses import dataclass
from typing import Any, NamedTuple, Self

import numpy as np

from pincom.arrays import Floats, dense, evenly
from pincom.model.jit import Matrix, Vector, kernel

_PROFILED_ROWS = 4096
_JUDGED_ROWS, _JUDGED_VALUES = 256, 2**21
QUANTILE_LEVELS = np.linspace(0, 1, 33)
# log10 against log2 is a factor of 3.3. No class differs that much over all its features.
_MAGNITUDE_MARGIN = 2.5
# Signs and whole numbers say little about a row with fewer values than this.
_ENOUGH_VALUES = 10
# The share of negative values that marks centred data.
_CENTRED = 0.25
# No logarithm of a measurement reaches this.
LARGEST_LOGARITHM = 40
# Counts keep their peak, relative to their other values, at any depth. Logarithms flatten it.
_FLATTENED = 0.85


@dataclass(frozen=True)
class ValueProfile:
    """What the training values looked like before any normalisation.

    Attributes
    ----------
    mean_squares, negative_shares : ndarray of shape (n_features,)
        A row is judged against the features it has, so a missing block is no change of scale.
    quantiles : ndarray of shape (33, n_features)
        Evenly spaced, from each feature's minimum to its maximum. NaN for an empty feature.
    least_magnitude, most_magnitude : float
        The range over rows of their root mean square, relative to that of their features.
    always_signed : bool
        Whether a tenth or more of every row was below zero.
    most_negative_excess : float
        The most by which a row's share of negative values exceeded that of its features.
    typical_peak : float
        The median over rows of their largest value.
    counts : bool
        Whether all values were whole and not negative.
    """

    mean_squares: Floats
    negative_shares: Floats
    quantiles: Floats
    lowest: float
    highest: float
    least_magnitude: float
    most_magnitude: float
    always_signed: bool
    most_negative_excess: float
    typical_peak: float
    counts: bool

    @classmethod
    def of(cls, values: Floats) -> Self:
        """Profile a dense matrix of shape (n_rows, n_features), where NaN is missing."""
        sample = np.asarray(evenly(values, _PROFILED_ROWS), dtype=np.float64)
        present = ~np.isnan(sample)
        squares = np.square(np.where(present, sample, 0.0))
        sizes = np.maximum(present.sum(axis=0), 1)
        mean_squares, negative_shares = (
            squares.sum(axis=0) / sizes,
            (sample < 0).sum(axis=0) / sizes,
        )
        # The extremes come from every row: no training row may count as another scale.
        blocks = (values[at : at + _PROFILED_ROWS] for at in range(0, len(values), _PROFILED_ROWS))
        facts = np.concatenate([_facts(block, mean_squares, negative_shares) for block in blocks])
        _, magnitudes, signs, usual_signs, peaks, counts = facts.T
        varied = len(facts) > 0
        return cls(
            mean_squares=mean_squares,
            negative_shares=negative_shares,
            quantiles=_column_quantiles(sample),
            lowest=float(np.fmin.reduce(values, axis=None)),
            highest=float(np.fmax.reduce(values, axis=None)),
            least_magnitude=float(magnitudes.min()) if varied else 0.0,
            most_magnitude=float(magnitudes.max()) if varied else np.inf,
            always_signed=varied and bool(signs.min() >= 0.1),
            most_negative_excess=float((signs - usual_signs).max()) if varied else 1.0,
            typical_peak=float(np.median(peaks)) if varied else 0.0,
            counts=varied and bool(counts.all()),
        )

    def other_scale(self, values: Any, any_depth: bool = False) -> list[bool]:
        """For up to 256 evenly spaced rows that vary, whether each is on another scale.

        With `any_depth`, counts may be of any size, as they may where the model divides them by
        their sum. Constant and empty rows say nothing about scale and are left out.
        """
        return [self.is_other(row, any_depth) for row in self.row_facts(judged_rows(values))]

    def row_facts(self, rows: Floats) -> list[RowFacts]:
        """Of those dense rows that vary."""
        facts = _facts(rows, self.mean_squares, self.negative_shares)
        return [RowFacts(*row) for row in facts.tolist()]

    def is_other(self, row: RowFacts, any_depth: bool) -> bool:
        # A quantifier's counts have fractions, in training too.
        unlogged = self.lowest >= 0 and self.typical_peak >= LARGEST_LOGARITHM
        counts = self.counts or (any_depth and unlogged)
        centred = row.usual_negative_share > _CENTRED
        # Centred data holds flat rows as a matter of course, so small values prove less there.
        floor = self.least_magnitude / (10 if centred else _MAGNITUDE_MARGIN)
        usual_size = floor <= row.magnitude <= self.most_magnitude * _MAGNITUDE_MARGIN
        if not (usual_size or (counts and any_depth)):
            return True
        if row.size < _ENOUGH_VALUES:
            return False
        low = row.peak < min(self.typical_peak / 2, LARGEST_LOGARITHM)
        flat = row.peak < _FLATTENED * self.typical_peak * row.magnitude
        if counts and not row.counts and low and (flat or row.negative_share):
            return True
        if row.counts and not counts and row.peak > self.highest * 1.5:
            return True
        if centred:
            return self.always_signed and not row.negative_share
        return row.negative_share - row.usual_negative_share > self.most_negative_excess + _CENTRED


def judged_rows(values: Any) -> Floats:
    """The rows of an array or a CSR matrix by which its scale is judged."""
    rows, width = values.shape
    most = min(_JUDGED_ROWS, max(_JUDGED_VALUES // width, 1))
    if isinstance(values, np.ndarray):
        return evenly(values, most)
    return dense(values[evenly(np.arange(rows), most)])


class RowFacts(NamedTuple):
    size: float
    magnitude: float
    negative_share: float
    usual_negative_share: float
    peak: float
    counts: float


def _facts(values: Floats, mean_squares: Floats, negative_shares: Floats) -> Floats:
    """The fields of `RowFacts` for each row that holds at least two different values."""
    return _row_facts(np.ascontiguousarray(values, np.float64), mean_squares, negative_shares)


@kernel
def _row_facts(values: Matrix, mean_squares: Vector, negative_shares: Vector) -> Floats:
    facts = np.empty((len(values), 6))
    kept = 0
    for row in values:
        size = squares = usual_squares = negatives = usual_negatives = 0.0
        low, peak, counts = np.inf, -np.inf, 1.0
        for feature, value in enumerate(row):
            if not np.isnan(value):
                size += 1
                squares += value * value
                usual_squares += mean_squares[feature]
                negatives += value < 0
                usual_negatives += negative_shares[feature]
                low, peak = min(low, value), max(peak, value)
                counts *= value >= 0 and value == np.floor(value)
        if peak > low:
            magnitude = np.sqrt(squares) / np.sqrt(max(usual_squares, 1e-150))
            facts[kept] = (size, magnitude, negatives / size, usual_negatives / size, peak, counts)
            kept += 1
    return facts[:kept]


def _column_quantiles(values: Floats) -> Floats:
    # np.nanquantile loops over the columns in Python, which takes seconds on a whole array.
    ordered = np.sort(values, axis=0)
    last = np.maximum((~np.isnan(values)).sum(axis=0) - 1, 0)
    positions = np.rint(np.outer(QUANTILE_LEVELS, last)).astype(np.intp)
    return np.take_along_axis(ordered, positions, axis=0).astype(np.float32)
