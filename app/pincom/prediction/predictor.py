"""A loaded model that answers for rows held in memory."""

from collections import Counter
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any, Protocol

import numpy as np

from pincom.arrays import LARGEST_VALUE, Floats
from pincom.datasets.matrix import Axis, Matrix, check_distinct_ids, check_finite
from pincom.errors import InputError
from pincom.prediction.features import FeatureFinder
from pincom.prediction.ledger import Ledger, count_reasons
from pincom.schemas.options import FeatureRecipe, PredictOptions
from pincom.schemas.summary import BatchSummary
from pincom.scoring.align import enough_features, list_some, repeated, too_few_features
from pincom.scoring.calls import Calls
from pincom.scoring.scorer import Scorer, Scores

_MOST_NOTES = 10
# Up to here, laying the calls out as columns costs more than going through their records.
_FEW_ROWS = 16


class Sample(Protocol):
    """One row of a request. A list of values is in the model's feature order."""

    @property
    def id(self) -> str | None: ...

    @property
    def values(self) -> Mapping[str, float | None] | Sequence[float | None]: ...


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

    def ask_samples(self, samples: Sequence[Sample], options: PredictOptions) -> Question:
        """Check samples whose values are named, or listed in the model's order."""
        features = self.scorer.features
        ids = [str(at) if one.id is None else one.id for at, one in enumerate(samples, 1)]
        values = np.empty((len(samples), len(features)))
        named: dict[tuple[str, ...], list[int]] = {}
        complete = False
        for at, sample in enumerate(samples):
            given = sample.values
            if isinstance(given, Mapping):
                if (names := tuple(given)) != features:
                    named.setdefault(names, []).append(at)
                    continue
                given = list(given.values())
            if len(given) != len(features):
                raise self._wrong_width(f"Sample {list_some([ids[at]])}", len(given))
            values[at] = given
            complete = True
        notes = self._place_named(samples, named, values, complete) if named else []
        return self._ask(values, options, ids, notes)

    def ask_array(
        self, values: Floats, options: PredictOptions, ids: Sequence[str] | None = None
    ) -> Question:
        """Check an array of shape (n_rows, n_features) in the model's feature order."""
        if values.ndim != 2 or values.shape[1] != len(self.scorer.features):
            raise self._wrong_width("Each row", values.shape[-1] if values.ndim else 0)
        if ids is None:
            ids = list(map(str, range(1, len(values) + 1)))
        return self._ask(values, options, ids, [])

    def _place_named(
        self,
        samples: Sequence[Any],
        named: Mapping[tuple[str, ...], list[int]],
        values: Floats,
        complete: bool,
    ) -> list[str]:
        """Fill in the rows that share each list of names, and return what was noticed."""
        covered = np.full(values.shape[1], complete)
        notes: dict[str, None] = {}
        for names, rows in named.items():
            alignment = self.features.for_names(names)
            given = np.array([list(samples[at].values.values()) for at in rows], dtype=np.float64)
            values[rows] = alignment.arrange(given[:, alignment.takes])
            covered[alignment.places] = True
            if len(notes) < _MOST_NOTES:
                notes.update(dict.fromkeys(alignment.notes))
        if not enough_features(covered, self.scorer.blocks):
            raise too_few_features(covered, next(iter(named)), self.scorer.features)
        return list(notes)

    def _ask(
        self, values: Floats, options: PredictOptions, ids: Sequence[str], notes: list[str]
    ) -> Question:
        if not len(values):
            raise InputError("There are no samples. Send at least one.", "empty_table")
        check_distinct_ids(repeated(ids))
        if (np.abs(values) > LARGEST_VALUE).any():
            check_finite(Matrix(values, Axis(list(ids)), Axis(list(self.scorer.features))))
        ledger = Ledger(self, options)
        ledger.notes += notes
        return Question(ids, ledger.admit(values), ledger, options.accepted_only)

    def _wrong_width(self, subject: str, width: int) -> InputError:
        features = self.scorer.features
        return InputError(
            f"{subject} has {width:,} values, but the model has {len(features):,} features "
            f"({list_some(features, 3)}). Send one value for each, in that order and with null "
            "for a missing one, or send them by name.",
            "wrong_width",
        )
