"""Candidates: the training rows that a class does not hold yet, from the likeliest down."""

from collections import Counter
from dataclasses import dataclass, replace

import numpy as np

from pincom.acceptance.reachable_precision import unreachable
from pincom.arrays import Bools, Ints
from pincom.datasets.layout import Fields, PairTable
from pincom.datasets.query import QueryBlock
from pincom.errors import InputError, LimitError, NotFoundError
from pincom.model.align import list_some
from pincom.model.pairs.confidence import LEAST_CONFIDENCE
from pincom.model.pairs.scorer import PairScorer, runs
from pincom.schemas.method import CallOptions
from pincom.schemas.pairs import CandidateOptions
from pincom.workflows.predict import PairPredictor, Predictor

_USUAL_TOP = 20


@dataclass(frozen=True)
class Candidates:
    """`precision` is the one that `accepted` is for."""

    columns: Fields
    precision: float
    description: str
    warnings: list[str]


def pair_scorer_of(predictor: Predictor, name: str) -> PairScorer:
    if not isinstance(predictor, PairPredictor):
        raise InputError(
            f"{name} gives a row one class, and candidates need a model with many. Train from gene "
            "sets without --exclusive, or with --label-separator.",
            "one_class_a_row",
        )
    return predictor.pair_scorer


def find_candidates(
    scorer: PairScorer, options: CandidateOptions, most: int | None = None
) -> Candidates:
    """The surest come first, and `rank` counts within each class. Over `most` are refused."""
    classes = np.unique([_class_called(scorer, name) for name in options.classes])
    classes = classes if len(classes) else np.arange(len(scorer.classes))
    asked = CallOptions(precision=options.precision or CallOptions().precision)
    asked.per_class = options.per_class
    top = options.top or (None if options.precision else _USUAL_TOP)
    # With a precision the list is cut afterwards, as a less sure pair may be the accepted one.
    wanted = _shortlist(scorer, classes, None if options.precision else top)
    parts, count = [], 0
    for run in runs(np.arange(len(wanted)), len(scorer.classes)):
        rows, places = np.nonzero(wanted[run])
        pairs = rows, classes[places]
        table = PairTable.of(scorer, _rows(scorer, run), scorer.held_out(run), pairs, asked)
        accepted = np.flatnonzero(table.calls.accepted)
        parts.append((table.take(accepted) if options.precision else table).columns())
        if most and (count := count + len(parts[-1]["id"])) > most:
            raise LimitError(
                f"There are more than {most:,} such candidates, the limit of one request. Name a "
                "class, or ask for a higher precision or a lower top."
            )
    columns = {name: np.concatenate([part[name] for part in parts]) for name in parts[0]}
    columns = _ranked(columns, top)
    description = (
        f"{len(columns['id']):,} candidates for {len(set(columns['class'])):,} class(es), of which "
        f"{columns['accepted'].sum():,} are accepted at precision {asked.precision:g}. That is how "
        "often held-out genes with such scores were annotated members; whether a candidate is an "
        "unannotated one, only new evidence can tell."
    )
    warnings = _out_of_reach(scorer, classes, asked) if options.precision else []
    return Candidates(columns, asked.precision, description, warnings)


def _class_called(scorer: PairScorer, wanted: str) -> int:
    if wanted in scorer.classes:
        return scorer.classes.index(wanted)
    folded = wanted.strip().casefold()
    names = [
        (n.casefold(), t.casefold()) for n, t in zip(scorer.classes, scorer.titles, strict=True)
    ]
    same = [at for at, both in enumerate(names) if folded and folded in both]
    if len(same) == 1:
        return same[0]
    alike = same or [at for at, both in enumerate(names) if any(folded in one for one in both)]
    offered = list_some([scorer.classes[at] for at in alike] or scorer.classes)
    problem = "Several classes have the title" if same else "The model has no class"
    raise NotFoundError(
        f"{problem} {list_some([wanted])}. Name one such as {offered}.", "no_such_class"
    )


def _shortlist(scorer: PairScorer, classes: Ints, top: int | None) -> Bools:
    """Of shape (rows, these classes): the `top` new pairs of each, or all that have a level."""
    estimates, members = scorer.known.estimates, scorer.known.memberships.matrix.tocsc()
    wanted = np.zeros((len(estimates.cases), len(classes)), bool)
    for own, k in zip(wanted.T, classes, strict=True):
        new = estimates.cases >= 0
        new[members.indices[members.indptr[k] : members.indptr[k + 1]]] = False
        rows, confidence = np.flatnonzero(new), estimates.confidence[k, new]
        surest = (
            np.argsort(-confidence, kind="stable")[:top] if top else confidence >= LEAST_CONFIDENCE
        )
        own[rows[surest]] = True
    return wanted


def _rows(scorer: PairScorer, rows: Ints) -> QueryBlock:
    known = scorer.known
    ids = [known.ids[at] if known.ids else str(at + 1) for at in rows]
    return QueryBlock(
        ids, None, None if known.genes == known.ids else [known.genes[at] for at in rows]
    )


def _ranked(columns: Fields, top: int | None) -> Fields:
    order = np.argsort(-columns["confidence"], kind="stable")
    counts: Counter[str] = Counter()
    ranks = np.empty(len(order), np.int64)
    for at, name in enumerate(columns["class"][order]):
        counts[name] += 1
        ranks[at] = counts[name]
    kept = ranks <= (top or len(order))
    return {name: cells[order[kept]] for name, cells in columns.items()} | {"rank": ranks[kept]}


def _out_of_reach(scorer: PairScorer, classes: Ints, asked: CallOptions) -> list[str]:
    """As for a prediction, but of these classes alone."""
    reachable = scorer.expectations.reachable[np.append(classes, -1)]
    names = tuple(scorer.classes[at] for at in classes)
    expectations = replace(scorer.expectations, reachable=reachable)
    return unreachable(replace(scorer, classes=names, expectations=expectations), asked)
