"""The shape of a batch, found without labels: components, nearest neighbours and clusters."""

from dataclasses import dataclass, replace
from typing import Self

import numpy as np

from pincom.adaptation.scale import Scale, standardised
from pincom.arrays import Floats, Ints

_COMPONENTS, _SPARE_COMPONENTS, _POWER_STEPS = 20, 10, 3
_LEAST_CLUSTER_ROWS, _MOST_CLUSTERS = 3, 40


@dataclass(frozen=True)
class Embedding:
    """From a study's raw rows to weighted logarithms of some genes, and on to a few components."""

    scale: Scale
    genes: Ints
    fill: Floats
    weights: Floats
    standardises: bool
    axes: Floats

    @classmethod
    def of(
        cls, scale: Scale, genes: Ints, fill: Floats, weights: Floats, by_row: bool, logs: Floats
    ) -> Self:
        unfitted = cls(scale, genes, fill, weights.astype(np.float32), by_row, np.empty(0))
        return replace(unfitted, axes=principal_axes(unfitted.weighted(logs)))

    def weighted(self, logs: Floats) -> Floats:
        logs = np.where(np.isnan(logs), self.fill, logs)
        return (standardised(logs) if self.standardises else logs) * self.weights

    def points(self, weighted: Floats) -> Floats:
        return np.asarray(np.vecmat(weighted, self.axes))


def principal_axes(rows: Floats) -> Floats:
    """Of shape (n_genes, n_components), by subspace iteration (Halko et al. 2011).

    Components that hardly stand out from the last ones are noise, and are damped.
    """
    centred = rows - rows.mean(axis=0)
    centred /= max(np.abs(centred).max(), 1e-12)
    size = min(_COMPONENTS + _SPARE_COMPONENTS, *rows.shape)
    axes: Floats = np.random.default_rng(0).standard_normal((rows.shape[1], size), np.float32)
    for _ in range(_POWER_STEPS):
        axes = np.linalg.qr(centred.T @ (centred @ axes))[0]
    scores = (centred @ axes).astype(float)
    variances, turn = np.linalg.eigh(scores.T @ scores)
    noise = max(variances[0], 0) if size < rows.shape[1] else 0.0
    damping = np.sqrt(np.clip(1 - noise / np.maximum(variances, 1e-30), 0, 1))
    return np.asarray(axes @ (turn * damping)[:, -_COMPONENTS:], np.float32)


def nearest(points: Floats, among: Floats, count: int) -> Ints:
    """For each point the places of its `count` nearest, in ascending order of place."""
    # Unlike a matrix product, `vecmat` rounds a row alike whatever rows are beside it.
    centre = among.mean(axis=0)
    points, among = points - centre, among - centre
    gaps = (among**2).sum(axis=1) - np.vecmat(2 * points, np.ascontiguousarray(among.T))
    if count == 1:
        return np.asarray(gaps.argmin(axis=1, keepdims=True))
    return np.sort(np.argpartition(gaps, count - 1, axis=1)[:, :count], axis=1)


def neighbourhood_size(rows: int) -> int:
    return min(int(np.clip(np.sqrt(rows) / 2, 4, 15)), rows)


def clusters(points: Floats, count: int) -> Ints:
    """At most `count` clusters by bisecting k-means, which needs no random start."""
    found = np.zeros(len(points), np.int64)
    splits = [_split(points, np.arange(len(points)))]
    while len(splits) < min(count, _MOST_CLUSTERS):
        best = int(np.argmax([gain for gain, _ in splits]))
        gain, leaving = splits[best]
        if not gain:
            break
        found[leaving] = len(splits)
        splits[best] = _split(points, np.flatnonzero(found == best))
        splits.append(_split(points, leaving))
    for _ in range(3):
        moved = nearest(points, group_means(points, found), 1)[:, 0]
        large = np.flatnonzero(np.bincount(moved) >= min(_LEAST_CLUSTER_ROWS, len(points) // count))
        centres = group_means(points, moved)[large]
        found = np.unique(nearest(points, centres, 1)[:, 0], return_inverse=True)[1]
    return found


def _split(points: Floats, rows: Ints) -> tuple[float, Ints]:
    """The squared error that the best cut across the longest axis saves, and one side's rows."""
    least = _LEAST_CLUSTER_ROWS
    if len(rows) < 2 * least:
        return 0.0, rows
    centred = points[rows] - points[rows].mean(axis=0, dtype=float)
    order = np.argsort(centred @ np.linalg.eigh(centred.T @ centred)[1][:, -1], kind="stable")
    sizes = np.arange(least, len(rows) - least + 1)
    sums = np.cumsum(centred[order], axis=0)[sizes - 1]
    gains = (sums**2).sum(axis=1) * len(rows) / (sizes * (len(rows) - sizes))
    return float(gains.max()), rows[order[: sizes[gains.argmax()]]]


def group_means(rows: Floats, groups: Ints, count: int = 0) -> Floats:
    """Of shape (n_groups, n_columns); 0 for a group with no row."""
    members = groups == np.arange(max(count, groups.max() + 1))[:, None]
    weights = members / np.maximum(members.sum(axis=1, keepdims=True), 1)
    return np.asarray(weights.astype(rows.dtype) @ rows)
