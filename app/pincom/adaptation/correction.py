"""What is learnt of a shifted study: opinions on each row's class, and its corrected values."""

from dataclasses import dataclass
from typing import Any, Self

import numpy as np

from pincom.adaptation.difference import Difference
from pincom.adaptation.discriminant import (
    Classes,
    Discriminant,
    class_mix,
    margins,
    reweighted,
    softmax,
)
from pincom.adaptation.neighbours import Embedding, group_means
from pincom.adaptation.reference import Reference
from pincom.adaptation.scale import Scale, filled_logs, standardised
from pincom.adaptation.shift import Batch, Match, matches, resemblance, unit
from pincom.adaptation.strangers import signs
from pincom.arrays import Floats, Ints

_MOST_ROWS = 2000
# The share of zeros that marks single cells.
_SPARSE = 0.15
# These only bring opinions to about the right sharpness; the calibration weighs them.
_RESEMBLANCE_SHARPNESS, _REFIT_SHARPNESS, _MARGIN_SHARPNESS = 15, 0.5, 4


@dataclass(frozen=True)
class Alignment:
    """Two studies on their shared genes, and how the query's clusters match the classes."""

    embedding: Embedding
    classes: Classes
    batch: Batch
    match: Match
    other: Match
    cells: bool

    @classmethod
    def of(cls, reference: Reference, sample: Any, difference: Difference) -> Self:
        scale, genes, labels = difference.scale, difference.genes, reference.labels
        logs, fill = filled_logs(sample, scale, genes, _MOST_ROWS)
        ours = standardised(reference.logs(genes))
        within = group_means((ours - group_means(ours, labels)[labels]) ** 2, labels).mean(axis=0)
        across = standardised(logs).var(axis=0)
        # The query's spread counts too, or a gene that training never saw vary would rule.
        spread = np.sqrt((within + across * within.mean() / (across.mean() + 1e-12)) / 2)
        weights = 2 / np.maximum(spread + np.median(spread), 1e-6)
        embedding = Embedding.of(scale, genes, fill, weights, True, logs)
        rows = embedding.weighted(logs)
        classes = Classes.of(ours * embedding.weights, labels)
        batch = Batch.of(rows, embedding.points(rows))
        cells = min(scale.zeros, reference.scale.zeros) > _SPARSE
        return cls(embedding, classes, batch, *matches(classes, batch, reference.mix, cells), cells)


@dataclass(frozen=True)
class Opinions:
    """Several views of a row's class, from the row itself and from its neighbours in the sample.

    `shared` is of shape (n_sample_rows, n_classes, 3): what a row tells its neighbours. `trained`
    has learnt from the training rows, and `refitted` from the sample's own likeliest classes.
    """

    match: Match
    trained: Discriminant
    refitted: Discriminant
    separations: Floats
    shared: Floats
    signs: Floats  # (clusters, signs)

    @classmethod
    def of(cls, aligned: Alignment) -> Self:
        classes, batch, match = aligned.classes, aligned.batch, aligned.match
        rows, count = match.corrected(batch.rows), len(classes.means)
        scores = classes.discriminant(rows)
        smooth = softmax((scores + 2 * scores[batch.neighbours].mean(axis=1)) / 3)
        mix = class_mix(smooth, np.ones(len(rows)), np.full(count, 1 / count))
        axes = np.hstack((aligned.embedding.axes, unit(classes.discriminant.weights.T).T))
        refitted = _refit(rows, axes, reweighted(smooth, mix).argmax(axis=1), count)
        alike = softmax(_RESEMBLANCE_SHARPNESS * resemblance(classes, batch.centres))
        shared = (softmax(scores), alike[batch.cluster], aligned.other.shares[batch.cluster])
        found = np.column_stack(list(signs(classes, batch, match, aligned.other).values()))
        return cls(
            match, classes.discriminant, refitted, classes.separations, np.dstack(shared), found
        )

    def __call__(self, corrected: Floats, neighbours: Ints) -> Floats:
        """Class probabilities of shape (n_rows, n_classes, 6)."""
        scores, refitted = self.trained(corrected), softmax(self.refitted(corrected))
        position = softmax(-_MARGIN_SHARPNESS * margins(scores, self.separations))
        around = self.shared[neighbours].mean(axis=1)
        return np.dstack((softmax(scores), position, around, refitted))


def _refit(rows: Floats, axes: Floats, labels: Ints, count: int) -> Discriminant:
    """LDA in a few dimensions, where a row cannot vouch for its own label."""
    points = rows @ axes
    means = group_means(points, labels, count)
    fitted = Discriminant.of(means, points - means[labels], np.arange(axes.shape[1]), 0.1)
    sizes = np.bincount(labels, minlength=count)
    prior = np.where(sizes > 0, np.log(np.maximum(sizes, 1)), -np.inf).clip(-1e9)
    weights = axes @ fitted.weights * _REFIT_SHARPNESS
    return Discriminant(weights, fitted.bias * _REFIT_SHARPNESS + prior)


@dataclass(frozen=True)
class Restoration:
    """Takes corrected rows back to the training's own scale and features, for the members.

    Features that were not used take their values from the most typical training row of the
    likeliest class. Means would give a row too even to be like any that the members know.
    """

    scale: Scale
    genes: Ints
    typical: Floats  # (classes, features), raw
    spreads: Floats  # (classes, genes): undoes the weights and a row's standardising
    levels: Floats  # (classes, 1)
    limits: Floats  # (2, genes)

    @classmethod
    def of(cls, reference: Reference, aligned: Alignment) -> Self:
        classes, genes, labels = aligned.classes, aligned.embedding.genes, reference.labels
        logs = reference.logs(genes)
        gaps = ((classes.rows - classes.means[labels]) ** 2).sum(axis=1)
        typical = np.lexsort((gaps, labels))[np.searchsorted(labels, np.arange(labels.max() + 1))]
        moments = group_means(np.column_stack((logs.mean(axis=1), logs.std(axis=1))), labels)
        spreads = moments[:, 1:] / aligned.embedding.weights
        limits = np.array([logs.min(axis=0), logs.max(axis=0)])
        return cls(reference.scale, genes, reference.raw(typical), spreads, moments[:, :1], limits)

    def __call__(self, corrected: Floats, likeliest: Ints) -> Floats:
        logs = corrected * self.spreads[likeliest] + self.levels[likeliest]
        values = self.typical[likeliest]
        values[:, self.genes] = self.scale.raw(np.clip(logs, *self.limits))
        return values
