"""Learn an adaptation from a sample of a study, and apply it to any rows, one by one."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import partial
from typing import Any, Protocol

import numpy as np

from pincom.adaptation.confidence import Calibration, Levels, calibration, pool
from pincom.adaptation.correction import Alignment, Opinions, Restoration
from pincom.adaptation.difference import LEAST_SHARED_GENES, Difference
from pincom.adaptation.discriminant import class_mix, reweighted
from pincom.adaptation.gaps import Gaps
from pincom.adaptation.neighbours import Embedding, nearest, neighbourhood_size
from pincom.adaptation.reference import Reference
from pincom.adaptation.scale import Kind, blocks, informative, spaced
from pincom.adaptation.shift import resemblance
from pincom.adaptation.strangers import Group, Outliers, groups
from pincom.arrays import Bools, Floats, Ints
from pincom.errors import InputError

_JUDGED_ROWS = 1000
# In standard errors. Shifted studies need less, as their calibration counts in the bad matches.
_SHIFTED_MARGIN, _UNSHIFTED_MARGIN = 0.3, 1.28
# Classes count as told apart when held-out accuracy is this much of the way from chance to 1.
_LEAST_SKILL = 0.2
# An offset makes any batch fit one class, even noise. Real studies reach 0.35 without one.
_LEAST_RESEMBLANCE = 0.2


class RowScores(Protocol):
    """What adaptation reads of the model's scores. Rows are the last axis."""

    @property
    def predicted(self) -> Ints: ...
    @property
    def probabilities(self) -> Floats: ...
    @property
    def levels(self) -> Floats: ...


@dataclass(frozen=True)
class Description:
    """What was found and done. `shift` is in standard deviations a gene, on the common scale.

    `recalls` is each class's held-out recall on the genes used, and empty without a shift. With
    `too_little_shared` those genes do not tell the classes apart, and with `unrecognised` hardly
    any row resembles a trained class. Either way every level is 0.
    """

    scale: Kind
    training_scale: Kind
    shared_genes: int
    used_genes: int
    shift: float
    groups: tuple[Group, ...]
    recalls: Floats
    too_little_shared: bool
    unrecognised: bool


@dataclass(frozen=True)
class Anchors:
    """The sample's rows as points. Any row is taken to be like the nearest of them."""

    embedding: Embedding
    points: Floats
    cluster: Ints
    stranger: Floats  # by cluster, as is `group`
    group: Ints


@dataclass(frozen=True)
class Correction:
    opinions: Opinions
    gaps: Gaps
    calibration: Calibration
    restoration: Restoration
    outliers: Outliers


@dataclass(frozen=True)
class Prepared:
    """Rows for the members to score. `probabilities` is None where the members' own will do.

    `unlike` marks the rows that resemble no cluster of their own study.
    """

    values: Any
    probabilities: Floats | None
    stranger: Floats
    group: Ints
    unlike: Bools


@dataclass(frozen=True)
class AdaptedCalls:
    """Rows are the last axis. `probabilities` lack the chance that a row is of no trained class.

    `group` is a place in `Description.groups`, or -1 for a row that is not set aside.
    """

    confidence: Floats
    levels: Floats  # (2, rows): overall, and within the predicted class
    probabilities: Floats
    group: Ints


@dataclass(frozen=True)
class Adaptation:
    """Plain arrays. A row's result never depends on the rows beside it.

    With a `correction`, the model's distance and background guards do not apply. Without one they
    do, and `lift` holds how many times as common each class is as it was in training.
    """

    description: Description
    anchors: Anchors | None
    correction: Correction | None
    lift: Floats
    levels: Levels

    def prepare(self, values: Any) -> Prepared:
        """From raw rows in the model's feature order, dense or CSR.

        A correction gives dense rows, so pass a block at a time. It blanks a row that lacks most
        of the genes used, so that the model withholds it.
        """
        count = values.shape[0]
        unlike = np.zeros(count, bool)
        if self.anchors is None or not count:
            return Prepared(values, None, np.zeros(count), np.full(count, -1), unlike)
        anchors, embedding = self.anchors, self.anchors.embedding
        logs = np.vstack([embedding.scale.logs(part, embedding.genes) for part in blocks(values)])
        rows, size = embedding.weighted(logs), neighbourhood_size(len(anchors.points))
        near = nearest(embedding.points(rows), anchors.points, size)
        around, usable = anchors.cluster[near], informative(logs)
        stranger, known = anchors.stranger[around].mean(axis=1), anchors.group[around]
        votes = (known[:, :, None] == known[:, None]).sum(axis=2) * (known >= 0)
        group = np.where(usable & (stranger > 0.5), known[np.arange(count), votes.argmax(1)], -1)
        if self.correction is None:
            return Prepared(values, None, stranger, group, unlike)
        opinions, unlike = self.correction.opinions, self.correction.outliers(logs)
        rows = opinions.match.corrected(rows)
        signs = opinions.signs[around].mean(axis=1)
        gaps = partial(self.correction.gaps, opinions.trained(rows))
        chances = self.correction.calibration.probabilities(opinions(rows, near), signs, gaps)
        restored = self.correction.restoration(rows, chances.argmax(axis=1))
        restored[~usable] = np.nan
        return Prepared(restored, chances, np.where(usable, stranger, 1.0), group, unlike)

    def judge(self, rows: Prepared, scores: RowScores) -> AdaptedCalls:
        """Confidence and levels for the classes that the model gave `rows.values`."""
        chances = _chances(rows, scores.probabilities, self.lift)
        confidence = chances[np.arange(len(chances)), scores.predicted]
        levels = self.levels(confidence, scores.predicted, rows.stranger)
        if self.correction is None:
            # The model's levels rest on counted errors, and a batch can only add doubt to them.
            levels = np.minimum(levels, scores.levels)
        hopeless = self.description.too_little_shared or self.description.unrecognised
        levels[:, (rows.group >= 0) | hopeless] = 0.0
        return AdaptedCalls(confidence, levels, chances.T, rows.group)


def adapt(
    reference: Reference, sample: Any, difference: Difference, score: Callable[[Any], RowScores]
) -> Adaptation:
    """Learn from the raw rows that `differs` was given. `score` is the model's scorer."""
    if difference.shifted:
        return with_levels(_with_shift(reference, sample, difference), sample, score)
    return with_levels(_without_shift(reference, difference), sample, score, reference.mix)


def with_levels(
    adaptation: Adaptation,
    sample: Any,
    score: Callable[[Any], RowScores],
    trained_mix: Floats | None = None,
) -> Adaptation:
    """Set the levels by a sample's own calls. Rows that were not corrected need `trained_mix`."""
    rows = adaptation.prepare(sample[spaced(sample.shape[0], _JUDGED_ROWS)])
    scores, lift, margin = score(rows.values), adaptation.lift, _SHIFTED_MARGIN
    kept: Bools = (rows.group < 0) & ~rows.unlike
    if trained_mix is not None:
        kept &= scores.levels[0] > 0
        weights, margin = (1 - rows.stranger)[kept], _UNSHIFTED_MARGIN
        lift = class_mix(scores.probabilities.T[kept], weights, trained_mix) / trained_mix
    predicted = scores.predicted[kept]
    confidence = _chances(rows, scores.probabilities, lift)[kept, predicted]
    return replace(
        adaptation, lift=lift, levels=Levels.of(confidence, predicted, len(lift), margin)
    )


def _chances(rows: Prepared, trained: Floats, lift: Floats) -> Floats:
    own = rows.probabilities
    own = reweighted(np.ascontiguousarray(trained.T), lift) if own is None else own
    return own * (1 - rows.stranger)[:, None]


def _with_shift(reference: Reference, sample: Any, difference: Difference) -> Adaptation:
    if len(difference.genes) < LEAST_SHARED_GENES:
        raise InputError(
            f"The query shares {difference.shared_genes} of the model's {len(reference.variance)} "
            "features, too few to tell its classes apart. Check that both name their genes alike.",
            "too_little_shared",
        )
    aligned = Alignment.of(reference, sample, difference)
    classes, batch, match = aligned.classes, aligned.batch, aligned.match
    opinions, weights = Opinions.of(aligned), calibration(aligned.cells)
    stranger, own = weights.stranger_chances(opinions.signs, batch.sizes), match.shares.argmax(1)
    excess = match.corrected(batch.centres) - classes.means[own]
    group, found = groups(stranger > 0.5, batch.sizes, excess, own, difference.genes)
    recalls = classes.confusion.diagonal().copy()
    moved = np.average(batch.centres - match.shares @ classes.means, 0, batch.sizes * match.trust)
    spread = np.mean((classes.rows - classes.means[classes.labels]) ** 2)
    alike = resemblance(classes, batch.centres).max(axis=1)
    description = replace(
        _description(reference, difference, found),
        shift=float(np.sqrt(np.mean(moved**2) / max(spread, 1e-12))),
        recalls=recalls,
        too_little_shared=bool(recalls.sum() - 1 < _LEAST_SKILL * (len(recalls) - 1)),
        unrecognised=bool(np.quantile(alike[batch.cluster], 0.9) < _LEAST_RESEMBLANCE),
    )
    anchors = Anchors(aligned.embedding, batch.points, batch.cluster, stranger, group)
    outliers = Outliers.of(batch.rows / aligned.embedding.weights, batch.cluster)
    rows = match.corrected(batch.rows)
    likeliest = pool(opinions(rows, batch.neighbours), weights.pool).argmax(axis=1)
    gaps = Gaps.of(opinions.trained(rows), likeliest, opinions.separations)
    correction = Correction(opinions, gaps, weights, Restoration.of(reference, aligned), outliers)
    return Adaptation(description, anchors, correction, np.ones(len(recalls)), Levels(np.empty(0)))


def _without_shift(reference: Reference, difference: Difference) -> Adaptation:
    anchors: Anchors | None = None
    found: tuple[Group, ...] = ()
    if (seen := difference.strangers) is not None:
        sizes = np.bincount(seen.cluster, minlength=len(seen.shares))
        group, found = groups(
            seen.shares > 0.5, sizes, seen.excess, seen.nearest_class, difference.genes
        )
        anchors = Anchors(seen.embedding, seen.points, seen.cluster, seen.shares, group)
    description = _description(reference, difference, found)
    return Adaptation(description, anchors, None, np.ones(len(reference.mix)), Levels(np.empty(0)))


def _description(
    reference: Reference, difference: Difference, found: tuple[Group, ...]
) -> Description:
    kinds = difference.scale.kind, reference.scale.kind
    genes = difference.shared_genes, len(difference.genes)
    return Description(*kinds, *genes, 0.0, found, np.empty(0), False, False)
