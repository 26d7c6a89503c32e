"""A loaded model that answers for rows held in memory."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np

from pincom.arrays import LARGEST_VALUE, Floats
from pincom.datasets.matrix import Axis, Matrix, check_distinct_ids, check_finite
from pincom.errors import InputError
from pincom.prediction.features import FeatureFinder
from pincom.prediction.ledger import Ledger, count_reasons
from pincom.prediction.samples import Samples
from pincom.schemas.options import FeatureRecipe, PredictOptions
from pincom.schemas.summary import BatchSummary
from pincom.scoring.align import enough_features, list_some, repeated, too_few_features
from pincom.scoring.calls import Calls
from pincom.scoring.scorer import Scorer
from pincom.scoring.scores import Scores

_MOST_NOTES = 10
# Up to here, laying the calls out as columns costs more than going through their records.
_FEW_ROWS = 16


@dataclass(frozen=True)
class Answer:
    """The calls on all rows of a request, and what the caller should know about them."""

    ids: Sequence[str]
    calls: Calls
    summary: BatchSummary
    warnings: list[str]
    accepted_only: bool

    @cached_property
    def predictions(self) -> list[dict[str, Any]]:
        """One JSON-ready record for each row that was asked for."""
        return [
            {"id": row_id, **record}
            for row_id, record in zip(self.ids, self._records, strict=True)
            if record["accepted"] or not self.accepted_only
        ]

    @cached_property
    def reasons(self) -> Counter[str]:
        """How many rows were withheld for each reason."""
        if len(self.ids) > _FEW_ROWS:
            return count_reasons(self.calls)
        return Counter(record["reason"] for record in self._records if not record["accepted"])

    @cached_property
    def _records(self) -> list[dict[str, Any]]:
        return self.calls.records()


@dataclass(frozen=True)
class Question:
    """Rows that passed every check, in the model's feature order, and await their scores."""

    ids: Sequence[str]
    values: Floats
    ledger: Ledger
    accepted_only: bool

    def answer(self, scores: Scores | None = None) -> Answer:
        """Score the rows here, unless they were scored together with others."""
        ledger = self.ledger
        calls = ledger.decide(self.ids, scores or ledger.predictor.scorer.score(self.values))
        return Answer(self.ids, calls, ledger.summary(), ledger.warnings(), self.accepted_only)


class Predictor:
    """Build one for each loaded version, as it remembers how names matched. Thread-safe."""

    def __init__(self, scorer: Scorer, recipe: FeatureRecipe | None = None) -> None:
        self.scorer = scorer
        self.recipe = recipe or FeatureRecipe()
        self.features = FeatureFinder(scorer, self.recipe)

    def ask_samples(self, samples: Samples, options: PredictOptions) -> Question:
        """Check samples whose values are named, or listed in the model's order."""
        features, groups = self.scorer.features, samples.groups
        if len(groups) == 1 and groups[0].layout in (len(features), features):
            return self._ask(groups[0].values, options, samples.ids, [])
        values, notes = self._arranged(samples)
        return self._ask(values, options, samples.ids, notes)

    def ask_array(self, values: Floats, options: PredictOptions) -> Question:
        """Check an array of shape (n_rows, n_features) in the model's feature order."""
        return self._ask(values, options, list(map(str, range(1, len(values) + 1))), [])

    def _arranged(self, samples: Samples) -> tuple[Floats, list[str]]:
        """The samples as the model's features, and what was noticed about their names."""
        features = self.scorer.features
        values = np.empty((len(samples.ids), len(features)))
        covered = np.zeros(len(features), dtype=bool)
        notes: dict[str, None] = {}
        names: tuple[str, ...] = ()
        for group in samples.groups:
            if isinstance(group.layout, int):
                if group.layout != len(features):
                    raise self._wrong_width(samples.ids[group.rows[0]], group.layout)
                values[group.rows], covered[:] = group.values, True
                continue
            names, alignment = names or group.layout, self.features.for_names(group.layout)
            values[group.rows] = alignment.arrange(group.values[:, alignment.takes])
            covered[alignment.places] = True
            if len(notes) < _MOST_NOTES:
                notes.update(dict.fromkeys(alignment.notes))
        if not enough_features(covered, self.scorer.blocks):
            raise too_few_features(covered, names, features)
        return values, list(notes)

    def _ask(
        self, values: Floats, options: PredictOptions, ids: Sequence[str], notes: list[str]
    ) -> Question:
        check_distinct_ids(repeated(ids))
        if (np.abs(values) > LARGEST_VALUE).any():
            check_finite(Matrix(values, Axis(list(ids)), Axis(list(self.scorer.features))))
        ledger = Ledger(self, options)
        ledger.notes += notes
        return Question(ids, ledger.admit(values), ledger, options.accepted_only)

    def _wrong_width(self, sample: str, width: int) -> InputError:
        features = self.scorer.features
        return InputError(
            f"Sample {list_some([sample])} has {width:,} values, but the model has "
            f"{len(features):,} features ({list_some(features, 3)}). Send one value for each, in "
            "that order and with null for a missing one, or send them by name.",
            "wrong_width",
        )
