"""Fit every member, with its preprocessing, on one fold's training rows."""

from collections.abc import Callable, Iterator
from dataclasses import replace

import numpy as np

from pincom.arrays import Floats, Ints
from pincom.ensemble.rows import chunks
from pincom.ensemble.study import Study
from pincom.learners.catalogue import BACKGROUND, GUARD
from pincom.learners.task import Task, sample_rows
from pincom.learners.views import ViewFitter, ViewPlan, reduce_view, transform
from pincom.scoring.kernels import Kernel
from pincom.scoring.panel import BLOCK_ROWS, Member, Opinions, Panel
from pincom.scoring.view import View

# Means, spreads and feature weights are learnt from a sample of about this many values.
_SAMPLED_VALUES, _LEAST_SAMPLED_ROWS = 8_000_000, 1000


def fit_panel(study: Study, fit: Ints, label: str) -> Panel:
    """`fit` holds places among the labelled rows; `label` sets this fold's random numbers."""
    fold = _Fold(study, fit, label)
    members = [fold.member(name, one.learn, one.view) for name, one in study.members.items()]
    centroids = fold.centroids()
    background = fold.background() if len(study.background) else None
    views = tuple(fold.views.values())
    return Panel(study.n_classes, views, tuple(members), centroids, background)


def consult(panel: Panel, rows: Floats) -> Opinions:
    """A panel's opinions of any number of normalised rows."""
    starts = range(0, max(len(rows), 1), BLOCK_ROWS)
    return Opinions.join([panel.opinions(rows[start : start + BLOCK_ROWS]) for start in starts])


class _Fold:
    """Fits each view once, when a member first needs it."""

    def __init__(self, study: Study, fit: Ints, label: str) -> None:
        self._study, self._label = study, label
        self._y, self._groups, self._places = study.y[fit], study.groups[fit], study.labelled[fit]
        most = max(_LEAST_SAMPLED_ROWS, _SAMPLED_VALUES // study.rows.width)
        self._sampled = sample_rows(self._y, most, study.rng(label, "sample"))
        self._sample = study.rows.take(self._places[self._sampled])
        self._fitter = ViewFitter(self._sample, self._y[self._sampled])
        self.views: dict[ViewPlan, View] = {}
        self._seen: dict[ViewPlan, Floats] = {}

    def member(self, name: str, learn: Callable[[Task], Kernel], plan: ViewPlan) -> Member:
        return self._fit(name, learn, plan, self._see(plan), self._y, self._groups)

    def centroids(self) -> Member:
        x, own = transform(self._view(GUARD.view), self._sample), self._sampled
        return self._fit("guard", GUARD.learn, GUARD.view, x, self._y[own], self._groups[own])

    def background(self) -> Member:
        # A view that is reduced for the members is reduced for the background too.
        alike = (plan for plan in self.views if replace(plan, components=None) == BACKGROUND.view)
        plan, extra = next(alike, BACKGROUND.view), self._study.background
        return self._fit(
            "background",
            BACKGROUND.learn,
            plan,
            np.vstack((self._see(plan), *self._parts(self._view(plan), extra))),
            np.append(self._y, np.full(len(extra), self._study.n_classes)),
            np.append(self._groups, self._groups.max() + 1 + np.arange(len(extra))),
        )

    def _fit(
        self,
        name: str,
        learn: Callable[[Task], Kernel],
        plan: ViewPlan,
        x: Floats,
        y: Ints,
        groups: Ints,
    ) -> Member:
        classes, codes = np.unique(y, return_inverse=True)
        kernel = learn(Task(x, codes, len(classes), groups, self._study.rng(self._label, name)))
        return Member(list(self.views).index(plan), kernel, classes)

    def _view(self, plan: ViewPlan) -> View:
        if plan not in self.views:
            view = self._fitter.fit(plan, self._study.columns(plan.block))
            if plan.components and len(view.keep) > plan.components + self._study.n_classes:
                means = self._class_means(view)
                view = reduce_view(view, self._sample, means, plan.components, self._study.seed)
            self.views[plan] = view
        return self.views[plan]

    def _class_means(self, view: View) -> Floats:
        classes = np.unique(self._y)
        own = [self._places[self._y == k] for k in classes]
        return np.array([sum(x.sum(axis=0) for x in self._parts(view, o)) / len(o) for o in own])

    def _see(self, plan: ViewPlan) -> Floats:
        if plan not in self._seen:
            self._seen[plan] = np.vstack(list(self._parts(self._view(plan), self._places)))
        return self._seen[plan]

    def _parts(self, view: View, places: Ints) -> Iterator[Floats]:
        rows = self._study.rows
        return (transform(view, rows.take(part)) for part in chunks(places, rows.width))
