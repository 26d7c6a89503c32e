"""Cho's study on any labelled matrix: single methods side by side, and his open questions."""

from collections.abc import Collection, Mapping, Sequence
from dataclasses import replace
from functools import partial
from typing import Any

import numpy as np
from joblib import delayed

from pincom.arrays import Ints, evenly
from pincom.errors import InputError
from pincom.evaluation.cho import questions
from pincom.evaluation.cho.holdout import Trial, average, class_measures
from pincom.evaluation.cho.questions import LEAST_CLASS_ROWS, Setting, each_member
from pincom.fit.learners.task import sample_rows
from pincom.fit.training_rows import TrainingRows
from pincom.fit.training_set import TrainingSet, prepare
from pincom.parallel import fitting_conditions, in_parallel
from pincom.progress import Progress, silent
from pincom.schemas.method import MethodOptions
from pincom.schemas.method_study import ClassMeasures, MethodStudy, StudyOptions

CHO_MEMBERS = (*(f"knn_cosine_{k}" for k in (1, 2, 5, 10, 15, 20, 25)), "cb", "nb")
# Cho settles on k = 10 for everything after his tables.
_MAIN_MEMBERS = ("knn_cosine_10", "cb", "nb")
_MOST_VALUES, _MOST_ROWS, _LEAST_ROWS = 20_000_000, 10_000, 1000

Runs = dict[tuple[str, str], list[Trial]]


def study_methods(
    X: Any,
    y: Any,
    groups: Any = None,
    options: StudyOptions | None = None,
    *,
    hierarchy: Mapping[str, Collection[int]] | None = None,
    feature_names: Sequence[str] | None = None,
    progress: Progress | None = None,
    n_jobs: int = -1,
) -> MethodStudy:
    """Compare methods as Cho does, with missing values as 0 and rows of unit length.

    Parameters
    ----------
    X, y, groups, feature_names, progress
        As for `PINComClassifier.fit`.
    hierarchy : mapping, optional
        The row numbers in each set of a catalogue whose names are dotted codes.
    """
    options = options or StudyOptions()
    method = MethodOptions(normalise=options.normalise, unlabelled="reference", seed=options.seed)
    with fitting_conditions():
        whole = prepare(X, y, groups, feature_names, method, options.members or CHO_MEMBERS)
        every, places = _in_chos_form(whole)
        main = {name: every.members[name] for name in _MAIN_MEMBERS if not options.members}
        data, percent = replace(every, members=main or every.members), options.train_percent
        plan = _plan(every, data, options)
        if hierarchy is not None:
            plan[questions.HIERARCHY] = _hierarchy_settings(data, percent, hierarchy, places)
        runs = {
            title: _run(title, settings, options.runs, n_jobs, progress or silent)
            for title, settings in plan.items()
            if settings
        }
    by_class = _by_class(data, list(whole.class_names), runs["methods"])
    results = {
        title: [average(*key, trials) for key, trials in found.items()]
        for title, found in runs.items()
    }
    methods, learning_curves = results.pop("methods"), results.pop("learning curves")
    sampled = f"A sample of {len(data.y):,} of the {len(whole.y):,} labelled rows was used."
    return MethodStudy(
        basis=f"{options.runs} stratified {percent}/{100 - percent} splits of {len(data.y):,} "
        "labelled rows, with missing values as 0 and rows of unit length",
        methods=methods,
        learning_curves=learning_curves,
        by_class=by_class,
        experiments=results,
        answers=questions.answers(methods, results, by_class),
        notes=[*data.notes, *([sampled] if len(data.y) < len(whole.y) else [])],
    )


def _in_chos_form(data: TrainingSet) -> tuple[TrainingSet, Ints]:
    """The same on a dense matrix of its own, and where each of its rows was in the user's."""
    most = int(np.clip(_MOST_VALUES // data.rows.width, _LEAST_ROWS, _MOST_ROWS))
    kept = sample_rows(data.y, most, data.rng("holdout sample"))
    places = np.append(data.labelled[kept], evenly(data.unlabelled, most))
    x = np.nan_to_num(data.rows.take(places).dense())
    x /= np.maximum(np.linalg.norm(x, axis=1, keepdims=True), 1e-300)
    return replace(
        data,
        rows=TrainingRows(x, ()),
        labelled=np.arange(len(kept)),
        y=data.y[kept],
        groups=np.unique(data.groups[kept], return_inverse=True)[1],
        copies=data.copies[kept],
        unlabelled=np.arange(len(kept), len(places)),
    ), places


def _plan(every: TrainingSet, data: TrainingSet, options: StudyOptions) -> dict[str, list[Setting]]:
    def on_all_parts(members: TrainingSet, percent: int) -> Setting:
        return Setting(str(percent), partial(each_member, members, percent, on_training=True))

    plan = {
        "methods": [on_all_parts(every, options.train_percent)],
        "learning curves": [on_all_parts(data, percent) for percent in range(10, 100, 10)],
    }
    if options.questions:
        plan |= questions.experiments(data, options.train_percent)
    return plan


def _hierarchy_settings(
    data: TrainingSet, percent: int, hierarchy: Mapping[str, Collection[int]], places: Ints
) -> list[Setting]:
    position = {place: at for at, place in enumerate(places.tolist())}
    sets = {
        name: sorted(position[row] for row in rows if row in position)
        for name, rows in hierarchy.items()
    }
    groups = np.append(data.groups, data.groups.max() + 1 + np.arange(len(data.unlabelled)))
    if settings := list(questions.hierarchy_levels(data, percent, sets, groups)):
        return settings
    raise InputError(
        f"At no level do two sets of the hierarchy each hold {LEAST_CLASS_ROWS} rows of the matrix "
        "that are in no other set. Check that its members are the matrix's ids, and that its sets "
        "are named by dotted codes such as 01 and 01.03.",
        "bad_hierarchy",
    )


def _run(title: str, settings: list[Setting], runs: int, n_jobs: int, progress: Progress) -> Runs:
    steps = [(setting, run) for setting in settings for run in range(runs)]
    results = in_parallel([delayed(one.trials)(run) for one, run in steps], n_jobs, title, progress)
    found: Runs = {}
    for trials, (setting, _) in zip(results, steps, strict=True):
        for method, trial in trials.items():
            found.setdefault((setting.name, method), []).append(trial)
    return found


def _by_class(data: TrainingSet, classes: list[str], runs: Runs) -> list[ClassMeasures]:
    sizes = np.bincount(data.y).tolist()
    pooled = {
        method: class_measures(np.sum([trial.test for trial in trials], axis=0)).T.tolist()
        for (_, method), trials in runs.items()
        if method in data.members
    }
    return [
        ClassMeasures(method=method, name=name, rows=rows, precision=precision, recall=recall)
        for method, measures in pooled.items()
        for name, rows, (_, precision, recall) in zip(classes, sizes, measures, strict=True)
    ]
