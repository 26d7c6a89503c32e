"""From held-out predictions to the figures of an evaluation."""

from collections.abc import Sequence

import numpy as np

from pincom.acceptance.calls import accepted_at
from pincom.arrays import Bools, Floats
from pincom.evaluation.comparators import Ranked
from pincom.evaluation.measures import (
    confusion_counts,
    cross_fitted_pic,
    delivered,
    pic_of,
    recalls_at,
    thinned,
)
from pincom.evaluation.predictions import PINCOM, Predictions, by_pin
from pincom.fit.pin import class_recall_precision, recall_precision
from pincom.model.scorer import Scorer
from pincom.schemas.evaluation import (
    ClassResult,
    CohortResult,
    Contribution,
    Delivered,
    Evaluation,
    MethodResult,
    PinCurve,
    Role,
)

# Those of Ko and Windle's tables, and two more for data that is easier than theirs.
PRECISIONS = (0.4, 0.5, 0.6, 0.7, 0.8, 0.9, 0.95, 0.99)
_ASKED = (0.5, 0.55, 0.6, 0.65, 0.7, 0.75, 0.8, 0.85, 0.9, 0.93, 0.95, 0.97, 0.99)
_PIN_POINTS = 100
_TIE = 1e-9


def summarise(
    found: Predictions, scorer: Scorer, precision: float = 0.9, known: Predictions | None = None
) -> Evaluation:
    """Tabulate predictions of the model `scorer`, or of trainings like it.

    For a test table, `known` is the model's own held-out predictions, which then supply PIC.
    """
    rounds, correct = int(found.rounds.max()) + 1, found.correct
    overall, per_class = (
        [
            delivered(
                asked, accepted_at(found.scores, asked, within), correct, len(correct), rounds
            )
            for asked in (precision, *_ASKED)
        ]
        for within in (False, True)
    )
    counts = confusion_counts(found.truth, found.scores.predicted, len(found.classes))
    return Evaluation(
        basis=found.basis,
        rows=len(found.truth) // rounds,
        accuracy=float(found.correct.mean()),
        precision=precision,
        accepted=overall[0],
        delivered=overall[1:],
        delivered_per_class=per_class[1:],
        reachable_precision=float(scorer.expectations.reachable[-1]),
        precisions=list(PRECISIONS),
        methods=compare_methods(found, known),
        contributions=contributions(found),
        classes=_classes(found, scorer, precision, rounds),
        confusion=(counts / rounds).tolist(),
        pin_curves=_pin_curves(scorer),
    )


def compare_methods(found: Predictions, known: Predictions | None = None) -> list[MethodResult]:
    """PINCom, then its members, then the comparators."""
    n_classes, parts, rounds = len(found.classes), found.parts(), found.rounds
    references = None if known is None else _methods(known)
    results = []
    for (name, role), ranked in _methods(found).items():
        if known is None or references is None:
            pic = cross_fitted_pic(ranked, found.truth, parts, n_classes)
        else:
            pic = pic_of(ranked, references[name, role], known.truth, n_classes)
        correct = ranked.predicted == found.truth
        by_round = np.bincount(rounds, correct) / np.bincount(rounds)
        own_pic = pic_of(ranked, ranked, found.truth, n_classes)
        curves = [recall_precision(scores, correct) for scores in (ranked.scores, own_pic, pic)]
        within = class_recall_precision(ranked.scores, ranked.predicted, found.truth, n_classes)
        results.append(
            MethodResult(
                name=name,
                role=role,
                accuracy=float(correct.mean()),
                accuracy_sd=float(by_round.std(ddof=1)) if len(by_round) > 1 else None,
                recalls=recalls_at(curves[0], PRECISIONS),
                recalls_by_pic=recalls_at(curves[1], PRECISIONS),
                recalls_by_held_out_pic=recalls_at(curves[2], PRECISIONS),
                curve=thinned(curves[0]),
                curve_by_pic=thinned(curves[1]),
                curve_by_held_out_pic=thinned(curves[2]),
                class_curves=[] if role == "comparator" else list(map(thinned, within)),
            )
        )
    return results


def _methods(found: Predictions) -> dict[tuple[str, Role], Ranked]:
    combined, *members = by_pin(found.scores)
    methods: dict[tuple[str, Role], Ranked] = {(PINCOM, "pincom"): combined}
    for name, ranked in zip(found.members, members, strict=True):
        methods[name, "member"] = ranked
    for name, ranked in found.comparators().items():
        methods[name, "comparator"] = ranked
    return methods


def contributions(found: Predictions) -> list[Contribution]:
    """What PINCom loses without each member (Ko and Windle, table 1); nothing for a lone one."""
    if len(found.members) < 2:
        return []
    classes, pins = map(np.stack, zip(*by_pin(found.scores)[1:], strict=True))
    # Among tied PINs, PINCom's own class stands if a member still names it; else accuracy decides.
    ranking = np.argsort(-(classes == found.truth).sum(axis=1), kind="stable")

    def figures(kept: Bools) -> Floats:
        members = ranking[kept[ranking]]
        top = pins[members].max(axis=0)
        claims = (pins[members] >= top - _TIE) * (1 + (classes[members] == found.scores.predicted))
        deciding = members[claims.argmax(axis=0)]
        correct = classes[deciding, np.arange(len(top))] == found.truth
        return np.array([correct.mean(), *recalls_at(recall_precision(top, correct), PRECISIONS)])

    whole = figures(np.ones(len(ranking), dtype=bool))
    losses = (whole - figures(~left_out) for left_out in np.eye(len(ranking), dtype=bool))
    return [
        Contribution(member=name, accuracy=loss[0], recalls=loss[1:].tolist())
        for name, loss in zip(found.members, losses, strict=True)
    ]


def _classes(
    found: Predictions, scorer: Scorer, precision: float, rounds: int
) -> list[ClassResult]:
    results, correct = [], found.correct
    accepted = [accepted_at(found.scores, precision, within) for within in (False, True)]
    for k, name in enumerate(found.classes):
        called, size = found.scores.predicted == k, int((found.truth == k).sum())
        every, overall, per_class = (
            delivered(precision, called & passes, correct, size, rounds)
            for passes in (called, *accepted)
        )
        results.append(
            ClassResult(
                name=name,
                rows=size // rounds,
                precision=every.precision,
                recall=every.recall if size else None,
                reachable_precision=float(scorer.expectations.reachable[k]),
                delivered=overall,
                delivered_per_class=per_class,
            )
        )
    return results


def cohorts(found: Predictions, names: Sequence[str], precision: float) -> list[CohortResult]:
    """The figures within each group; `names` is indexed by `found.rows`."""
    titles, cohort = np.unique([names[row] for row in found.rows], return_inverse=True)
    rounds, accepted = int(found.rounds.max()) + 1, accepted_at(found.scores, precision)

    def within(own: Bools) -> Delivered:
        return delivered(precision, accepted & own, found.correct, int(own.sum()), rounds)

    return [
        CohortResult(
            name=title or "(no group)",
            rows=int((own := cohort == place).sum()) // rounds,
            accuracy=float(found.correct[own].mean()),
            delivered=within(own),
        )
        for place, title in enumerate(titles.tolist())
    ]


def _pin_curves(scorer: Scorer) -> list[PinCurve]:
    curves = []
    for place, name in enumerate(scorer.member_names):
        curve = scorer.combination.pins[place]
        max_p = np.unique(np.quantile(curve.x, np.linspace(0, 1, _PIN_POINTS), method="nearest"))
        curves.append(PinCurve(member=name, max_p=max_p.tolist(), pin=curve(max_p).tolist()))
    return curves
