"""Fit every member, with its preprocessing, on one fold's training rows."""

from collections.abc import Callable, Iterator
from dataclasses import replace
from functools import partial
from operator import call

import numpy as np

from pincom.arrays import Floats, Ints
from pincom.ensemble.study import Study
from pincom.learners.catalogue import BACKGROUND, GUARD_VIEW
from pincom.learners.centroids import fit_centroids
from pincom.learners.reduction import reduce_view
from pincom.learners.task import Task, sample_rows
from pincom.learners.views import ViewFitter, ViewPlan
from pincom.scoring.kernels import Kernel
from pincom.scoring.panel import DistanceGuard, Member, Panel
from pincom.scoring.view import View
from pincom.threads import in_threads

_Work = Callable[[], Member]

# Means, spreads and feature weights are learnt from a sample of about this many values.
_SAMPLED_VALUES, _LEAST_SAMPLED_ROWS = 8_000_000, 1000


def fit_panel(study: Study, fit: Ints, label: str, threads: int = 1) -> Panel:
    """`fit` holds places among the labelled rows; `label` sets this fold's random numbers."""
    fold = _Fold(study, fit, label)
    works = [fold.member(name, one.learn, one.view) for name, one in study.members.items()]
    guard = fold.guard()
    if len(study.background):
        works.append(fold.background())
    members = in_threads(call, works, threads)
    background = members.pop() if len(study.background) else None
    return Panel(study.n_classes, tuple(fold.views.values()), tuple(members), guard, background)


class _Fold:
    """Fits each view once, when a member first needs it, and hands back the member's fitting."""

    def __init__(self, study: Study, fit: Ints, label: str) -> None:
        self._study, self._label = study, label
        self._y, self._groups, self._places = study.y[fit], study.groups[fit], study.labelled[fit]
        most = max(_LEAST_SAMPLED_ROWS, _SAMPLED_VALUES // study.rows.width)
        self._sampled = sample_rows(self._y, most, study.rng(label, "sample"))
        self._sample = study.rows.take(self._places[self._sampled])
        self._fitter = ViewFitter(self._sample, self._y[self._sampled])
        self.views: dict[ViewPlan, View] = {}
        self._seen: dict[ViewPlan, Floats] = {}

    def member(self, name: str, learn: Callable[[Task], Kernel], plan: ViewPlan) -> _Work:
        plan = self._plain(plan)
        return partial(self._fit, name, learn, plan, self._see(plan), self._y, self._groups)

    def guard(self) -> DistanceGuard:
        plan, whole = self._plain(GUARD_VIEW), len(self._sampled) == len(self._y)
        x = self._see(plan) if whole else self._view(plan)(self._sample)
        classes, codes = np.unique(self._y[self._sampled], return_inverse=True)
        return DistanceGuard(list(self.views).index(plan), fit_centroids(x, codes), classes)

    def background(self) -> _Work:
        # A view that is reduced for the members is reduced for the background too.
        wanted = self._plain(BACKGROUND.view)
        alike = (plan for plan in self.views if replace(plan, components=None) == wanted)
        plan, extra = next(alike, wanted), self._study.background
        return partial(
            self._fit,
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
        rng, held_out = self._study.rng(self._label, name), len(self._study.y) - len(self._y)
        kernel = learn(Task(x, codes, len(classes), groups, rng, held_out))
        return Member(list(self.views).index(plan), kernel, classes)

    def _plain(self, plan: ViewPlan) -> ViewPlan:
        """Without a limit that the table does not reach, so that equal views are one."""
        idle = (plan.most_features or 0) >= self._study.rows.width
        return replace(plan, most_features=None) if idle else plan

    def _view(self, plan: ViewPlan) -> View:
        if plan not in self.views:
            view = self._fitter.fit(plan, self._study.columns(plan.block))
            if plan.components and len(view.keep) > plan.components + self._study.n_classes:
                parts = partial(self._study.rows.parts, self._places)
                view, self._seen[plan] = reduce_view(
                    view, self._sample, parts, self._y, plan.components, self._study.seed
                )
            self.views[plan] = view
        return self.views[plan]

    def _see(self, plan: ViewPlan) -> Floats:
        view = self._view(plan)
        if plan not in self._seen:
            self._seen[plan] = np.vstack(list(self._parts(view, self._places)))
        return self._seen[plan]

    def _parts(self, view: View, places: Ints) -> Iterator[Floats]:
        return map(view, self._study.rows.parts(places))
