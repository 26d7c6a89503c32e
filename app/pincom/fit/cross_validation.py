"""Step A1: fit the members fold by fold, and predict the held-out rows, whole and masked."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass, replace
from functools import partial
from itertools import zip_longest
from operator import call
from typing import NamedTuple, Self

import numpy as np
from joblib import delayed

from pincom.arrays import Floats, Ints, dense_rows
from pincom.fit.learners.catalogue import BACKGROUND, GUARD_VIEW
from pincom.fit.learners.distance import fit_centroids
from pincom.fit.learners.reduction import reduce_view
from pincom.fit.learners.task import Task, assign_folds, sample_rows
from pincom.fit.learners.views import ViewFitter, ViewPlan
from pincom.fit.members import WIDE_FEATURES
from pincom.fit.missingness import MASKED_SHARES, hide
from pincom.fit.training_set import TrainingSet
from pincom.model.coverage import Coverage
from pincom.model.fitted_members import DistanceGuard, FittedMembers, Member
from pincom.model.kernels import Kernel
from pincom.model.normalise import normalise
from pincom.model.rows import Rows
from pincom.model.scores import MemberOutputs
from pincom.model.view import View
from pincom.parallel import in_parallel, in_threads, local_threads, one_blas_thread
from pincom.progress import Progress

# Each case of missingness is measured on about this many predictions, from the first two rounds.
_MASKED_PREDICTIONS, _MASKED_ROUNDS = 4000, 2
_Work = Callable[[], Member]

# Means, spreads and feature weights are learnt from a sample of about this many values.
_SAMPLED_VALUES, _LEAST_SAMPLED_ROWS = 8_000_000, 1000


@dataclass(frozen=True)
class OutOfFold:
    """Predictions at one missingness: `rows` are places among the labelled rows, with repeats."""

    rows: Ints
    outputs: MemberOutputs

    @classmethod
    def join(cls, parts: list[Self]) -> Self:
        rows = np.concatenate([part.rows for part in parts])
        return cls(rows, MemberOutputs.join([part.outputs for part in parts]))


class Rounds(NamedTuple):
    folds: int
    repeats: int


def choose_rounds(data: TrainingSet, preset: str, folds: int | None, repeats: int | None) -> Rounds:
    """More folds and repeats steady a small table's curves, and add little to a large one's."""
    rows, groups = len(data.y), int(data.groups.max()) + 1
    if preset == "paper":
        return Rounds(min(folds or 10, groups), repeats or 10)
    few = 600 if data.rows.width > WIDE_FEATURES else 1500
    folds = min(folds or (10 if rows <= few else 5 if rows <= 5000 else 3), groups)
    return Rounds(folds, repeats or (1 if folds == groups else int(np.clip(900 // rows, 1, 3))))


def cross_validate(
    data: TrainingSet, coverage: Coverage, rounds: Rounds, n_jobs: int, progress: Progress
) -> tuple[FittedMembers, list[OutOfFold]]:
    """The members fitted on all rows, and the out-of-fold predictions at each missingness."""
    folds, repeats = min(rounds.folds, int(data.groups.max()) + 1), rounds.repeats
    # A tall table has few folds. Cores beyond them fit a fold's members side by side.
    threads = max(1, local_threads(n_jobs) // (folds * repeats + 1))
    tasks = [delayed(_fit_all)(data, threads)]
    for repeat in range(repeats):
        assigned = assign_folds(data.y, data.groups, folds, data.rng("folds", repeat))
        masked = _MASKED_PREDICTIONS // folds if repeat < _MASKED_ROUNDS else 0
        tasks += [
            delayed(_run_fold)(data, coverage, assigned, fold, masked, f"{repeat}.{fold}", threads)
            for fold in range(folds)
        ]
    members, *by_fold = in_parallel(tasks, n_jobs, "cross-validating", progress)
    return members, [OutOfFold.join(list(filter(None, parts))) for parts in zip_longest(*by_fold)]


def _fit_all(data: TrainingSet, threads: int) -> FittedMembers:
    one_blas_thread()
    return fit_members(data, np.arange(len(data.y)), "all", threads)


def _run_fold(
    data: TrainingSet,
    coverage: Coverage,
    assigned: Ints,
    fold: int,
    masked_rows: int,
    label: str,
    threads: int,
) -> list[OutOfFold]:
    one_blas_thread()
    members = fit_members(data, np.flatnonzero(assigned != fold), label, threads)
    rows, held = data.rows, np.flatnonzero(assigned == fold)
    found = [OutOfFold(held, rows.outputs(members, data.labelled[held]))]
    if masked_rows:
        rng = data.rng(label, "masks")
        held = rng.permutation(held)[:masked_rows]
        raw = dense_rows(rows.matrix, data.labelled[held])
        noise = rng.random(raw.shape, dtype=np.float32)
        for missingness in range(1, len(coverage.patterns) * len(MASKED_SHARES)):
            hidden = normalise(rows.normalisers, Rows.of(hide(raw, coverage, missingness, noise)))
            found.append(OutOfFold(held, members.outputs(hidden)))
    return found


def fit_members(data: TrainingSet, fit: Ints, label: str, threads: int = 1) -> FittedMembers:
    """`fit` holds places among the labelled rows; `label` sets this fold's random numbers."""
    fold = _Fold(data, fit, label)
    works = [fold.member(name, one.learn, one.view) for name, one in data.members.items()]
    guard = fold.guard()
    if len(data.background):
        works.append(fold.background())
    members = in_threads(call, works, threads)
    background = members.pop() if len(data.background) else None
    return FittedMembers(
        data.n_classes, tuple(fold.views.values()), tuple(members), guard, background
    )


class _Fold:
    """Fits each view once, when a member first needs it, and hands back the member's fitting."""

    def __init__(self, data: TrainingSet, fit: Ints, label: str) -> None:
        self._study, self._label = data, label
        self._y, self._groups, self._places = data.y[fit], data.groups[fit], data.labelled[fit]
        most = max(_LEAST_SAMPLED_ROWS, _SAMPLED_VALUES // data.rows.width)
        self._sampled = sample_rows(self._y, most, data.rng(label, "sample"))
        self._sample = data.rows.take(self._places[self._sampled])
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
