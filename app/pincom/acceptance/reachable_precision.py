"""Explain a precision that the model has too little evidence to promise."""

import math

import numpy as np

from pincom.model.pairs.scorer import PairScorer
from pincom.model.scorer import Expectations, Scorer
from pincom.schemas.card import rounded_down
from pincom.schemas.method import CallOptions

_NAMED_CLASSES = 8


def unreachable(scorer: Scorer | PairScorer, options: CallOptions) -> list[str]:
    """One sentence if the request is out of reach, overall or for some classes; else nothing."""
    reachable, asked = scorer.expectations.reachable.tolist(), options.precision
    if not options.per_class:
        return [too_little_evidence(scorer.expectations, asked)] if asked > reachable[-1] else []
    short = [
        f"{name} ({rounded_down(most):g})"
        for name, most in zip(scorer.classes, reachable, strict=False)
        if most < asked
    ]
    if not short:
        return []
    others = f" and {len(short) - _NAMED_CLASSES} more" if len(short) > _NAMED_CLASSES else ""
    return [
        f"A precision of {asked:g} cannot be shown within {len(short)} of {len(scorer.classes)} "
        "classes, so they get no accepted calls. The most each can support: "
        f"{', '.join(short[:_NAMED_CLASSES])}{others}. Even without an error, a class needs about "
        f"{math.ceil(1.8 / max(1 - asked, 1e-4))} labelled rows that are called; ask for less, or "
        "label more."
    ]


def too_little_evidence(expectations: Expectations, asked: float) -> str:
    place = int(np.searchsorted(expectations.precisions, asked - 1e-9))
    growth = expectations.growth[place] if place < len(expectations.growth) else math.inf
    if math.isfinite(growth):
        more = float(f"{max((growth - 1) * expectations.labelled_rows, 1):.2g}")
        remedy = f"It would take about {math.ceil(more):,} more labelled rows"
    else:
        remedy = (
            "Even its surest calls were not right that often, so more labelled rows are unlikely "
            "to be enough without better features or fewer classes"
        )
    return (
        f"Too little evidence for a precision of {asked:g}: the highest that this model can "
        f"support is {rounded_down(expectations.reachable[-1]):g}, so no call is accepted. "
        f"{remedy}; or ask for a lower precision."
    )
