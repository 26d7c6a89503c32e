"""Judge a pair model on rows whose classes it has not seen, by class size, depth and class."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass, replace
from itertools import pairwise

import numpy as np

from pincom.arrays import Bools, Floats, Ints
from pincom.errors import InputError
from pincom.fit.learners.task import assign_folds, seeded
from pincom.fit.pairs.measures import (
    SHOWN_PRECISIONS,
    JudgedPairs,
    average_precision,
    by_class_size_alone,
    delivered,
    ranked_precisions,
)
from pincom.fit.pairs.training import PairModel, fit_pairs
from pincom.model.pairs.confidence import SIZE_BANDS
from pincom.model.pairs.data import PairData, Sparse
from pincom.model.pairs.scorer import PairScorer, PairScores, runs
from pincom.model.scores import ByRow
from pincom.progress import Progress
from pincom.schemas.card import ModelCard
from pincom.schemas.evaluation import OuterOptions
from pincom.schemas.method import MethodOptions
from pincom.schemas.pairs import PairClass, PairEvaluation, Stratum

_ASKED = (0.3, 0.4, 0.5, 0.6, 0.7, 0.8, 0.9, 0.95)
_SIZE_EDGES = (0.01, *SIZE_BANDS)
_DEEPEST, _CURVE_POINTS, _OUTER_FOLDS = 8, 200, 5


@dataclass(frozen=True)
class _Ranking(ByRow):
    confidence: Floats  # (classes, rows)
    truth: Bools


@dataclass(frozen=True)
class PairPredictions:
    """Scored rows with their annotation. `basis` says in what way they were held out."""

    confidence: Floats  # (classes, rows)
    truth: Bools
    judged: JudgedPairs
    basis: str

    @classmethod
    def of(cls, parts: Iterable[tuple[PairScores, Bools]], basis: str) -> PairPredictions:
        """From runs of rows, each with its truth of shape (classes, rows)."""
        rankings, judged = [], []
        for scores, truth in parts:
            rankings.append(_Ranking(scores.probabilities, truth))
            judged.append(JudgedPairs.of(scores, truth))
        whole = _Ranking.join(rankings)
        return cls(whole.confidence, whole.truth, JudgedPairs.join(judged), basis)


def from_training(scorer: PairScorer) -> PairPredictions:
    every = runs(np.arange(len(scorer.known.points)), len(scorer.classes))
    basis = (
        "the training rows, each scored by models that never saw its classes, at thresholds that "
        "were set on these same scores"
    )
    return PairPredictions.of(((one, one.known) for one in map(scorer.held_out, every)), basis)


def predict_outer_folds(
    model: PairModel,
    values: Floats,
    data: PairData,
    method: MethodOptions,
    outer: OuterOptions,
    cohorts: Ints | None,
    progress: Progress,
) -> PairPredictions:
    """Score every row by a whole training without its group. `model` was trained on them all."""
    if outer.outer_repeats or outer.paper_repeats:
        raise InputError(
            "With many classes a row, one round of outer folds is run. Leave out --outer-repeats "
            "and --paper-repeats, and vary --seed.",
            "bad_option",
        )
    if not outer.leave_cohort_out:
        no_classes, rng = np.zeros(len(model.groups), np.int64), seeded(method.seed, "outer")
        fold_of = assign_folds(no_classes, model.groups, outer.outer_folds or _OUTER_FOLDS, rng)
    elif cohorts is None or not np.ptp(cohorts):
        raise InputError(
            "--leave-cohort-out needs two or more groups. Name them with --group-column.",
            "bad_option",
        )
    else:
        fold_of = np.unique(cohorts, return_inverse=True)[1]
    count = int(fold_of.max()) + 1

    def scored() -> Iterator[tuple[PairScores, Bools]]:
        for fold in range(count):
            progress("outer folds", fold, count)
            rest, held = np.flatnonzero(fold_of != fold), np.flatnonzero(fold_of == fold)
            groups = model.groups[rest]
            scorer = fit_pairs(values[rest], _of_rows(data, rest), groups, None, method).scorer
            for run in runs(held, len(data.classes)):
                genes = [data.genes[at] for at in run] if data.genes else []
                yield scorer.score(values[run], 1, genes=genes), data.memberships.filled(run).T

    basis = f"a double cross-validation, in which the whole of training was run {count} times"
    return PairPredictions.of(scored(), basis)


def _of_rows(data: PairData, rows: Ints) -> PairData:
    ids, genes = ([names[at] for at in rows] if names else [] for names in (data.ids, data.genes))
    return replace(data, ids=ids, genes=genes, memberships=Sparse.of(data.memberships.matrix[rows]))


def summarise_pairs(
    found: PairPredictions, scorer: PairScorer, card: ModelCard, precision: float
) -> PairEvaluation:
    assert card.pairs is not None
    sizes, structure = found.truth.sum(axis=1), scorer.structure
    annotated, every = int(sizes.sum()), sorted({*_ASKED, precision})
    overall, per_class = (
        {asked: found.judged.counts(asked, len(sizes), within) for asked in every}
        for within in (False, True)
    )

    def strata(names: list[str], stratum_of: Ints) -> list[Stratum]:
        return [
            Stratum(
                name=name,
                classes=own.sum(),
                annotated_pairs=sizes[own].sum(),
                delivered=[
                    delivered(asked, overall[asked][:, own].sum(axis=1), sizes[own].sum())
                    for asked in sorted({*SHOWN_PRECISIONS[1:], precision})
                ],
            )
            for at, name in enumerate(names)
            if (own := stratum_of == at).any()
        ]

    curve = ranked_precisions(found.confidence, found.truth)
    points = np.unique(np.linspace(0, annotated - 1, _CURVE_POINTS).astype(np.int64))[:annotated]
    depths = np.minimum(structure.depths, _DEEPEST) - 1
    return PairEvaluation(
        basis=found.basis,
        rows=found.truth.shape[1],
        annotated_pairs=annotated,
        average_precision=curve.mean() if annotated else 0.0,
        by_class_size_alone=by_class_size_alone(structure.shares, sizes, found.truth.shape[1]),
        precision=precision,
        accepted=delivered(precision, overall[precision].sum(axis=1), annotated),
        delivered=[delivered(p, overall[p].sum(axis=1), annotated) for p in every],
        delivered_per_class=[delivered(p, per_class[p].sum(axis=1), annotated) for p in every],
        reachable_precision=card.reachable_precision,
        curve_recall=((points + 1) / max(annotated, 1)).tolist(),
        curve_precision=curve[points].tolist(),
        by_size=strata(_size_names(), np.searchsorted(_SIZE_EDGES, structure.shares)),
        by_depth=strata([*map(str, range(1, _DEEPEST)), f"{_DEEPEST} or more"], depths)
        if depths.any()
        else [],
        classes=_classes(found, scorer, precision, overall[precision], per_class[precision]),
        members=[],
        sources=card.pairs.sources,
        procedure=_procedure(scorer, card),
    )


def _size_names() -> list[str]:
    edges = [f"{edge:.0%}" for edge in _SIZE_EDGES]
    between = [f"{low} to {high}" for low, high in pairwise(edges)]
    return [f"up to {edges[0]}", *between, f"over {edges[-1]}"]


def _classes(
    found: PairPredictions, scorer: PairScorer, asked: float, overall: Ints, per_class: Ints
) -> list[PairClass]:
    sizes = found.truth.sum(axis=1)
    return [
        PairClass(
            name=scorer.classes[k],
            title=scorer.titles[k],
            depth=scorer.structure.depths[k],
            rows=sizes[k],
            average_precision=average_precision(found.confidence[k], found.truth[k])
            if sizes[k]
            else None,
            reachable_precision=scorer.expectations.reachable[k],
            delivered=delivered(asked, overall[:, k], sizes[k]),
            delivered_per_class=delivered(asked, per_class[:, k], sizes[k]),
        )
        for k in np.lexsort((-sizes, -overall[1])).tolist()
    ]


def _procedure(scorer: PairScorer, card: ModelCard) -> str:
    order = " No class ranks above its parents." if len(scorer.structure.links) else ""
    bands = " and ".join(f"{edge:.0%}" for edge in SIZE_BANDS)
    return (
        f"Each pair of {card.labelled_rows:,} rows and {len(scorer.classes):,} classes was scored "
        f"by the members {', '.join(scorer.member_names)}, with the row's group left out. A small "
        f"neural net, cross-fitted in {card.folds} folds, turned these into confidence.{order} "
        "A precision level is a lower bound on the precision of the held-out pairs of at least "
        "that confidence, in which one row's pairs count as a group. It was measured apart for "
        f"rare and common classes, divided at {bands} of the rows, and for rows that lack a source."
    )
