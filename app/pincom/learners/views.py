"""Learn a member's preprocessing from one fold's training rows."""

from dataclasses import dataclass, replace
from typing import Literal

import numpy as np
from sklearn.utils.extmath import randomized_svd

from pincom.arrays import Bools, Floats, Ints
from pincom.scoring.panel import BLOCK_ROWS
from pincom.scoring.view import AS_GIVEN, SHAPE, View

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
    """Fits views on normalised rows of shape (n, all features), measuring each column once."""

    def __init__(self, rows: Floats, y: Ints) -> None:
        self._rows, self._y = rows, y
        self._fill = column_means(rows)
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
        best = np.argsort(-ratio[: len(columns)], kind="stable")[: plan.most_features]
        keep = np.append(np.sort(best), view.keep[len(columns) :])  # a row's mean and spread stay
        if plan.scaling == "none":
            centre = np.zeros_like(centre)
        elif (mean_variance := np.mean((spread * scale)[keep] ** 2)) > 0:
            scale /= np.sqrt(mean_variance)
        return replace(view, keep=keep, centre=centre[keep], scale=scale[keep])

    def _measure(self, columns: Ints, row_scaling: int) -> tuple[View, Floats, Floats, Floats]:
        width = len(columns) + (2 if row_scaling == SHAPE else 0)
        typical = float(np.abs(np.nan_to_num(self._rows[:16, columns])).mean())
        view = View(
            columns,
            self._fill[columns],
            row_scaling,
            least_spread=max(1e-6 * typical, 1e-100),
            keep=np.arange(width, dtype=np.int64),
            centre=np.zeros(width),
            scale=np.ones(width),
        )
        x = transform(view, self._rows)
        return view, x.mean(axis=0), x.std(axis=0), variance_ratios(x, self._y)


def reduce_view(view: View, sample: Floats, class_means: Floats, count: int, seed: int) -> View:
    """Project onto `count` principal components, and onto what the class means add to them.

    Components alone lose the faint differences that many rows make plain. `class_means` are in
    the view's features, and should come from all rows.
    """
    x = transform(view, sample).astype(np.float32)
    axes = randomized_svd(x, min(count, *x.shape), n_iter=2, random_state=seed)[2].astype(float)
    _, sizes, further = np.linalg.svd(class_means - class_means @ axes.T @ axes, False)
    projection = np.vstack((axes, further[sizes > 1e-6])).T
    spread = np.sqrt(max(float(np.mean((x @ projection) ** 2)), 1e-30))
    return replace(view, projection=np.ascontiguousarray(projection / spread))


def transform(view: View, rows: Floats) -> Floats:
    """Apply a view, in the row-major layout that learners take."""
    starts = range(0, len(rows), BLOCK_ROWS)
    return np.ascontiguousarray(np.vstack([view(rows[i : i + BLOCK_ROWS]).T for i in starts]))


def variance_ratios(x: Floats, y: Ints) -> Floats:
    """Between-class over within-class variance for each column; 0 for a constant one."""
    indicators = (y[:, None] == np.unique(y)).astype(np.float64)
    sizes = indicators.sum(axis=0)
    centred = x - x.mean(axis=0)
    total = np.einsum("ij,ij->j", centred, centred)
    between = (1 / sizes) @ (indicators.T @ centred) ** 2
    # The extra share of the total bounds the ratio of a feature that separates by luck.
    return np.asarray(between / np.maximum(1.05 * total - between, 1e-300))


def column_means(rows: Floats) -> Floats:
    """The mean of the values present in each column; 0 where there is none."""
    missing = np.isnan(rows)
    present = np.where(missing, 0.0, rows) if missing.any() else rows
    return np.asarray(present.sum(axis=0) / np.maximum(len(rows) - missing.sum(axis=0), 1))


def _column_scale(scaling: str, spread: Floats, varies: Bools) -> Floats:
    if scaling == "none" or not varies.any():
        return np.ones_like(spread)
    if scaling == "common":
        # A column in other units is cut down to twice the usual spread, so that it cannot rule.
        spread = np.maximum(spread / 2, np.median(spread[varies]))
    return np.where(varies, 1 / np.where(varies, spread, 1), 0.0)
