"""Learn a member's preprocessing from one fold's training rows."""

from dataclasses import dataclass, replace
from typing import Literal

import numpy as np

from pincom.arrays import Bools, Floats, Ints, column_means
from pincom.fit.learners.moments import class_moments
from pincom.model.rows import Rows
from pincom.model.view import AS_GIVEN, SHAPE, View

# A z-scored row of fewer values than this has lost most of what it held.
_LEAST_SHAPE_FEATURES = 5
# Mean and spread each stand for the whole row, so they count for more than one feature does.
_SUMMARY_WEIGHT = 1.5


@dataclass(frozen=True)
class ViewPlan:
    """How to preprocess.

    `scaling` is `none`, `standard` (each column to unit variance) or `common` (one divisor for
    all columns, so that their spreads keep their meaning). `emphasis` is the power of its
    between-class to within-class variance ratio by which a feature is weighted.
    """

    scaling: Literal["none", "standard", "common"] = "standard"
    row_scaling: int = AS_GIVEN
    emphasis: float = 0.0
    block: str | None = None
    most_features: int | None = None
    components: int | None = None


class ViewFitter:
    """Fits views on normalised rows, measuring each column once."""

    def __init__(self, rows: Rows, y: Ints) -> None:
        self._rows, self._y = rows, y
        self._fill = np.nan_to_num(column_means(rows.dense()))
        self._measured: dict[tuple[int, str | None], tuple[View, Floats, Floats, Floats]] = {}

    def fit(self, plan: ViewPlan, columns: Ints) -> View:
        """`columns` are those of the plan's block. Its `components` are for `reduce_view`."""
        too_narrow = plan.row_scaling == SHAPE and len(columns) < _LEAST_SHAPE_FEATURES
        key = (AS_GIVEN if too_narrow else plan.row_scaling, plan.block)
        if key not in self._measured:
            self._measured[key] = self._measure(columns, key[0])
        view, centre, spread, ratio = self._measured[key]
        scale = _column_scale(plan.scaling, spread, spread > 1e-12 * np.abs(centre))
        scale[len(columns) :] *= _SUMMARY_WEIGHT
        scale *= ratio**plan.emphasis
        best = best_features(ratio[: len(columns)], plan.most_features or len(columns))
        keep = np.append(best, view.keep[len(columns) :])  # a row's mean and spread stay
        if plan.scaling == "none":
            centre = np.zeros_like(centre)
        elif (mean_variance := np.mean((spread * scale)[keep] ** 2)) > 0:
            scale /= np.sqrt(mean_variance)
        return replace(view, keep=keep, centre=centre[keep], scale=scale[keep])

    def _measure(self, columns: Ints, row_scaling: int) -> tuple[View, Floats, Floats, Floats]:
        width = len(columns) + (2 if row_scaling == SHAPE else 0)
        typical = float(np.abs(np.nan_to_num(self._rows[:16].dense()[:, columns])).mean())
        view = View(
            columns,
            self._fill[columns],
            row_scaling,
            least_spread=max(1e-6 * typical, 1e-100),
            keep=np.arange(width, dtype=np.int64),
            centre=np.zeros(width),
            scale=np.ones(width),
        )
        moments = class_moments(view(self._rows), self._y)
        return view, moments.mean, moments.spread, moments.ratio


def best_features(merits: Floats, count: int) -> Ints:
    """The places of the `count` highest, in ascending order; of equals, the first."""
    if count >= len(merits):
        return np.arange(len(merits))
    near = np.flatnonzero(merits >= np.partition(merits, -count)[-count])
    return np.sort(near[np.argsort(-merits[near], kind="stable")[:count]])


def _column_scale(scaling: str, spread: Floats, varies: Bools) -> Floats:
    if scaling == "none" or not varies.any():
        return np.ones_like(spread)
    if scaling == "common":
        # A column in other units is cut down to twice the usual spread, so that it cannot rule.
        spread = np.maximum(spread / 2, np.median(spread[varies]))
    return np.where(varies, 1 / np.where(varies, spread, 1), 0.0)
