"""What is checked of a batch as its blocks pass: its scale, and what it lacks."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from pincom.arrays import Floats, Ints
from pincom.errors import InputError
from pincom.model.align import list_some
from pincom.model.scorer import Scorer
from pincom.model.scores import Scores
from pincom.model.value_profile import QUANTILE_LEVELS, ValueProfile, judged_rows

SMALLEST_COHORT = 20
_NAMED = 10


class ScaleCheck:
    """Refuses a batch, seen block by block, when most of its rows are on another scale."""

    def __init__(self, profile: ValueProfile, any_depth: bool = False) -> None:
        self._profile = profile
        self._any_depth = any_depth
        self._balance = 0.0

    def add(self, values: Any) -> None:
        """Take in the next block, and raise `InputError` if the rows so far are mostly off."""
        other = self._profile.other_scale(values, self._any_depth)
        if not other:
            return
        self._balance += values.shape[0] * (2 * sum(other) / len(other) - 1)
        if self._balance > 0:
            judged = judged_rows(values)
            raise InputError(
                "The values are on another scale than the training data: here they range from "
                f"{np.nanmin(judged):.4g} to {np.nanmax(judged):.4g}, in training from "
                f"{self._profile.lowest:.4g} to {self._profile.highest:.4g}"
                f"{' (whole numbers)' if self._profile.counts else ''}. Raw counts, logarithms "
                "and centred values cannot stand in for each other. Prepare the values as the "
                "training table was (an h5ad may hold them in another --layer), send 50 "
                "rows or more as one study, store such a study with `pincom adapt`, or pass "
                "--allow-other-scale (`allow_other_scale`) to score them as they are.",
                "other_scale",
            )


class MissingValues:
    """Counts what a batch lacks of a model's features, in constant memory."""

    def __init__(self, scorer: Scorer) -> None:
        self._features = scorer.features
        self._rows = 0
        self._by_feature: Ints | None = None
        self._unscored = 0
        self._first_unscored: list[str] = []

    def add(self, values: Any) -> None:
        """Take in the next block, which is an array or a CSR matrix."""
        self._rows += values.shape[0]
        is_dense = isinstance(values, np.ndarray)
        gaps = np.isnan(values if is_dense else values.data)
        if gaps.any():
            width = values.shape[1]
            counts = (
                gaps.sum(axis=0) if is_dense else np.bincount(values.indices[gaps], None, width)
            )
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
            found.append(
                f"{self._unscored:,} row(s) get no call, as their values are all alike or too "
                f"many are missing: {list_some(self._first_unscored, _NAMED)}{more}."
            )
        return found

    def _feature_warnings(self, missing: Ints) -> list[str]:
        features, everywhere = self._features, missing == self._rows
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
