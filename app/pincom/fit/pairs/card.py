"""Describe a trained pair model: its pairs, and each row's best class as any model's calls."""

import numpy as np

from pincom.acceptance.calls import accepted_at
from pincom.acceptance.reachable_precision import too_little_evidence
from pincom.arrays import Bools, Floats, Ints
from pincom.fit.card import SHOWN_PRECISIONS as SHOWN_FOR_ROWS
from pincom.fit.pairs.measures import (
    SHOWN_PRECISIONS,
    JudgedPairs,
    average_precision,
    by_class_size_alone,
    delivered,
)
from pincom.model.pairs.scorer import PairScorer, runs
from pincom.model.scores import Scores
from pincom.parallel import in_threads
from pincom.schemas.card import ClassCard, CurveCard, ExpectedCalls, MemberCard, ModelCard
from pincom.schemas.method import CallOptions
from pincom.schemas.pairs import PairCard, PairMemberResult, SourceResult

# Thousands of curves would make the card too large to send; the report has each class's figures.
_NO_CURVE = CurveCard(thresholds=[], precision=[], recall=[])


def describe_sources(
    names: list[str], present: Bools, ranking: dict[tuple[bool, ...], float]
) -> list[SourceResult]:
    """`ranking` is the average precision of each set of sources."""
    return [
        SourceResult(
            name=name,
            rows=int(rows.sum()),
            alone=ranking.get(tuple(own.tolist())),
            without=ranking.get(tuple((~own).tolist())),
            together=ranking.get((True,) * len(names)),
        )
        for name, rows, own in zip(names, present, np.eye(len(names), dtype=bool), strict=True)
        if len(names) > 1
    ]


def describe_pairs(
    scorer: PairScorer,
    member_scores: Floats,
    truth: Bools,
    present: Bools,
    sources: list[SourceResult],
    folds: int,
    notes: list[str],
    threads: int,
) -> ModelCard:
    """`member_scores` are held out. Each member's, and `truth`, have the shape (rows, classes)."""
    sizes, expectations = scorer.known.memberships.column_sizes(), scorer.expectations
    rows, annotated = np.arange(len(truth)), int(sizes.sum())

    def judge(run: Ints) -> tuple[Scores, JudgedPairs]:
        scores = scorer.held_out(run)
        return scores.best(), JudgedPairs.of(scores, scores.known)

    def measure(member: int) -> tuple[MemberCard, PairMemberResult]:
        name, scores = scorer.member_names[member], member_scores[member]
        own = np.flatnonzero(present[scorer.members[member].sources].all(axis=0))
        right = [truth[run, scorer.structure.best(scores[run])] for run in runs(own, len(sizes))]
        quality = average_precision(scores[own], truth[own])
        return (
            MemberCard(name=name, accuracy=np.concatenate(right).mean(), curve=_NO_CURVE),
            PairMemberResult(name=name, average_precision=quality),
        )

    parts = in_threads(judge, runs(rows, len(sizes)), threads)
    best, judged = Scores.join([one for one, _ in parts]), JudgedPairs.join([p for _, p in parts])
    correct = truth[rows, best.predicted] & ~best.unscored
    members = in_threads(measure, range(len(member_scores)), threads)
    if unscored := int(best.unscored.sum()):
        notes = [*notes, f"{unscored:,} row(s) have too few values in every source to be scored."]
    if (usual := CallOptions().precision) > expectations.reachable[-1]:
        notes = [*notes, too_little_evidence(expectations, usual)]
    curve = {name: values.tolist() for name, values in vars(expectations.by_max_pin).items()}
    return ModelCard(
        labelled_rows=len(truth),
        unlabelled_rows=0,
        folds=folds,
        repeats=1,
        accuracy=float(correct.mean()),
        reachable_precision=expectations.reachable[-1],
        members=[card for card, _ in members],
        classes=[
            ClassCard(name=name, rows=size, reachable_precision=most, curve=_NO_CURVE)
            for name, size, most in zip(scorer.classes, sizes, expectations.reachable, strict=False)
        ],
        curve=CurveCard(**curve),
        expected_calls=[_expected_calls(best, correct, asked) for asked in SHOWN_FOR_ROWS],
        notes=notes,
        pairs=PairCard(
            annotated_pairs=annotated,
            average_precision=average_precision(scorer.known.estimates.confidence.T, truth),
            by_class_size_alone=by_class_size_alone(scorer.structure.shares, sizes, len(truth)),
            delivered=[
                delivered(asked, judged.counts(asked, len(sizes)).sum(axis=1), annotated)
                for asked in SHOWN_PRECISIONS
            ],
            members=[result for _, result in members],
            sources=sources,
        ),
    )


def _expected_calls(best: Scores, correct: Bools, precision: float) -> ExpectedCalls:
    accepted = accepted_at(best, precision)
    return ExpectedCalls(
        precision=precision,
        accepted_share=float(accepted.mean()),
        recall=float((accepted & correct).mean()),
        precision_lower_bound=None,
    )
