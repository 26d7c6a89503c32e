"""Describe a trained model for people: its figures, and what training did and noticed."""

from dataclasses import replace

import numpy as np

from pincom.acceptance.calls import accepted_at
from pincom.acceptance.reachable_precision import too_little_evidence
from pincom.fit.calibration import TINY_CLASS, tiny_classes
from pincom.fit.expectations import UnlabelledScores
from pincom.fit.held_out import HeldOut
from pincom.fit.members import COMPONENTS
from pincom.fit.training_rows import DESCRIPTIONS
from pincom.fit.training_set import TrainingSet
from pincom.model.curves import RecallPrecision
from pincom.model.missingness_calibration import LIKELY
from pincom.model.scorer import Scorer
from pincom.model.scores import Guard
from pincom.schemas.card import (
    ClassCard,
    CurveCard,
    ExpectedCalls,
    MemberCard,
    ModelCard,
    rounded_down,
)
from pincom.schemas.method import CallOptions

SHOWN_PRECISIONS = (0.7, 0.8, 0.9, 0.95)
_CURVE_POINTS = 60
_NAMED_CLASSES = 12


def describe(
    data: TrainingSet,
    scorer: Scorer,
    held_out: HeldOut,
    unlabelled: UnlabelledScores | None,
    folds: int,
    repeats: int,
) -> ModelCard:
    sizes, reachable = np.bincount(data.y).tolist(), scorer.expectations.reachable.tolist()
    accuracies = (held_out.scores.member_classes == held_out.truth).mean(axis=1).tolist()
    members = zip(scorer.member_names, accuracies, held_out.member_curves(), strict=True)
    classes = zip(scorer.classes, sizes, reachable[:-1], held_out.class_curves(), strict=True)
    return ModelCard(
        labelled_rows=len(data.y),
        unlabelled_rows=len(data.unlabelled),
        folds=folds,
        repeats=repeats,
        accuracy=float(held_out.correct.mean()),
        reachable_precision=reachable[-1],
        members=[MemberCard(name=n, accuracy=a, curve=_thinned(c)) for n, a, c in members],
        classes=[
            ClassCard(name=name, rows=rows, reachable_precision=most, curve=_thinned(curve))
            for name, rows, most, curve in classes
        ],
        curve=_thinned(scorer.expectations.by_max_pin),
        expected_calls=[
            _expected_calls(scorer, held_out, unlabelled, precision)
            for precision in SHOWN_PRECISIONS
        ],
        notes=[
            *data.notes,
            *_preprocessing_notes(data),
            *_background_notes(data, scorer, held_out),
            *_shortcut_notes(data),
            *_evidence_notes(data, scorer),
        ],
    )


def _thinned(curve: RecallPrecision) -> CurveCard:
    kept = np.unique(np.linspace(0, len(curve.thresholds) - 1, _CURVE_POINTS).round().astype(int))
    return CurveCard(**{name: values[kept].tolist() for name, values in vars(curve).items()})


def _expected_calls(
    scorer: Scorer, held_out: HeldOut, unlabelled: UnlabelledScores | None, precision: float
) -> ExpectedCalls:
    scores = held_out.scores
    # The model's own levels, as the cross-fitted ones rest on fewer rows and accept less.
    levels = scorer.calibrations[0].levels(scores.confidence, scores.predicted)
    accepted = accepted_at(replace(scores, levels=levels), precision)
    share, recall = float(accepted.mean()), float((accepted & held_out.correct).mean())
    lower_bound = None
    if unlabelled is not None and share:
        others = unlabelled.weight * accepted_at(unlabelled.scores, precision).sum()
        lower_bound = recall / (share + others / scorer.expectations.labelled_rows)
    return ExpectedCalls(
        precision=precision, accepted_share=share, recall=recall, precision_lower_bound=lower_bound
    )


def _preprocessing_notes(data: TrainingSet) -> list[str]:
    block_of = {int(columns[0]): f" of {name!r}" for name, columns in data.blocks.items()}
    notes = [
        f"The values{block_of.get(int(normaliser.columns[0]), '')} were normalised by "
        f"{DESCRIPTIONS[normaliser.method]}. Send new rows as they are: they are treated alike."
        for normaliser in data.rows.normalisers
    ]
    if data.blocks:
        notes.append(
            f"The columns form the blocks {', '.join(data.blocks)}. A row that lacks a block is "
            "decided from the others, at the precision measured without it."
        )
    return notes


def _background_notes(data: TrainingSet, scorer: Scorer, held_out: HeldOut) -> list[str]:
    if not len(data.background):
        return []
    trained = "The unlabelled rows were trained as a background class that is never called"
    if np.isinf(scorer.calibrations[0].background_limit):
        return [f"{trained}. Calls on them look like calls on labelled rows, so it withholds none."]
    likely = held_out.scores.confidence >= LIKELY
    cost = np.mean(held_out.scores.guard[likely] == Guard.LIKE_UNLABELLED) if likely.any() else 0
    return [
        f"{trained}. Rows much like them are withheld, which costs {cost:.0%} of the calls on "
        "labelled rows; --unlabelled reference keeps those."
    ]


def _shortcut_notes(data: TrainingSet) -> list[str]:
    selected: dict[int, list[str]] = {}
    reduced, notes = [], []
    for name, recipe in data.members.items():
        view = recipe.view
        if view.most_features and view.most_features < len(data.columns(view.block)):
            selected.setdefault(view.most_features, []).append(name)
        if view.components:
            reduced.append(name)
        if recipe.exact_rows and len(data.y) > recipe.exact_rows:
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


def _evidence_notes(data: TrainingSet, scorer: Scorer) -> list[str]:
    notes, expectations, sizes = [], scorer.expectations, np.bincount(data.y)
    tiny = tiny_classes(data)
    if len(small := np.flatnonzero(tiny | (sizes < 10))):
        named = [
            f"{scorer.classes[k]} ({sizes[k]} row{'s' * int(sizes[k] > 1)}, "
            + (f"up to {rounded_down(most):g})" if (most := expectations.reachable[k]) else "none)")
            for k in small[np.argsort(sizes[small], kind="stable")][:_NAMED_CLASSES]
        ]
        more = f" and {len(small) - len(named)} more" if len(small) > len(named) else ""
        rule = f" A class of up to {TINY_CLASS} rows gets no calls above its own figure."
        notes.append(
            "Small classes were kept, but limit the precision that can be promised within them: "
            f"{', '.join(named)}{more}.{rule if tiny.any() else ''}"
        )
    if (usual := CallOptions().precision) > expectations.reachable[-1]:
        notes.append(too_little_evidence(expectations, usual))
    return notes
