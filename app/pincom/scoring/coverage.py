"""Sort rows by how much of them is missing, into the regimes that training measured."""

from dataclasses import dataclass
from enum import IntEnum

import numpy as np

from pincom.arrays import Bools, Floats, Ints
from pincom.errors import InputError
from pincom.scoring.jit import Indices, Matrix, Vector, kernel

# Fewer equal values than this may well be a real measurement.
_LEAST_CONSTANT_VALUES = 5


class Guard(IntEnum):
    """Why a row's call is withheld whatever the precision asked."""

    NONE = 0
    UNLIKE_TRAINING = 1
    LIKE_UNLABELLED = 2
    TOO_MANY_MISSING = 3
    NO_VALUES = 4


@dataclass(frozen=True)
class Coverage:
    """A regime is a pattern of blocks present and a limit on the share missing inside them.

    Regimes are numbered pattern by pattern, and 0 is a complete row. The share missing is the
    larger of two, by count and by importance, so that losing a few markers is not taken lightly.
    """

    block_of: Ints  # (features,); all 0 for one source
    importance: Floats  # (features,); 0 for a feature that training never saw a value of
    patterns: Bools  # (patterns, blocks), fullest first
    limits: Floats  # ascending
    withholds_constant: bool

    def place(self, values: Floats) -> tuple[Floats, Ints, Ints]:
        """The rows, less any block too empty to use; each row's regime; and its `Guard`."""
        regimes, guards, infinite, gapped = _survey(
            values,
            self.block_of,
            self.importance,
            self.patterns * 1.0,
            self.limits,
            self.withholds_constant,
        )
        if infinite:
            raise InputError(
                "The values include infinity, as the logarithm of zero gives. Use finite "
                "numbers, and leave a missing value empty.",
                "infinite_value",
            )
        if gapped and len(self.patterns) > 1:
            present = self.patterns[regimes // len(self.limits)][:, self.block_of]
            values = np.ascontiguousarray(np.where(present, values, np.nan))
        return values, regimes, guards


_TOO_MANY_MISSING, _NO_VALUES = int(Guard.TOO_MANY_MISSING), int(Guard.NO_VALUES)


@kernel
def _regime(
    row: Vector, block_of: Indices, importance: Vector, patterns: Matrix, limits: Vector
) -> int:
    """The fullest pattern whose blocks are all usable, or -1 if there is none."""
    blocks = patterns.shape[1]
    whole, lost = np.zeros((2, blocks)), np.zeros((2, blocks))
    for j in range(len(row)):
        for measure, amount in enumerate((1.0 * (importance[j] > 0), importance[j])):
            whole[measure, block_of[j]] += amount
            lost[measure, block_of[j]] += amount * np.isnan(row[j])
    for place in range(len(patterns)):
        worst = 0.0
        for block in range(blocks):
            for measure in range(2):
                share = lost[measure, block] / max(whole[measure, block], 1e-300)
                worst = max(worst, share * patterns[place, block])
        for step in range(len(limits)):
            if worst <= limits[step] + 1e-9:
                return place * len(limits) + step
    return -1


@kernel
def _survey(
    values: Matrix,
    block_of: Indices,
    importance: Vector,
    patterns: Matrix,
    limits: Vector,
    withholds_constant: bool,
) -> tuple[Ints, Ints, bool, bool]:
    rows, width = values.shape
    regimes, guards = np.zeros(rows, np.int64), np.zeros(rows, np.int64)
    infinite = gapped = False
    for row in range(rows):
        missing = same = 0
        first = np.nan
        for j in range(width):
            first = values[row, j]
            if not np.isnan(first):
                break
        for j in range(width):
            missing += np.isnan(values[row, j])
            same += values[row, j] == first
            infinite |= np.isinf(values[row, j])
        if missing:
            gapped = True
            regime = _regime(values[row], block_of, importance, patterns, limits)
            regimes[row] = max(regime, 0)
            guards[row] = _TOO_MANY_MISSING if regime < 0 else 0
        constant = withholds_constant and same == width - missing >= _LEAST_CONSTANT_VALUES
        if constant or missing == width:
            guards[row] = _NO_VALUES
    return regimes, guards, infinite, gapped
