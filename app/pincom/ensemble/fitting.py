"""Fit every member, with its preprocessing, on one fold's training rows."""

from collections.abc import Callable
from dataclasses import replace
from functools import partial

import numpy as np

from pincom.arrays import Floats, Ints
from pincom.ensemble.rows import chunks
from pincom.ensemble.study import Study
from pincom.learners.catalogue import BACKGROUND, GUARD_VIEW
from pincom.learners.distance import fit_centroids
from pincom.learners.task import Task, sample_rows
from pincom.learners.views import ViewPlan, fit_view, transform
from pincom.scoring.kernels import Kernel
from pincom.scoring.panel import BLOCK_ROWS, Member, Opinions, Panel

# Means, spreads and feature weights are learnt from a sample of about this many values.
_SAMPLED_VALUES, _LEAST_SAMPLED_ROWS = 8_000_000, 1000
# A stranger is mostly far off in the features that tell the classes apart. The second view, which
# counts for less, catches one that is far off in all the others.
_GUARD_VIEWS = {GUARD_VIEW: 0.3, replace(GUARD_VIEW, emphasis=0.0): 0.25}


def fit_panel(study: Study, fit: Ints, label: str) -> Panel:
    """`fit` holds places among the labelled rows; `label` sets this fold's random numbers."""
    y, groups, places = study.y[fit], study.groups[fit], study.labelled[fit]
    most = max(_LEAST_SAMPLED_ROWS, _SAMPLED_VALUES // study.rows.width)
    sampled = sample_rows(y, most, study.rng(label, "sample"))
    sample = study.rows.take(places[sampled])
    wanted = [recipe.view for recipe in study.members.values()] + list(_GUARD_VIEWS)
    plans = list(dict.fromkeys(wanted + ([BACKGROUND.view] if len(study.background) else [])))
    views = [fit_view(p, sample, y[sampled], study.columns(p.block), study.seed) for p in plans]
    seen: dict[ViewPlan, Floats] = {}

    def see(plan: ViewPlan, rows: Ints) -> Floats:
        view = views[plans.index(plan)]
        parts = chunks(rows, study.rows.width)
        return np.vstack([transform(view, study.rows.take(part)) for part in parts])

    def fit_member(
        name: str, learn: Callable[[Task], Kernel], plan: ViewPlan, x: Floats, y: Ints, groups: Ints
    ) -> Member:
        classes, codes = np.unique(y, return_inverse=True)
        kernel = learn(Task(x, codes, len(classes), groups, study.rng(label, name)))
        return Member(plans.index(plan), kernel, classes)

    members = []
    for name, recipe in study.members.items():
        if recipe.view not in seen:
            seen[recipe.view] = see(recipe.view, places)
        members.append(fit_member(name, recipe.learn, recipe.view, seen[recipe.view], y, groups))
    one, other = (
        fit_member(
            "guard",
            partial(fit_centroids, spread=spread),
            plan,
            transform(views[plans.index(plan)], sample),
            y[sampled],
            groups[sampled],
        )
        for plan, spread in _GUARD_VIEWS.items()
    )
    background = None
    if extra := len(study.background):
        background = fit_member(
            "background",
            BACKGROUND.learn,
            BACKGROUND.view,
            see(BACKGROUND.view, np.append(places, study.background)),
            np.append(y, np.full(extra, study.n_classes)),
            np.append(groups, groups.max() + 1 + np.arange(extra)),
        )
    return Panel(study.n_classes, tuple(views), tuple(members), (one, other), background)


def consult(panel: Panel, rows: Floats) -> Opinions:
    """A panel's opinions of any number of normalised rows."""
    starts = range(0, max(len(rows), 1), BLOCK_ROWS)
    return Opinions.join([panel.opinions(rows[start : start + BLOCK_ROWS]) for start in starts])
