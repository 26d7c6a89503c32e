"""The one table of calls. Files, data frames and V2 take its columns, and JSON its records."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any

import numpy as np
from numpy.typing import NDArray

from pincom.acceptance.calls import REASONS, Calls, accept
from pincom.arrays import Bools, Floats, Ints
from pincom.datasets.joins import MAPPED_ID
from pincom.datasets.query import QueryBlock
from pincom.model.pairs.scorer import PairScorer, PairScores
from pincom.model.scorer import Scorer
from pincom.schemas.method import CallOptions
from pincom.schemas.options import PredictOptions

# Text is None where it is empty, and a number is NaN.
type Fields = dict[str, NDArray[Any]]

# The column that a field of each member, and of each runner-up, becomes in a flat table.
_MEMBER_COLUMNS = {"pin": "pin_{}", "predicted_class": "class_{}"}
_RUNNER_UP_COLUMNS = {"predicted_class": "runner_up_{}", "probability": "runner_up_{}_probability"}
_REASONS = np.array([*REASONS, None], dtype=object)


@dataclass(frozen=True)
class CallTable:
    """The calls on one block of a query."""

    scorer: Scorer | PairScorer
    block: QueryBlock
    calls: Calls
    options: PredictOptions

    @property
    def ids(self) -> Sequence[str]:
        return self.block.ids

    def fields(self) -> Fields:
        """What there is one of for each row."""
        calls, scores = self.calls, self.calls.scores
        return {
            "predicted_class": self._classes(scores.predicted),
            "accepted": calls.accepted,
            "precision_level": calls.precision_level,
            "confidence": self._numbers(scores.confidence),
            "max_pin": self._numbers(scores.max_pin),
            "pic": self._numbers(scores.pic),
            "reason": _REASONS[calls.reasons],
        }

    def member_fields(self) -> Fields:
        """Of shape (members, rows)."""
        scores = self.calls.scores
        return {
            "pin": self._numbers(scores.member_pins),
            "predicted_class": self._classes(scores.member_classes),
        }

    def runner_up_fields(self) -> Fields:
        """The next likeliest classes, of shape (ranks, rows), if any were asked for."""
        if not self.options.runners_up:
            return {}
        others = self.calls.scores.probabilities.copy()
        np.put_along_axis(others, self.calls.scores.predicted[None], -1.0, axis=0)
        ranked = np.argsort(-others, axis=0, kind="stable")[
            : min(self.options.runners_up, len(others) - 1)
        ]
        return {
            "predicted_class": self._classes(ranked),
            "probability": self._numbers(np.take_along_axis(others, ranked, axis=0)),
        }

    def call_columns(self) -> Fields:
        """The flat table, without ids."""
        return {column: values for column, _, values in self._flat()}

    def class_columns(self) -> list[str]:
        """Those of the flat table that hold classes."""
        return [column for column, field, _ in self._flat() if field == "predicted_class"]

    def columns(self) -> dict[str, NDArray[Any] | Sequence[str]]:
        """The flat table, as a file holds it."""
        mapped = {} if self.block.mapped_ids is None else {MAPPED_ID: self.block.mapped_ids}
        return {"id": self.ids, **self.call_columns(), **mapped}

    def records(self) -> list[dict[str, Any]]:
        """One nested record for each row, as `schemas.predictions.Prediction` describes it."""
        fields, count = self.fields(), len(self.ids)
        records = records_of({"id": np.asarray(self.ids, dtype=object), **fields})
        names = self.scorer.member_names
        members = records_of(self.member_fields())
        ranks = records_of(self.runner_up_fields()) if self.options.runners_up else []
        for row, record in enumerate(records):
            record["members"] = dict(zip(names, members[row::count], strict=True))
            if ranks:
                record["runners_up"] = ranks[row::count] if record["predicted_class"] else []
        return records

    def asked_for(self) -> CallTable | PairTable:
        """Without the rows that `accepted_only` leaves out."""
        if not self.options.accepted_only:
            return self
        kept = np.flatnonzero(self.calls.accepted)
        return replace(self, block=self.block.take(kept), calls=self.calls.take(kept))

    def _flat(self) -> Iterator[tuple[str, str, NDArray[Any]]]:
        """Each column's name, the field that it comes from, and its values."""
        for field, values in self.fields().items():
            yield field, field, values
        ranks = range(1, min(self.options.runners_up + 1, len(self.scorer.classes)))
        for names, fields, columns in (
            (self.scorer.member_names, self.member_fields(), _MEMBER_COLUMNS),
            (ranks, self.runner_up_fields(), _RUNNER_UP_COLUMNS),
        ):
            for place, name in enumerate(names):
                for field, values in fields.items():
                    yield columns[field].format(name), field, values[place]

    def _classes(self, numbers: Ints) -> NDArray[Any]:
        names = np.array([*self.scorer.classes, None], dtype=object)
        return names.take(self._blanked(numbers, -1))

    def _numbers(self, values: Floats) -> Floats:
        return self._blanked(values, np.nan)

    def _blanked(self, values: NDArray[Any], blank: float) -> NDArray[Any]:
        return values if self._unscored is None else np.where(self._unscored, blank, values)

    @cached_property
    def _unscored(self) -> Bools | None:
        unscored = self.calls.scores.unscored
        return unscored if unscored.any() else None


@dataclass(frozen=True)
class PairTable:
    """Calls on (row, class) pairs, one a line. `rows` are places in `block`."""

    scorer: PairScorer
    block: QueryBlock
    rows: Ints
    calls: Calls
    known: Bools

    @classmethod
    def of(
        cls,
        scorer: PairScorer,
        block: QueryBlock,
        scores: PairScores,
        pairs: tuple[Ints, Ints],
        options: CallOptions,
    ) -> PairTable:
        """`pairs` holds each one's row and its class."""
        calls = accept(scorer.of_pairs(scores, *pairs), options, scorer.expectations.by_max_pin)
        return cls(scorer, block, pairs[0], calls, scores.known[pairs[::-1]])

    def take(self, lines: Ints) -> PairTable:
        calls = self.calls.take(lines)
        return replace(self, rows=self.rows[lines], calls=calls, known=self.known[lines])

    def call_columns(self) -> Fields:
        """The flat table, without ids."""
        scores = self.calls.scores
        return {
            "class": np.array(self.scorer.classes, object)[scores.predicted],
            **_titles(self.scorer, scores.predicted),
            "accepted": self.calls.accepted,
            "precision_level": self.calls.precision_level,
            "confidence": np.where(scores.unscored, np.nan, scores.confidence),
            "max_pin": np.where(scores.unscored, np.nan, scores.max_pin),
            "known": self.known,
        }

    def columns(self) -> Fields:
        """The flat table, as a file holds it."""
        ids, genes = self.block.ids, self.block.mapped_ids
        mapped = {} if genes is None else {MAPPED_ID: np.array(genes, object)[self.rows]}
        return {"id": np.array(ids, object)[self.rows], **self.call_columns(), **mapped}

    def records(self) -> list[dict[str, Any]]:
        """One for each pair, as `schemas.pairs.PairCall` describes it."""
        return records_of(self.columns())


@dataclass(frozen=True)
class BestClassTable(CallTable):
    """A pair model's calls: each row's best class, and the `pairs` of all its classes."""

    pairs: PairTable

    def fields(self) -> Fields:
        scores = self.calls.scores
        assert isinstance(scores, PairScores)
        fields = super().fields()
        lists = ["|".join(names) or None for names in self._accepted_classes()]
        return {
            "predicted_class": fields.pop("predicted_class"),
            **_titles(self.pairs.scorer, self._blanked(scores.predicted, -1)),
            **fields,
            "known": scores.known[scores.predicted, np.arange(len(lists))] & ~scores.unscored,
            "accepted_classes": np.array(lists, object),
        }

    def records(self) -> list[dict[str, Any]]:
        lists = zip(super().records(), self._accepted_classes(), strict=True)
        return [record | {"accepted_classes": names} for record, names in lists]

    def asked_for(self) -> CallTable | PairTable:
        accepted = np.flatnonzero(self.pairs.calls.accepted)
        if self.options.every_class:
            return self.pairs.take(accepted) if self.options.accepted_only else self.pairs
        if not self.options.accepted_only:
            return self
        kept = np.flatnonzero(self.calls.accepted)
        pairs = self.pairs.take(accepted[self.calls.accepted[self.pairs.rows[accepted]]])
        block = self.block.take(kept)
        pairs = replace(pairs, block=block, rows=np.searchsorted(kept, pairs.rows))
        return replace(self, block=block, calls=self.calls.take(kept), pairs=pairs)

    def _accepted_classes(self) -> list[list[str]]:
        """For each row, the surest first."""
        scores, lists = self.pairs.calls.scores, [list[str]() for _ in self.ids]
        accepted = np.flatnonzero(self.pairs.calls.accepted)
        for line in accepted[np.argsort(-scores.confidence[accepted], kind="stable")]:
            lists[self.pairs.rows[line]].append(self.scorer.classes[scores.predicted[line]])
        return lists


def _titles(scorer: PairScorer, classes: Ints) -> Fields:
    if not any(scorer.titles):
        return {}
    return {"title": np.array([*(title or None for title in scorer.titles), None], object)[classes]}


def records_of(fields: Fields) -> list[dict[str, Any]]:
    cells = [values.ravel().tolist() for values in fields.values()]
    return [dict(zip(fields, row, strict=False)) for row in zip(*cells, strict=True)]
