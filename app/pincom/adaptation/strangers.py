"""The signs that a cluster belongs to no trained class, and the groups that are set aside."""

from dataclasses import dataclass

import numpy as np

from pincom.adaptation.discriminant import Classes
from pincom.adaptation.neighbours import group_means, nearest, principal_axes
from pincom.adaptation.scale import known_means
from pincom.adaptation.shift import Batch, Match, resemblance, unit
from pincom.arrays import Bools, Floats, Ints

_TOP_GENES, _REPORTED_MARKERS, _NEAREST_TRAINING_ROWS = 15, 10, 10
# Clusters whose raised genes have this cosine are one group. Lowered genes say only which class
# a cluster happens to be nearest to.
_SAME_GROUP = 0.6
# Fewer rows are outliers rather than a group. Their confidence is low all the same.
_LEAST_GROUP_ROWS = 5
# Of the correlation that nearly all rows reach with some cluster, an outlier has less than this.
_OUTLYING = 0.4


@dataclass(frozen=True)
class Group:
    """Rows of no trained class. `markers` are the features most raised over the nearest class."""

    share: float
    nearest_class: int
    markers: Ints


@dataclass(frozen=True)
class Outliers:
    """Finds the rows that resemble no cluster of their study, and so have no true neighbours."""

    centres: Floats  # (genes, clusters), of unit length
    limit: float

    @classmethod
    def of(cls, standardised: Floats, cluster: Ints) -> Outliers:
        centres = unit(group_means(standardised, cluster)).T.copy()
        best = (unit(standardised) @ centres).max(axis=1)
        return cls(centres, float(np.quantile(best, 0.05) * _OUTLYING))

    def __call__(self, logs: Floats) -> Bools:
        centred = np.nan_to_num(logs - known_means(logs.T)[:, None])
        return np.asarray(np.vecmat(unit(centred), self.centres).max(axis=1) < self.limit)


def signs(classes: Classes, batch: Batch, match: Match, other: Match) -> dict[str, Floats]:
    """Measures of each cluster that have no units, and that grow the stranger it is.

    A shift leaves every class somewhat off, so many set a cluster against its `head`, the one
    that fits the same class best, or against the mean of all heads.
    """
    means, own = classes.means, match.shares.argmax(axis=1)
    places, centre = np.arange(len(own)), means.mean(axis=0)
    seen, expected = match.corrected(batch.centres) - centre, match.shares @ means - centre
    ours = classes.rows - means[classes.labels]
    theirs = (batch.rows - batch.centres[batch.cluster]) / match.gain
    trained, variance = np.bincount(classes.labels)[own], (ours**2).mean(axis=0)
    noise = (theirs**2).mean(axis=0) / batch.sizes[:, None]

    alike = resemblance(classes, batch.centres)[places, own]
    strength = _along(seen, (means - centre)[own]).clip(-0.5, 1.5)
    rival = np.sort(means, axis=0)[-2]
    specific = _along(seen + centre - rival, (means - rival)[own]).clip(-1, 1.5)
    fit = np.vecdot(unit(seen[:, classes.markers]), unit(expected[:, classes.markers]))
    merit = (fit + alike + np.minimum(strength, 1) / 2) * batch.sizes / (batch.sizes + 2)
    head = np.where(own[:, None] == own, merit, -np.inf).argmax(axis=1)
    heads = np.bincount(head, np.sqrt(batch.sizes) * match.trust, len(own))
    heads /= heads.sum()

    top = np.argsort(2 * np.sqrt(noise) - seen, axis=1)[:, :_TOP_GENES]
    due, raised = (np.take_along_axis(v, top, axis=1).sum(axis=1) for v in (expected, seen))
    explained = np.clip(due / np.maximum(raised, 1e-6), -0.2, 1.2)
    misfit = _length(seen - expected, noise + variance / trained[:, None])
    in_ours, in_theirs = (np.log1p(misfit / _spread(r, seen - expected)) for r in (ours, theirs))
    local = _nearest_training_mean(classes, seen + centre)
    remote = _length(seen + centre - local, noise + variance / _NEAREST_TRAINING_ROWS)
    gap = seen - seen[head]
    distance, squares = _length(gap, noise + noise[head]), (ours @ unit(gap).T) ** 2
    in_class = group_means(squares, classes.labels)[own, places]
    usual = np.sqrt((trained * in_class + 3 * squares.mean(axis=0)) / (trained + 3)) + 1e-6
    return {
        "unlike": -alike,
        "unlike_for_batch": heads @ alike - alike,
        "unexplained_for_batch": heads @ explained - explained,
        "remote": np.log(remote / (np.sqrt(means.var(axis=0).sum()) + 1e-6) + 0.1),
        "remote_for_batch": np.log(remote / (heads @ remote) + 0.1),
        "misfit_in_training": in_ours,
        "misfit_in_query": in_theirs,
        "misfit_for_batch": in_ours - heads @ in_ours,
        "markers_weak": strength[head] - strength,
        "own_markers_weak": specific[head] - specific,
        "apart_in_training": np.log1p(distance / usual),
        "apart_in_query": np.log1p(distance / _spread(theirs, gap)),
        "starts_disagree": 1 - np.minimum(match.shares, other.shares).sum(axis=1),
    }


def _along(seen: Floats, expected: Floats) -> Floats:
    """How much of the expected rise is seen, mainly in the genes that should rise most."""
    weights = np.maximum(expected, 0) ** 2
    return np.asarray(np.vecdot(seen, weights) / (np.vecdot(expected, weights) + 1e-9))


def _length(vectors: Floats, noise: Floats) -> Floats:
    """Less what the sampling variance `noise` adds, which would make small clusters strange."""
    squares = (vectors**2).sum(axis=1)
    return np.asarray(np.sqrt(np.maximum(squares - noise.sum(axis=1), squares / 4) + 1e-12))


def _spread(residuals: Floats, directions: Floats) -> Floats:
    return np.asarray((residuals @ unit(directions).T.astype(np.float32)).std(axis=0) + 1e-6)


def _nearest_training_mean(classes: Classes, centres: Floats) -> Floats:
    """A class may have subtypes, so a cluster far from its mean may still be near its rows."""
    axes = np.hstack((principal_axes(classes.rows), unit(classes.discriminant.weights.T).T))
    count = min(_NEAREST_TRAINING_ROWS, len(classes.rows))
    return np.asarray(
        classes.rows[nearest(centres @ axes, classes.rows @ axes, count)].mean(axis=1)
    )


def groups(
    strange: Bools, sizes: Ints, excess: Floats, nearest_class: Ints, genes: Ints
) -> tuple[Ints, tuple[Group, ...]]:
    """Join the `strange` clusters that are alike: each cluster's group or -1, and the groups.

    `excess` is of shape (n_clusters, n_genes), over each cluster's nearest class.
    """
    raised = unit(np.maximum(excess, 0))
    alike = (raised @ raised.T > _SAME_GROUP) | np.eye(len(sizes), dtype=bool)
    linked = np.linalg.matrix_power(alike & strange & strange[:, None], len(sizes))
    numbers = np.full(len(sizes), -1)
    found: list[Group] = []
    for cluster in np.argsort(-(linked @ sizes), kind="stable"):
        if numbers[cluster] < 0 and linked[cluster] @ sizes >= _LEAST_GROUP_ROWS:
            numbers[linked[cluster]] = len(found)
            rows = sizes * linked[cluster]
            markers = genes[np.argsort(-(rows @ excess), kind="stable")[:_REPORTED_MARKERS]]
            own = int(np.bincount(nearest_class, rows).argmax())
            found.append(Group(float(rows.sum() / sizes.sum()), own, markers))
    return numbers, tuple(found)
