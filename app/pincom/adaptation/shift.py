"""Match a study's clusters to the trained classes, whatever its class mix.

The model is `query = offset[gene] + gain * class_mean[gene]`. Centring each gene on the batch
would mistake another mix for a shift, so offset and classes are found in turn.
"""

from dataclasses import dataclass
from typing import Self

import numpy as np

from pincom.adaptation.discriminant import Classes, softmax
from pincom.adaptation.neighbours import clusters, group_means, nearest, neighbourhood_size
from pincom.arrays import Floats, Ints

_STEPS = 8
_ONE_CLASS = 0.65
# A cluster of this many rows has half the say of a very large one.
_HALF_WEIGHT_ROWS = 4


@dataclass(frozen=True)
class Batch:
    """The query's rows and their principal components, with each one's neighbours and cluster."""

    rows: Floats
    points: Floats
    neighbours: Ints
    cluster: Ints
    centres: Floats
    sizes: Ints

    @classmethod
    def of(cls, rows: Floats, points: Floats) -> Self:
        neighbours = nearest(points, points, neighbourhood_size(len(rows)))
        smooth = (points + points[neighbours].mean(axis=1)) / 2
        cluster = clusters(smooth, max(2, round(0.9 * np.sqrt(len(rows)))))
        centres = group_means(rows, cluster)
        return cls(rows, points, neighbours, cluster, centres, np.bincount(cluster))


@dataclass(frozen=True)
class Match:
    """`shares` is each cluster's make-up by class, and `trust` its say in the shift."""

    offset: Floats
    gain: float
    shares: Floats
    trust: Floats

    def corrected(self, rows: Floats) -> Floats:
        return np.asarray((rows - self.offset) / self.gain)


def resemblance(classes: Classes, centres: Floats) -> Floats:
    """Each cluster's correlation with each class, apart from what all classes have in common.

    It needs no offset, so it is where matching starts. Of shape (n_clusters, n_classes).
    """
    means = classes.means[:, classes.markers]
    common = np.linalg.qr(np.column_stack((means.mean(axis=0), np.ones(means.shape[1]))))[0]
    ours, theirs = (unit(v - v @ common @ common.T) for v in (means, centres[:, classes.markers]))
    return np.asarray(theirs @ ours.T)


def match(classes: Classes, batch: Batch, shares: Floats, usual_gain: float, cells: bool) -> Match:
    """Expectation-maximisation from a first guess of each cluster's classes."""
    linear, markers = classes.discriminant, classes.markers
    scores = batch.rows @ linear.weights
    scores = (scores + 2 * scores[batch.neighbours].mean(axis=1)) / 3
    centre, trust = classes.means.mean(axis=0), np.ones(len(shares))
    # Tissues vary along the very axes that part their classes, so with all classes equally likely
    # a batch of one would be cut in two. Elsewhere the batch's mix would swallow its rare classes.
    follows_mix = not cells and (batch.sizes @ shares).max() > _ONE_CLASS * len(scores)
    for _ in range(_STEPS):
        prior = np.log(batch.sizes @ shares / len(scores) + 0.03) if follows_mix else 0.0
        offset, gain = _shift(classes, batch, shares, trust, usual_gain)
        chances = softmax((scores - offset @ linear.weights) / gain + linear.bias + prior)
        shares = group_means(chances, batch.cluster)
        seen = ((batch.centres - offset) / gain - centre)[:, markers]
        fit = np.vecdot(unit(seen), unit((shares @ classes.means - centre)[:, markers]))
        trust = np.clip(fit / max(fit.max(), 1e-6), 0.05, 1)
    return Match(offset.astype(np.float32), gain, shares, trust)


def _shift(
    classes: Classes, batch: Batch, shares: Floats, trust: Floats, usual_gain: float
) -> tuple[Floats, float]:
    """Classes count about alike, so that a change in one large class is no shift of all."""
    weights = trust * batch.sizes
    weights = weights / (shares @ (weights @ shares) + _HALF_WEIGHT_ROWS)
    weights /= weights.sum()
    expected = shares @ classes.means
    ours, theirs = ((v - weights @ v)[:, classes.markers] for v in (expected, batch.centres))
    # A batch of one class says nothing of the gain.
    prior = 0.05 * classes.means[:, classes.markers].var(axis=0).sum() + 1e-12
    slope = (weights @ np.vecdot(ours, theirs) + prior * usual_gain) / (
        weights @ np.vecdot(ours, ours) + prior
    )
    gain = float(np.clip(slope, 0.5 * usual_gain, 1.6 * usual_gain))
    return weights @ (batch.centres - gain * expected), gain


def matches(classes: Classes, batch: Batch, mix: Floats, cells: bool) -> tuple[Match, Match]:
    """The match to use, and one from another start: where they disagree, there is doubt.

    One start takes the values at face value, and the other assumes the training's `mix`.
    """
    means, count = classes.means, len(classes.means)
    alike = resemblance(classes, batch.centres)
    guess = np.eye(count)[alike.argmax(axis=1)]
    ours, theirs = (
        v - v.mean() for v in (batch.sizes @ guess @ means, batch.sizes @ batch.centres)
    )
    comparable = unit(ours) @ unit(theirs) > 0.5
    if cells and comparable:
        # The spread of single cells is mostly sampling noise, which says nothing of the gain.
        gain = float(ours @ theirs / (ours @ ours))
    else:
        ratios = batch.rows.std(axis=0) / np.maximum(classes.rows.std(axis=0), 1e-6)
        gain = max(float(np.median(ratios)), 1e-3)
    centred = (batch.centres - batch.rows.mean(axis=0)) / gain + mix @ means
    by_mix = softmax(classes.discriminant(centred))
    first, second = (match(classes, batch, start, gain, cells) for start in (guess, by_mix))
    return (first, second) if comparable else (second, first)


def unit(vectors: Floats) -> Floats:
    return np.asarray(vectors / np.maximum(np.linalg.norm(vectors, axis=-1, keepdims=True), 1e-12))
