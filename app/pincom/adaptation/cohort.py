"""An adaptation that a version keeps, so that later rows of its study may come one at a time."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any, Self

import numpy as np

from pincom.adaptation.difference import differs
from pincom.adaptation.reference import Reference
from pincom.adaptation.study import Adaptation, RowScores, with_levels
from pincom.arrays import Floats, dense
from pincom.model.value_profile import ValueProfile


@dataclass(frozen=True)
class Cohort:
    """`rows` are a sample of the cohort under their called classes, and `profile` their scale."""

    adaptation: Adaptation
    rows: Reference
    profile: ValueProfile

    @classmethod
    def of(cls, adaptation: Adaptation, sample: Floats, score: Callable[[Any], RowScores]) -> Self:
        prepared = adaptation.prepare(sample)
        called = np.where(
            prepared.group >= 0, -1 - prepared.group, score(prepared.values).predicted
        )
        rows = Reference.of(sample, np.unique(called, return_inverse=True)[1])
        return cls(adaptation, rows, ValueProfile.of(sample))

    def suffices(self, values: Any) -> bool:
        """Whether some of these raw rows have most of the features that the correction uses."""
        anchors = self.adaptation.anchors
        if self.adaptation.correction is None or anchors is None:
            return False
        return bool((np.isnan(dense(values[:, anchors.embedding.genes])).mean(axis=1) <= 0.5).any())

    def for_batch(self, sample: Floats, score: Callable[[Any], RowScores]) -> Adaptation | None:
        """With levels for this batch's mix. None if it is another study, or holds new groups."""
        if self.adaptation.correction is None:
            return None  # Only its classes set the cohort apart, and a batch shows its own.
        difference = differs(self.rows, sample, not self.suffices(sample))
        if difference.shifted or difference.strangers is not None:
            return None
        return with_levels(self.adaptation, sample, score)
