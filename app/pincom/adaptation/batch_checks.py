"""What is checked of a batch as its blocks pass: its scale, and what it lacks."""

from collections.abc import Sequence
from statistics import median
from typing import Any

import numpy as np

from pincom.arrays import Floats, Ints
from pincom.errors import InputError
from pincom.model.align import list_some
from pincom.model.scorer import Scorer
from pincom.model.scores import Scores
from pincom.model.units import OtherUnit, divided_by_length, holds_logarithms, other_base
from pincom.model.value_profile import (
    LARGEST_LOGARITHM,
    QUANTILE_LEVELS,
    RowFacts,
    ValueProfile,
    judged_rows,
)

SMALLEST_COHORT = 20
_NAMED = 10
_USUAL_CAUSE = "Raw counts, logarithms and centred values cannot stand in for each other."
_SEVERAL = 5
# Of a row against the training rows. The nearest two bases differ by a factor of 1.44.
_USUAL_SIZE = (0.8, 1.2)


class ScaleCheck:
    """Refuses a batch, seen block by block, when most of its rows are on another scale.

    `any_depth` is for a model that divides counts by their sum, and `any_base` for one that
    divides each row by its spread or length.
    """

    def __init__(
        self, profile: ValueProfile, any_depth: bool = False, any_base: bool = False
    ) -> None:
        self._profile = profile
        self._any_depth = any_depth
        self._may_change_base = not any_base and holds_logarithms(profile)
        self._balance = 0.0
        self._doubt: OtherUnit | None = None

    def add(self, values: Any) -> None:
        """Take in the next block, and raise `InputError` if the rows so far are mostly off."""
        profile, judged = self._profile, judged_rows(values)
        if not (facts := profile.row_facts(judged)):
            return
        share = sum(profile.is_other(row, self._any_depth) for row in facts) / len(facts)
        unit = self._other_unit(judged, facts, share > 0.5)
        self._doubt = self._doubt or unit
        self._balance += values.shape[0] * (1 if unit and unit.sure else 2 * share - 1)
        if self._balance > 0:
            causes = [] if unit and unit.sure else [_USUAL_CAUSE]
            causes += [str(unit)] if unit else []
            raise InputError(
                "The values are on another scale than the training data: here they range from "
                f"{np.nanmin(judged):.4g} to {np.nanmax(judged):.4g}, in training from "
                f"{profile.lowest:.4g} to {profile.highest:.4g}"
                f"{' (whole numbers)' if profile.counts else ''}. "
                f"{' '.join(causes)} Prepare the values as the "
                "training table was (an h5ad may hold them in another --layer), send 50 "
                "rows or more as one study, store such a study with `pincom adapt`, or pass "
                "--allow-other-scale (`allow_other_scale`) to score them as they are.",
                "other_scale",
            )

    def warnings(self) -> list[str]:
        """What was not plain enough for a refusal."""
        return [str(self._doubt)] if self._doubt else []

    def _other_unit(self, judged: Floats, facts: list[RowFacts], refused: bool) -> OtherUnit | None:
        """The rows' facts decide whether to look, so that a usual request costs nothing more."""
        profile = self._profile
        if self._may_change_base:
            size = median(row.magnitude for row in facts)
            # A single cell may be as faint or as bright as another base would make it.
            beyond = not profile.least_magnitude <= size <= profile.most_magnitude
            if _USUAL_SIZE[0] < size < _USUAL_SIZE[1] or not (beyond or len(facts) >= _SEVERAL):
                return None
            return other_base(profile, judged, size if beyond else None)
        if not (profile.counts or self._any_depth) or any(row.counts for row in facts):
            return None
        logarithms = refused and max(row.peak for row in facts) < LARGEST_LOGARITHM
        return None if logarithms else divided_by_length(profile, judged)


def unit_notes(profile: ValueProfile, sample: Floats) -> list[str]:
    """For a study, which is corrected and not refused: the unit that it seems to have."""
    rows = judged_rows(sample)
    unlogged = np.fmax.reduce(rows, axis=None) >= LARGEST_LOGARITHM
    unit = divided_by_length(profile, rows) if unlogged else other_base(profile, rows)
    return [unit.finding] if unit else []


class MissingValues:
    """Counts what a batch lacks of a model's features, in constant memory."""

    def __init__(self, scorer: Scorer) -> None:
        self._features = scorer.features
        self._rows = self._empty = 0
        self._by_feature: Ints | None = None
        self._unscored = 0
        self._first_unscored: list[str] = []

    def add(self, values: Any) -> None:
        """Take in the next block, which is an array or a CSR matrix."""
        height, width = values.shape
        self._rows += height
        is_dense = isinstance(values, np.ndarray)
        gaps = np.isnan(values if is_dense else values.data)
        if gaps.any():
            by_row = (
                gaps.sum(axis=1)
                if is_dense
                else np.diff(np.flatnonzero(gaps).searchsorted(values.indptr))
            )
            # A row without any value is at fault itself, and says nothing of the features.
            self._empty += (empty := int(np.count_nonzero(by_row == width)))
            counts = (
                gaps.sum(axis=0) if is_dense else np.bincount(values.indices[gaps], None, width)
            ) - empty
            self._by_feature = counts if self._by_feature is None else self._by_feature + counts

    def add_unscored(self, ids: Sequence[str], scores: Scores) -> None:
        """Note the rows of a block that had too few values to be scored."""
        if not len(unscored := scores.unscored.nonzero()[0]):
            return
        self._unscored += len(unscored)
        self._first_unscored += [ids[at] for at in unscored[: _NAMED - len(self._first_unscored)]]

    def warnings(self) -> list[str]:
        found = [] if self._by_feature is None else self._feature_warnings(self._by_feature)
        if self._unscored:
            more = " and others" if self._unscored > _NAMED else ""
            cause = (
                "all their values for the model's features are missing"
                if self._empty == self._unscored
                else "their values are all alike or too many are missing"
            )
            found.append(
                f"{self._unscored:,} row(s) get no call, as {cause}: "
                f"{list_some(self._first_unscored, _NAMED)}{more}."
            )
        return found

    def _feature_warnings(self, missing: Ints) -> list[str]:
        features, everywhere = self._features, (missing > 0) & (missing == self._rows - self._empty)
        remedy = "The precision of each row allows for what it lacks."
        found = []
        if absent := [features[at] for at in np.flatnonzero(everywhere)]:
            found.append(
                f"{len(absent):,} of the model's {len(features):,} features are missing or "
                f"empty: {list_some(absent, _NAMED)}. {remedy}"
            )
        if len(gappy := np.flatnonzero((missing > 0) & ~everywhere)):
            found.append(
                f"{missing[gappy].sum():,} value(s) are missing, in {len(gappy):,} "
                f"feature(s): {list_some(features[at] for at in gappy)}. {remedy}"
            )
        return found


def align_cohort(profile: ValueProfile, values: Floats) -> Floats:
    """Give each feature of a batch the distribution it had in training, keeping its ranks.

    Tied values stay tied, and missing values stay missing. Each row's result depends on the
    other rows, and is sound only where the batch has about the training class mix.
    """
    if len(values) < SMALLEST_COHORT:
        raise InputError(
            f"Aligning a cohort needs at least {SMALLEST_COHORT} rows, and this batch has "
            f"{len(values)}: so few would be aligned by their classes, not their platform. "
            "Send the whole cohort, or leave out --align-cohort.",
            "cohort_too_small",
        )
    aligned = np.full(values.shape, np.nan)
    for feature, column in enumerate(values.T):
        present = ~np.isnan(column)
        known = column[present]
        ordered = np.sort(known)
        twice_rank = ordered.searchsorted(known, "left") + ordered.searchsorted(known, "right")
        aligned[present, feature] = np.interp(
            twice_rank / (2 * max(len(known), 1)), QUANTILE_LEVELS, profile.quantiles[:, feature]
        )
    return aligned
