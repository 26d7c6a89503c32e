"""The checks, totals and warnings of one batch, kept in constant memory as its blocks pass."""

from collections import Counter
from collections.abc import Sequence
from typing import TYPE_CHECKING

import numpy as np

from pincom.arrays import Ints
from pincom.datasets.matrix import Values, stored_values
from pincom.schemas.options import PredictOptions
from pincom.schemas.summary import BatchSummary
from pincom.scoring.align import list_some
from pincom.scoring.calls import Calls, decide
from pincom.scoring.scores import Scores
from pincom.scoring.tally import Tally
from pincom.scoring.value_profile import ScaleCheck

if TYPE_CHECKING:
    from pincom.prediction.predictor import Predictor

_NAMED = 10


class Ledger:
    """Give each block to `admit`, score what that returns, and give the scores to `decide`."""

    def __init__(self, predictor: Predictor, options: PredictOptions) -> None:
        self.predictor = predictor
        self.notes: list[str] = []
        self._scorer = scorer = predictor.scorer
        self._options = options
        self._tally = Tally(scorer, options)
        # Ranks are the same on every scale.
        checked = not options.allow_other_scale and scorer.normalisation != "rank"
        self._scale = ScaleCheck(scorer.profile, scorer.normalisation == "cpm") if checked else None
        self._rows = 0
        self._missing: Ints | None = None
        self._unscored = 0
        self._first_unscored: list[str] = []

    def admit(self, values: Values) -> Values:
        """Check a block of the model's features. With `align_cohort` it must be the whole batch."""
        self._rows += values.shape[0]
        gaps = np.isnan(stored_values(values))
        if gaps.any():
            counts = (
                gaps.sum(axis=0)
                if isinstance(values, np.ndarray)
                else np.bincount(values.indices[gaps], minlength=values.shape[1])
            )
            self._missing = counts if self._missing is None else self._missing + counts
        if self._options.align_cohort:
            self.notes.append(
                "The batch was aligned to the training data. Each result depends on the other "
                "rows of the batch, and the precision is not promised: it can hold only if the "
                "batch has about the class mix of the training data."
            )
            return self._scorer.profile.align_cohort(values)
        if self._scale is not None:
            self._scale.add(values)
        return values

    def decide(self, ids: Sequence[str], scores: Scores) -> Calls:
        """Make the calls on a scored block, and count them."""
        calls = decide(self._scorer, scores, self._options)
        self._tally.add(calls)
        if calls.unscored.any():
            unscored = np.flatnonzero(calls.unscored)
            self._unscored += len(unscored)
            self._first_unscored += [
                ids[at] for at in unscored[: _NAMED - len(self._first_unscored)]
            ]
        return calls

    def summary(self) -> BatchSummary:
        """The estimates for all rows so far."""
        return self._tally.summary()

    def warnings(self) -> list[str]:
        """What was repaired, what was missing, and what limits the promise."""
        warnings = self.notes + self._missing_warnings()
        if self._unscored:
            more = " and others" if self._unscored > _NAMED else ""
            warnings.append(
                f"{self._unscored:,} row(s) get no call, as their values are all alike or too "
                f"many are missing: {list_some(self._first_unscored, _NAMED)}{more}."
            )
        return warnings + self._tally.warnings()

    def _missing_warnings(self) -> list[str]:
        if self._missing is None:
            return []
        features = self._scorer.features
        everywhere = self._missing == self._rows
        absent = [features[at] for at in np.flatnonzero(everywhere)]
        gappy = np.flatnonzero((self._missing > 0) & ~everywhere)
        remedy = "The precision of each row allows for what it lacks."
        warnings = []
        if absent:
            warnings.append(
                f"{len(absent):,} of the model's {len(features):,} features are missing or "
                f"empty: {list_some(absent, _NAMED)}. {remedy}"
            )
        if len(gappy):
            warnings.append(
                f"{self._missing[gappy].sum():,} value(s) are missing, in {len(gappy):,} "
                f"feature(s): {list_some(features[at] for at in gappy)}. {remedy}"
            )
        return warnings


def count_reasons(calls: Calls) -> Counter[str]:
    """How many rows were withheld for each reason."""
    if calls.accepted.all():
        return Counter()
    return Counter(calls.columns()["reason"][~calls.accepted].tolist())
