"""Describe a trained model for people: its figures, and what training did and noticed."""

import numpy as np

from pincom.calibration.curve import RecallPrecision
from pincom.ensemble.calibrating import TINY_CLASS, tiny_classes
from pincom.ensemble.held_out import HeldOut
from pincom.ensemble.members import COMPONENTS
from pincom.ensemble.normalisation import DESCRIPTIONS
from pincom.ensemble.outlook import Reference
from pincom.ensemble.study import Study
from pincom.schemas.card import (
    ClassCard,
    CurveCard,
    ExpectedCalls,
    MemberCard,
    ModelCard,
    rounded_down,
)
from pincom.schemas.method import CallOptions
from pincom.scoring.coverage import Guard
from pincom.scoring.reach import too_little_evidence
from pincom.scoring.regime import LIKELY
from pincom.scoring.scorer import Scorer

SHOWN_PRECISIONS = (0.7, 0.8, 0.9, 0.95)
_CURVE_POINTS = 60
_NAMED_CLASSES = 12


def describe(
    study: Study,
    scorer: Scorer,
    held_out: HeldOut,
    reference: Reference | None,
    folds: int,
    repeats: int,
) -> ModelCard:
    sizes, reachable = np.bincount(study.y).tolist(), scorer.outlook.reachable.tolist()
    accuracies = (held_out.scores.member_classes == held_out.truth).mean(axis=1).tolist()
    members = zip(scorer.member_names, accuracies, held_out.member_curves(), strict=True)
    classes = zip(scorer.classes, sizes, reachable[:-1], held_out.class_curves(), strict=True)
    return ModelCard(
        labelled_rows=len(study.y),
        unlabelled_rows=len(study.unlabelled),
        folds=folds,
        repeats=repeats,
        accuracy=float(held_out.correct.mean()),
        reachable_precision=reachable[-1],
        members=[MemberCard(name=n, accuracy=a, curve=_thinned(c)) for n, a, c in members],
        classes=[
            ClassCard(name=name, rows=rows, reachable_precision=most, curve=_thinned(curve))
            for name, rows, most, curve in classes
        ],
        curve=_thinned(scorer.outlook.by_max_pin),
        expected_calls=[
            _expected_calls(scorer, held_out, reference, precision)
            for precision in SHOWN_PRECISIONS
        ],
        notes=[
            *study.notes,
            *_preprocessing_notes(study),
            *_background_notes(study, scorer, held_out),
            *_shortcut_notes(study),
            *_evidence_notes(study, scorer),
        ],
    )


def _thinned(curve: RecallPrecision) -> CurveCard:
    kept = np.unique(np.linspace(0, len(curve.thresholds) - 1, _CURVE_POINTS).round().astype(int))
    return CurveCard(**{name: values[kept].tolist() for name, values in vars(curve).items()})


def _expected_calls(
    scorer: Scorer, held_out: HeldOut, reference: Reference | None, precision: float
) -> ExpectedCalls:
    scores = held_out.scores
    # The model's own levels, as the cross-fitted ones rest on fewer rows and accept less.
    levels = scorer.regimes[0].levels(scores.confidence, scores.predicted)[0]
    accepted = (levels >= precision) & (scores.guard == 0)
    share, recall = float(accepted.mean()), float((accepted & held_out.correct).mean())
    lower_bound = None
    if reference is not None and share:
        others = reference.weight * (reference.scores.levels[0] >= precision).sum()
        lower_bound = recall / (share + others / scorer.outlook.labelled_rows)
    return ExpectedCalls(
        precision=precision, accepted_share=share, recall=recall, precision_lower_bound=lower_bound
    )


def _preprocessing_notes(study: Study) -> list[str]:
    block_of = {int(columns[0]): f" of {name!r}" for name, columns in study.blocks.items()}
    notes = [
        f"The values{block_of.get(int(normaliser.columns[0]), '')} were normalised by "
        f"{DESCRIPTIONS[normaliser.method]}. Send new rows as they are: they are treated alike."
        for normaliser in study.rows.normalisers
    ]
    if study.blocks:
        notes.append(
            f"The columns form the blocks {', '.join(study.blocks)}. A row that lacks a block is "
            "decided from the others, at the precision measured without it."
        )
    return notes


def _background_notes(study: Study, scorer: Scorer, held_out: HeldOut) -> list[str]:
    if not len(study.background):
        return []
    trained = "The unlabelled rows were trained as a background class that is never called"
    if np.isinf(scorer.regimes[0].background_limit):
        return [f"{trained}. Calls on them look like calls on labelled rows, so it withholds none."]
    likely = held_out.scores.confidence >= LIKELY
    cost = np.mean(held_out.scores.guard[likely] == Guard.LIKE_UNLABELLED) if likely.any() else 0
    return [
        f"{trained}. Rows much like them are withheld, which costs {cost:.0%} of the calls on "
        "labelled rows; --unlabelled reference keeps those."
    ]


def _shortcut_notes(study: Study) -> list[str]:
    selected: dict[int, list[str]] = {}
    reduced, notes = [], []
    for name, recipe in study.members.items():
        view = recipe.view
        if view.most_features and view.most_features < len(study.columns(view.block)):
            selected.setdefault(view.most_features, []).append(name)
        if view.components:
            reduced.append(name)
        if recipe.exact_rows and len(study.y) > recipe.exact_rows:
            shortcut = recipe.shortcut.format(recipe.exact_rows)
            notes.append(f"To keep training quick, {name} {shortcut}.")
    if reduced:
        notes.append(
            f"To keep training quick, {', '.join(reduced)} see {COMPONENTS} principal components "
            "and one more direction for each class."
        )
    return notes + [
        f"The {count:,} features that best separate the classes were chosen inside each fold, "
        f"for {', '.join(names)}."
        for count, names in selected.items()
    ]


def _evidence_notes(study: Study, scorer: Scorer) -> list[str]:
    notes, outlook, sizes = [], scorer.outlook, np.bincount(study.y)
    tiny = tiny_classes(study)
    if len(small := np.flatnonzero(tiny | (sizes < 10))):
        named = [
            f"{scorer.classes[k]} ({sizes[k]} row{'s' * int(sizes[k] > 1)}, "
            + (f"up to {rounded_down(most):g})" if (most := outlook.reachable[k]) else "none)")
            for k in small[np.argsort(sizes[small], kind="stable")][:_NAMED_CLASSES]
        ]
        more = f" and {len(small) - len(named)} more" if len(small) > len(named) else ""
        rule = f" A class of up to {TINY_CLASS} rows gets no calls above its own figure."
        notes.append(
            "Small classes were kept, but limit the precision that can be promised within them: "
            f"{', '.join(named)}{more}.{rule if tiny.any() else ''}"
        )
    if (usual := CallOptions().precision) > outlook.reachable[-1]:
        notes.append(too_little_evidence(outlook, usual))
    return notes
