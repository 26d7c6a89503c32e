"""Test whether a batch differs from training: by a shift, by strangers, or by its class mix."""

from dataclasses import dataclass
from math import lgamma
from typing import Any

import numpy as np

from pincom.adaptation.neighbours import Embedding, clusters, group_means, nearest
from pincom.adaptation.reference import Reference
from pincom.adaptation.scale import Scale, filled_logs
from pincom.arrays import Floats, Ints
from pincom.model.scorer import Scorer

LEAST_ROWS, LEAST_SHARED_GENES = 50, 20
_MOST_ROWS = 1500
# In a narrower table a shift, or strangers, cannot be told from a change within the classes.
LEAST_FEATURES = 50
# Each test asks for a difference that chance would not give, and that is large enough to matter.
_STANDARD_ERRORS, _LEAST_MIX_CHANGE = 3.5, 0.15
# The second is for two centred studies, which have lost most of any offset already.
_LEAST_SHIFT = (0.1, 0.35)
_LEAST_EXCESS, _SURE, _SUSPECT = 3, 0.04, 0.05


@dataclass(frozen=True)
class Strangers:
    """The sample's points and clusters, and the share of each cluster that no class explains."""

    embedding: Embedding
    points: Floats
    cluster: Ints
    shares: Floats
    excess: Floats  # (clusters, genes): over the nearest class
    nearest_class: Ints


@dataclass(frozen=True)
class Difference:
    """True if the batch should be adapted.

    Attributes
    ----------
    shift : float
        How far the least moved classes lie from where they were, in standard deviations a gene.
    shifted : bool
        Whether the values must be corrected before the members can score them.
    mix_change : float
        The share of rows that would have to change class to restore the training mix.
    """

    scale: Scale
    shared_genes: int
    genes: Ints
    shift: float = 0.0
    shifted: bool = False
    mix_change: float = 0.0
    strangers: Strangers | None = None

    def __bool__(self) -> bool:
        return self.shifted or self.mix_change > 0 or self.strangers is not None


def can_adapt(scorer: Scorer) -> bool:
    """Adaptation compares rows across many features, which must be on one scale."""
    return len(scorer.features) >= LEAST_FEATURES and len(scorer.blocks) <= 1


def differs(reference: Reference, sample: Any, too_many_missing: bool = False) -> Difference:
    """Compare raw rows of shape (n_rows, n_features), dense or CSR, with the training rows.

    NaN marks an absent gene. `too_many_missing` says that the model cannot score the rows as
    they are for lack of genes, so that they must be adapted even if nothing else has changed.
    """
    scale = Scale.of(sample)
    shared, genes = reference.shared_with(sample, scale)
    wide, count = len(shared) >= LEAST_FEATURES, int(shared.sum())
    if sample.shape[0] < LEAST_ROWS or not len(genes):
        return Difference(scale, count, genes)
    # On the training's scale, as the members would see them: another scale is then a shift.
    as_trained, labels = reference.scale_for(shared), reference.labels
    (theirs, fill), ours = filled_logs(sample, as_trained, genes, _MOST_ROWS), reference.logs(genes)
    spread = (ours - group_means(ours, labels)[labels]).std(axis=0)
    weights = 2 / np.maximum(spread + (np.median(spread) if wide else spread), 1e-6)
    joint = Embedding.of(as_trained, genes, fill, weights, False, np.vstack((ours, theirs)))
    ours, theirs = joint.weighted(ours), joint.weighted(theirs)
    points = np.vstack((ours, theirs)) @ joint.axes
    called = nearest(points, group_means(points[: len(ours)], labels), 1)[:, 0]
    centred = as_trained.kind == scale.kind == "centred"
    shift, surely = _shift(ours, theirs, called, centred)
    # Most rows may be expected to have no class, as among genes. The model's guard judges those.
    if sparse_labels := reference.unlabelled > 0.5:
        table_mean = reference.table_mean[genes] * joint.weights
        surely &= bool(_mean_gap(theirs, table_mean) > _LEAST_SHIFT[centred])
    if wide and (too_many_missing or (surely and shift > _LEAST_SHIFT[centred])):
        return Difference(scale, count, genes, shift, shifted=True)
    if sparse_labels:
        return Difference(scale, count, genes, shift)

    cluster = clusters(points, round(np.sqrt(len(points))))
    table = np.zeros((cluster.max() + 1, len(reference.mix)))
    np.add.at(table, (cluster[: len(ours)], labels), 1)
    cluster, points = cluster[len(ours) :], points[len(ours) :]
    found = np.bincount(cluster, minlength=len(table))
    centres, means = group_means(theirs, cluster, len(table)), group_means(ours, labels)
    own, strangers = nearest(centres, means, 1)[:, 0], None
    # Even a shift too small to correct parts the studies' clusters, and would pass for strangers.
    moved = surely and shift > _LEAST_SHIFT[0]
    if wide and not moved and (shares := _unexplained(table, found, own)).any():
        strangers = Strangers(joint, points, cluster, shares, centres - means[own], own)
    change = _mix_change(table, found, reference.mix)
    return Difference(scale, count, genes, shift, False, change, strangers)


def _shift(ours: Floats, theirs: Floats, called: Ints, centred: bool) -> tuple[float, bool]:
    """The shift of the least moved quarter of the batch, and whether it is beyond chance.

    Strangers move the classes that they are taken for, but only a shift moves all. Both studies'
    rows are `called` by one rule, so that its errors move neither against the other.
    """
    before, after = called[: len(ours)], called[len(ours) :]
    residuals = ours - group_means(ours, before)[before]
    variance = max(float(np.mean(residuals**2)), 1e-12)
    # Genes that vary together count as fewer.
    some = residuals[:: -(-len(ours) // 200)].astype(float)
    products = (some @ some.T)[np.triu_indices(len(some), 1)]
    error = np.sqrt(2 * np.mean(products**2)) / (variance * ours.shape[1])
    squares, bounds, sizes = [], [], []
    for k in np.unique(after):
        old, new = ours[before == k].astype(float), theirs[after == k].astype(float)
        old = old if len(old) else ours.astype(float)
        noise = sum(
            (rows.var(axis=0).mean() + variance / len(rows)) / len(rows) for rows in (old, new)
        )
        was, now = old.mean(axis=0), new.mean(axis=0)
        if centred:
            # Among log ratios, rows of no class are faint copies of the class they are called.
            was *= np.clip(was @ now / max(was @ was, 1e-12), 0, 1)
        squares.append((np.mean((was - now) ** 2) - noise) / variance)
        bounds.append(squares[-1] - _STANDARD_ERRORS * error * noise / variance)
        sizes.append(len(new) * len(new) / (len(new) + 10))
    square, bound = np.quantile(
        [squares, bounds], 0.25, axis=1, weights=sizes, method="inverted_cdf"
    )
    return float(np.sqrt(max(square, 0))), bool(bound > 0)


def _mean_gap(rows: Floats, mean: Floats) -> float:
    """In the rows' standard deviations a gene, less what chance adds."""
    square = np.mean((rows.mean(axis=0) - mean) ** 2) / max(float(rows.var(axis=0).mean()), 1e-12)
    return float(np.sqrt(max(square - _STANDARD_ERRORS / len(rows), 0)))


def _mix_change(table: Floats, found: Ints, mix: Floats) -> float:
    """From the training rows by cluster and class, and the batch's by cluster; 0 within chance."""
    weights = mix / table.sum(axis=0)
    expected, seen = table @ weights, found / found.sum()
    noise = 1 / found.sum() + table.sum(axis=0) @ weights**2
    pooled = np.maximum(seen + (expected - seen) / (found.sum() * noise), 1e-12)
    chi_square, freedom = ((seen - expected) ** 2 / pooled).sum() / noise, max(len(found) - 1, 1)
    # Wilson and Hilferty's normal approximation.
    z = (np.cbrt(chi_square / freedom) - 1 + 2 / (9 * freedom)) * np.sqrt(4.5 * freedom)
    change = float(np.abs(seen - expected).sum() / 2)
    return change if z > _STANDARD_ERRORS and change > _LEAST_MIX_CHANGE else 0.0


def _unexplained(table: Floats, found: Ints, nearest_class: Ints) -> Floats:
    """The share of each cluster's rows beyond what any mix of the trained classes would give."""
    suspect = np.zeros(len(found), bool)
    for _ in range(4):
        ours, theirs = table[~suspect], found[~suspect]
        lift = np.full(table.shape[1], theirs.sum() / max(float(ours.sum()), 1))
        usual = lift.copy()
        for _ in range(30):
            explained = lift * (theirs / np.maximum(ours @ lift, 1e-12) @ ours)
            lift = (explained + 3 * usual) / (ours.sum(axis=0) + 3)
        trained = table.sum(axis=1)
        rates = (table @ lift + usual[0]) / (trained + 1)
        chances = np.array(list(map(_chance_of_so_few, trained, found, rates, strict=True)))
        suspect = (chances < _SUSPECT) & (found > _LEAST_EXCESS * (table @ lift))
    # One group may have been cut in two, so the suspects near one class are judged together.
    parts = [suspect & (nearest_class == k) for k in np.unique(nearest_class[suspect])]
    joined = [_chance_of_so_few(trained[p].sum(), found[p].sum(), rates[p].mean()) for p in parts]
    if min(joined, default=1.0) > _SURE / len(found):
        return np.zeros(len(found))
    # Strangers also hide among the class they resemble, and would pass for a rise in its share.
    hosts = np.isin(np.arange(len(lift)), nearest_class[suspect])
    rest = ours.sum(axis=0) * ~hosts
    if rest.any():
        lift = np.where(hosts, np.minimum(lift, rest @ lift / rest.sum()), lift)
    # Where there are strangers, a count that is high by one standard error is the safer guess.
    shares = np.maximum(1 - (table @ lift) / np.maximum(found + np.sqrt(found), 1), 0.0)
    return np.where(hosts[nearest_class] & (found > 0), shares, 0.0)


def _chance_of_so_few(trained: float, found: int, rate: float) -> float:
    """The binomial tail, where `rate` query rows are expected for each training row."""
    count, rate = int(trained + found), max(rate, 1e-12)
    ways = [
        lgamma(count + 1) - lgamma(k + 1) - lgamma(count - k + 1) for k in range(int(trained) + 1)
    ]
    others = count - np.arange(len(ways))
    return float(np.exp(ways + others * np.log(rate) - count * np.log1p(rate)).sum())
