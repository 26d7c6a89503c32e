"""Linear discriminants on the genes that two studies share, and class mixes."""

from dataclasses import dataclass
from typing import Self

import numpy as np

from pincom.adaptation.neighbours import group_means
from pincom.arrays import Floats, Ints

_MARKERS, _RIVALS, _FOLDS = 400, 8, 3
_SHRINKAGE = 0.78
_SHARPNESSES = np.geomspace(0.02, 3, 24)


@dataclass(frozen=True)
class Discriminant:
    """Class scores that are linear in a row: log probabilities, with all classes equally likely."""

    weights: Floats  # (genes, classes)
    bias: Floats

    def __call__(self, rows: Floats) -> Floats:
        return np.asarray(np.vecmat(rows, self.weights) + self.bias)

    @classmethod
    def of(cls, means: Floats, residuals: Floats, genes: Ints, shrinkage: float) -> Self:
        """LDA on `genes`, with the covariance drawn towards a sphere."""
        used, centre = residuals[:, genes], means.mean(axis=0)
        covariance = (used.T @ used).astype(float) * (1 - shrinkage) / len(used)
        covariance[np.diag_indices(len(genes))] += shrinkage * np.mean(used**2) + 1e-4
        weights = np.zeros(means.T.shape, np.float32)
        weights[genes] = np.linalg.solve(covariance, (means - centre)[:, genes].T)
        return cls(weights, -np.einsum("kg,gk->k", (means + centre) / 2, weights, dtype=float))


@dataclass(frozen=True)
class Classes:
    """The trained classes, as the shared genes show them."""

    rows: Floats
    labels: Ints
    means: Floats  # (classes, genes)
    markers: Ints
    discriminant: Discriminant
    held_out: Floats  # (rows, classes): cross-validated probabilities

    @classmethod
    def of(cls, rows: Floats, labels: Ints) -> Self:
        count, folds = int(labels.max()) + 1, np.arange(len(labels)) % _FOLDS
        scores = np.empty((len(rows), count))
        for fold in range(_FOLDS):
            fitted = _fit(rows[folds != fold], labels[folds != fold], count)[2]
            scores[folds == fold] = fitted(rows[folds == fold])
        # Softened targets, or classes that never overlap would ask for infinite sharpness.
        doubt = 1 / (len(rows) + 2)
        targets = np.eye(count)[labels] * (1 - doubt) + doubt / count
        prior = np.log(np.bincount(labels))
        fits = [(targets * np.log(softmax(s * scores + prior) + 1e-4)).sum() for s in _SHARPNESSES]
        sharpness = float(_SHARPNESSES[np.argmax(fits)])
        means, markers, whole = _fit(rows, labels, count)
        sharpened = Discriminant(whole.weights * sharpness, whole.bias * sharpness)
        return cls(rows, labels, means, markers, sharpened, softmax(sharpness * scores))

    @property
    def separations(self) -> Floats:
        """By how much each class's mean row outscores every other class: (classes, classes)."""
        scores = self.discriminant(self.means)
        return np.asarray(np.maximum(scores.diagonal()[:, None] - scores, 1e-9))

    @property
    def confusion(self) -> Floats:
        """For each true class, the share of its held-out rows that each class was called."""
        return group_means(np.eye(len(self.means))[self.held_out.argmax(axis=1)], self.labels)


def _fit(rows: Floats, labels: Ints, count: int) -> tuple[Floats, Ints, Discriminant]:
    means = group_means(rows, labels, count)
    markers = _markers(means)
    return means, markers, Discriminant.of(means, rows - means[labels], markers, _SHRINKAGE)


def _markers(means: Floats) -> Ints:
    """The genes that rank highest in some class against one of the classes most like it."""
    best = np.full(means.shape[1], means.shape[1])
    for mean in means:
        gaps = mean - means
        rivals = np.argsort((gaps**2).sum(axis=1), kind="stable")[1 : _RIVALS + 1]
        best = np.minimum(best, np.argsort(np.argsort(-gaps[rivals])).min(axis=0))
    return np.sort(np.argsort(best, kind="stable")[: min(_MARKERS, 50 * len(means))])


def margins(scores: Floats, separations: Floats) -> Floats:
    """The best class's lead over each: 0 on their border, and 1 at the best class's mean."""
    return np.asarray((scores.max(axis=1, keepdims=True) - scores) / separations[scores.argmax(1)])


def softmax(scores: Floats) -> Floats:
    odds = np.exp(scores - scores.max(axis=1, keepdims=True))
    return np.asarray(odds / odds.sum(axis=1, keepdims=True))


def expit(odds: Floats) -> Floats:
    return np.asarray(0.5 + 0.5 * np.tanh(odds / 2))


def reweighted(probabilities: Floats, lift: Floats) -> Floats:
    """Probabilities of shape (n_rows, n_classes), once each class is `lift` times as common."""
    odds = probabilities * lift + 1e-300
    return np.asarray(odds / odds.sum(axis=1, keepdims=True))


def class_mix(probabilities: Floats, weights: Floats, assumed: Floats) -> Floats:
    """The mix that best explains rows scored under the `assumed` one (Saerens et al. 2002).

    It is drawn towards `assumed` as if by some rows. They grow with the batch, because in a large
    one small errors of calibration would otherwise outweigh them.
    """
    prior, mix = 3 + 0.03 * weights.sum(), assumed
    for _ in range(30):
        found = weights @ reweighted(probabilities, mix / assumed) + prior * assumed
        mix = found / found.sum()
    return mix
