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


def fit_view(plan: ViewPlan, rows: Floats, y: Ints, columns: Ints, seed: int) -> View:
    """Fit on normalised rows of shape (n, all features), reading only `columns`."""
    too_narrow = plan.row_scaling == SHAPE and len(columns) < _LEAST_SHAPE_FEATURES
    view = _unscaled_view(rows, columns, AS_GIVEN if too_narrow else plan.row_scaling)
    x = transform(view, rows)
    centre, spread = x.mean(axis=0), x.std(axis=0)
    varies = spread > 1e-12 * np.abs(centre)
    scale = _column_scale(plan.scaling, spread, varies)
    scale[len(columns) :] *= _SUMMARY_WEIGHT
    keep = view.keep
    most = plan.most_features or len(keep)
    if plan.emphasis or most < len(keep):
        ratio = variance_ratios(x, y)
        best = np.argsort(-ratio[: len(columns)], kind="stable")[:most]
        keep = np.append(np.sort(best), keep[len(columns) :])  # a row's mean and spread stay
        scale *= ratio**plan.emphasis
    if plan.scaling == "none":
        centre = np.zeros_like(centre)
    elif (mean_variance := np.mean((spread * scale)[keep] ** 2)) > 0:
        scale /= np.sqrt(mean_variance)
    view = replace(view, keep=keep, centre=centre[keep], scale=scale[keep])
    if plan.components is None or plan.components >= min(len(keep), len(rows)):
        return view
    scaled = ((x[:, keep] - view.centre) * view.scale).astype(np.float32)
    _, sizes, axes = randomized_svd(scaled, plan.components, n_iter=2, random_state=seed)
    to_unit_variance = np.sqrt(len(rows) / max(float(np.mean(sizes**2)), 1e-30))
    return replace(view, projection=np.ascontiguousarray(axes.T * to_unit_variance, np.float64))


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


def _unscaled_view(rows: Floats, columns: Ints, row_scaling: int) -> View:
    fill = column_means(rows)[columns]
    width = len(columns) + (2 if row_scaling == SHAPE else 0)
    typical = float(np.abs(np.nan_to_num(rows[:64, columns])).mean())
    least_spread = max(1e-6 * typical, 1e-100)
    keep = np.arange(width, dtype=np.int64)
    return View(columns, fill, row_scaling, least_spread, keep, np.zeros(width), np.ones(width))


def _column_scale(scaling: str, spread: Floats, varies: Bools) -> Floats:
    if scaling == "none" or not varies.any():
        return np.ones_like(spread)
    if scaling == "common":
        # A column in other units is cut down to twice the usual spread, so that it cannot rule.
        spread = np.maximum(spread / 2, np.median(spread[varies]))
    return np.where(varies, 1 / np.where(varies, spread, 1), 0.0)
