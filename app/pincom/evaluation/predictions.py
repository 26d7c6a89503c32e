"""Held-out predictions of PINCom, its members and its comparators, whatever the protocol."""

from dataclasses import dataclass, fields, replace
from typing import Any, Self

import numpy as np
from joblib import cpu_count
from numpy.typing import NDArray

from pincom.arrays import Floats, Ints
from pincom.evaluation.comparators import COMPARATORS, Ranked, run_comparators
from pincom.fit.held_out import HeldOut
from pincom.fit.learners.task import assign_folds, seeded
from pincom.model.scorer import Scorer
from pincom.model.scores import Scores
from pincom.parallel import in_threads
from pincom.schemas.card import ModelCard

type Arrays = dict[str, NDArray[Any]]

PINCOM = "PINCom"
NO_CLASS = -1
_PARTS = 5
# Five forests are most of a report's work, and more trees move their figures by chance alone.
_TREES_A_PART = 150


@dataclass(frozen=True)
class Predictions(HeldOut):
    """A `truth` of `len(classes)` is a label that the model lacks, so no call on it is right."""

    classes: tuple[str, ...]
    members: tuple[str, ...]
    comparator_classes: Ints  # (comparators, predictions)
    comparator_scores: Floats
    basis: str  # what the predictions were held out from, as a noun phrase

    @classmethod
    def of(cls, arrays: Arrays, **others: Any) -> Self:
        """From what `beside_comparators` gives, and the other fields."""
        rest: dict[str, Any] = {**arrays, **others}
        scores = Scores(*(rest.pop(field.name) for field in fields(Scores)))
        return cls(scores=scores, **rest)

    @property
    def rounds(self) -> Ints:
        """For each prediction, how many earlier ones there are of the same row."""
        order = np.argsort(self.rows, kind="stable")
        rounds = np.empty(len(order), np.int64)
        rounds[order] = np.arange(len(order)) - np.searchsorted(self.rows[order], self.rows[order])
        return rounds

    def comparators(self) -> dict[str, Ranked]:
        ranked = map(Ranked, self.comparator_classes, self.comparator_scores, strict=True)
        return dict(zip(COMPARATORS, ranked, strict=True))

    def parts(self) -> Ints:
        """A split with related rows together, for fitting a curve without the rows it scores."""
        return _parts(self)


def by_pin(scores: Scores) -> list[Ranked]:
    """PINCom and then each member. Where one gives no class, it has `NO_CLASS` and scores 0."""
    classes = np.vstack((scores.predicted, scores.member_classes))
    classes[:, scores.unscored] = NO_CLASS
    pins = np.where(classes == NO_CLASS, 0.0, np.vstack((scores.max_pin, scores.member_pins)))
    return list(map(Ranked, classes, pins, strict=True))


def describe_rounds(folds: int, repeats: int) -> str:
    return f"{folds} folds x {repeats}"


def basis_of(held_out: HeldOut, card: ModelCard) -> str:
    if isinstance(held_out, Predictions):
        return held_out.basis
    return (
        f"training's cross-validation ({describe_rounds(card.folds, card.repeats)}) of "
        f"{card.labelled_rows:,} labelled rows, with curves and stacks cross-fitted"
    )


def from_training(scorer: Scorer, card: ModelCard, held_out: HeldOut) -> Predictions:
    """Add the comparators to a model's own held-out predictions, fitting no member."""
    if isinstance(held_out, Predictions):
        return held_out
    probabilities, parts = held_out.member_probabilities, _parts(held_out)
    shape = (len(COMPARATORS), len(parts))
    classes, scores = np.empty(shape, np.int64), np.empty(shape)

    def fill(part: int) -> None:
        own, others = parts == part, parts != part
        classes[:, own], scores[:, own] = run_comparators(
            probabilities[:, :, others],
            held_out.truth[others],
            held_out.rows[others],
            probabilities[:, :, own],
            seeded(0, "comparators", part),
            _TREES_A_PART,
        )

    in_threads(fill, np.unique(parts), cpu_count())
    return Predictions(
        **vars(held_out),
        classes=scorer.classes,
        members=scorer.member_names,
        comparator_classes=classes,
        comparator_scores=scores,
        basis=basis_of(held_out, card),
    )


def from_test_rows(
    scorer: Scorer, known: HeldOut, scores: Scores, probabilities: Floats, labels: list[str]
) -> Predictions:
    """A fitted model's predictions of new labelled rows; the stacks learn from `known`."""
    number = {name: k for k, name in enumerate(scorer.classes)}
    truth = np.array([number.get(label, len(number)) for label in labels], dtype=np.int64)
    rows = np.arange(len(truth))
    return Predictions.of(
        beside_comparators(known, scores, probabilities, seeded(0, "comparators")),
        rows=rows,
        truth=truth,
        groups=rows,
        weights=np.ones(len(rows)),
        classes=scorer.classes,
        members=scorer.member_names,
        basis=f"a test table of {len(rows):,} labelled rows",
    )


def beside_comparators(
    known: HeldOut, scores: Scores, probabilities: Floats, rng: np.random.Generator
) -> Arrays:
    """A model's scores for new rows, with those of the comparators, which learn from `known`."""
    # A member whose block of columns is missing goes along with the others.
    took_part = (scores.member_classes != NO_CLASS)[:, None]
    usual = (probabilities * took_part).sum(axis=0) / np.maximum(took_part.sum(axis=0), 1)
    probabilities = np.where(took_part, probabilities, usual)
    classes, sureness = run_comparators(
        known.member_probabilities, known.truth, known.rows, probabilities, rng
    )
    predicted, max_pin = by_pin(scores)[0]
    return vars(replace(scores, predicted=predicted, max_pin=max_pin)) | {
        "member_probabilities": probabilities,
        "comparator_classes": np.where(scores.unscored, NO_CLASS, classes),
        "comparator_scores": np.where(scores.unscored, 0.0, sureness),
    }


def _parts(held_out: HeldOut) -> Ints:
    return assign_folds(held_out.truth, held_out.groups, _PARTS, seeded(0, "parts"))
