"""Sort rows by how much of them is missing, into the cases that training measured."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from pincom.arrays import Bools, Floats, Ints
from pincom.errors import InputError
from pincom.model.jit import Columns, IndexMatrix, Indices, Matrix, Vector, kernel, step
from pincom.model.rows import Rows
from pincom.model.scores import Guard

# Fewer equal values than this may well be a real measurement.
_LEAST_CONSTANT_VALUES = 5


@dataclass(frozen=True)
class Coverage:
    """A row's missingness is its pattern of blocks present, and a limit on the share they lack.

    The cases are numbered pattern by pattern, and 0 is a complete row. The share missing is the
    larger of two, by count and by importance, so that losing a few markers is not taken lightly.
    """

    block_of: Ints  # (features,); all 0 for one source
    importance: Floats  # (features,); 0 for a feature that training never saw a value of
    patterns: Bools  # (patterns, blocks), fullest first
    limits: Floats  # ascending
    withholds_constant: bool

    def place(self, rows: Rows) -> tuple[Rows, Ints, Ints]:
        """The rows, less any block too empty to use; each row's missingness; and its `Guard`."""
        guards, infinite, gapped = _survey(
            rows.values, rows.spans, rows.width, self.withholds_constant
        )
        if infinite:
            raise InputError(
                "The values include infinity, as the logarithm of zero gives. Use finite "
                "numbers, and leave a missing value empty.",
                "infinite_value",
            )
        if not gapped:
            return rows, np.zeros(len(guards), np.int64), guards
        missingness = _missingness(
            rows.values,
            rows.columns,
            rows.spans,
            self.block_of,
            self._shares,
            self.patterns * 1.0,
            self.limits,
        )
        guards[(missingness < 0) & (guards == Guard.NONE)] = Guard.TOO_MANY_MISSING
        missingness = np.maximum(missingness, 0)
        if len(self.patterns) > 1:
            present = self.patterns[missingness // len(self.limits)][:, self.block_of]
            rows = Rows.of(np.where(present, rows.dense(), np.nan))
        return rows, missingness, guards

    @cached_property
    def _shares(self) -> Floats:
        """Each feature's share of its block, by count and by importance: (2, features)."""
        measures = (1.0 * (self.importance > 0), self.importance)
        wholes = [np.bincount(self.block_of, measure)[self.block_of] for measure in measures]
        return np.asarray(measures / np.maximum(wholes, 1e-300))


_NO_VALUES = int(Guard.NO_VALUES)


@kernel
def _survey(
    values: Vector, spans: IndexMatrix, width: int, withholds_constant: bool
) -> tuple[Ints, bool, bool]:
    """Guard the rows that say nothing, and tell whether any value is infinite, or missing."""
    guards = np.zeros(len(spans), np.int64)
    infinite = gapped = False
    for row in range(len(spans)):
        own = values[spans[row, 0] : spans[row, 1]]
        first, missing, same = 0.0, 0, width - len(own)
        for i in range(0 if same else width):
            first = own[i]
            if not np.isnan(first):
                break
        for i in range(len(own)):
            missing += np.isnan(own[i])
            same += own[i] == first
            infinite |= np.isinf(own[i])
        gapped |= missing > 0
        constant = withholds_constant and same == width - missing >= _LEAST_CONSTANT_VALUES
        if constant or missing == width:
            guards[row] = _NO_VALUES
    return guards, infinite, gapped


@step
def _fullest_case(lost: Floats, patterns: Floats, limits: Floats) -> int:
    """The fullest pattern whose blocks are all usable, or -1 if there is none."""
    for place in range(len(patterns)):
        worst = 0.0
        for block in range(patterns.shape[1]):
            worst = max(worst, max(lost[0, block], lost[1, block]) * patterns[place, block])
        for level in range(len(limits)):
            if worst <= limits[level] + 1e-9:
                return place * len(limits) + level
    return -1


@kernel
def _missingness(
    values: Vector,
    columns: Columns,
    spans: IndexMatrix,
    block_of: Indices,
    shares: Matrix,
    patterns: Matrix,
    limits: Vector,
) -> Ints:
    missingness = np.empty(len(spans), np.int64)
    for row in range(len(spans)):
        lost = np.zeros((2, patterns.shape[1]))
        for at in range(spans[row, 0], spans[row, 1]):
            for measure in range(2 if np.isnan(values[at]) else 0):
                lost[measure, block_of[columns[at]]] += shares[measure, columns[at]]
        missingness[row] = _fullest_case(lost, patterns, limits)
    return missingness
