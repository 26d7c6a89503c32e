"""Cho's open questions, each an experiment on the same splits, and a sentence on its outcome."""

from collections import Counter
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import partial
from operator import attrgetter

import numpy as np
from scipy.stats import spearmanr

from pincom.arrays import Ints, evenly
from pincom.evaluation.cho.holdout import Trial, fit_alone, run_trial, split
from pincom.evaluation.comparators import COMPARATORS
from pincom.evaluation.double import predict_split
from pincom.evaluation.measures import confusion_counts
from pincom.evaluation.predictions import PINCOM
from pincom.fit.cross_validation import Rounds
from pincom.fit.training_set import TrainingSet
from pincom.schemas.method_study import ClassMeasures, Result

BEST_METHOD = "Which method is best?"
COMBINING = "Does combining help?"
SELECTION = "Does feature selection help?"
UNLABELLED = "Do unlabelled rows help?"
CLASS_SIZE = "How does class size matter?"
CLASS_COUNT = "How does the number of classes matter?"
HIERARCHY = "How does the level of the hierarchy matter?"

ALONE, COMBINED, ALL_ROWS = "alone", "combined", "all rows"
WITH_UNLABELLED = ", with unlabelled rows"
LEAST_CLASS_ROWS = 10
_INNER = Rounds(5, 1)
_LABELLED_PERCENTS = (10, 30)
_MOST_LEVELS = 6


@dataclass(frozen=True)
class Setting:
    """One line of an experiment: given a run's number, `trials` gives each method's result."""

    name: str
    trials: Callable[[int], dict[str, Trial]]


def each_member(
    data: TrainingSet,
    percent: int,
    run: int,
    features: int | None = None,
    on_training: bool = False,
) -> dict[str, Trial]:
    fit, held = split(data, run, percent)
    return {name: run_trial(data, name, fit, held, features, on_training) for name in data.members}


def experiments(data: TrainingSet, percent: int) -> dict[str, list[Setting]]:
    """The settings for each question that needs nothing but the data."""
    asked = {
        COMBINING: _combining,
        SELECTION: _feature_selection,
        UNLABELLED: _unlabelled_rows,
        CLASS_SIZE: _class_size,
        CLASS_COUNT: _class_count,
    }
    return {question: list(settings(data, percent)) for question, settings in asked.items()}


def answers(
    methods: list[Result], results: dict[str, list[Result]], by_class: list[ClassMeasures]
) -> dict[str, str]:
    wording: dict[str, Callable[[Sequence[Result]], str]] = {
        COMBINING: _answer_combining,
        SELECTION: _answer_feature_selection,
        UNLABELLED: _answer_unlabelled_rows,
        CLASS_SIZE: partial(_answer_class_size, by_class=by_class),
        CLASS_COUNT: _answer_by_setting,
        HIERARCHY: _answer_by_setting,
    }
    answered = {question: wording[question](found) for question, found in results.items()}
    return {BEST_METHOD: _answer_best_method(methods)} | answered


def _answer_best_method(results: Sequence[Result]) -> str:
    best = {
        measure: max(results, key=attrgetter(f"test.{measure}"))
        for measure in ("accuracy", "precision", "recall")
    }
    parts = [f"{one.method} on {n} ({getattr(one.test, n):.1%})" for n, one in best.items()]
    quickest = min(results, key=lambda one: (one.fit_seconds or 0) + (one.predict_seconds or 0))
    return f"Best on test rows: {', '.join(parts)}. Quickest to fit and predict: {quickest.method}."


def _combining(data: TrainingSet, percent: int) -> Iterator[Setting]:
    if len(data.members) > 1 and len(split(data, 0, percent)[0]) > 1:
        yield Setting(ALONE, partial(each_member, data, percent))
        yield Setting(COMBINED, partial(_combined, data, percent))


def _combined(data: TrainingSet, percent: int, run: int) -> dict[str, Trial]:
    fit, held = split(data, run, percent)
    found = predict_split(data, held, _INNER, f"holdout {run}")
    classes = (found["predicted"], *found["comparator_classes"])
    return {
        name: Trial(confusion_counts(data.y[held], own, data.n_classes)[:-1, :-1], len(fit))
        for name, own in zip((PINCOM, *COMPARATORS), classes, strict=True)
    }


def _answer_combining(results: Sequence[Result]) -> str:
    single = _best([one for one in results if one.setting == ALONE])
    changes = (f"{one.method} {_change(one, single)}" for one in results if one.setting == COMBINED)
    return (
        f"Against the best single method ({single.method}, {single.test.share_right:.1%} right): "
        f"{'; '.join(changes)}."
    )


def _feature_selection(data: TrainingSet, percent: int) -> Iterator[Setting]:
    width = data.rows.width
    for count in sorted({max(width // part, min(width, 2)) for part in (1, 2, 4, 10, 100)})[::-1]:
        yield Setting(f"{count} features", partial(each_member, data, percent, features=count))


def _answer_feature_selection(results: Sequence[Result]) -> str:
    changes = [
        f"{method} with {_best(fewer).setting} {_change(_best(fewer), whole)}"
        for method, (whole, *fewer) in _grouped(results, "method").items()
        if fewer
    ]
    if not changes:
        return "There are too few features to select from."
    return f"The best selection in hindsight, against all features: {'; '.join(changes)}."


def _unlabelled_rows(data: TrainingSet, percent: int) -> Iterator[Setting]:
    """Hide most training labels, and learn from those rows or not; then use the table's own."""
    own = [percent] if len(data.unlabelled) else []
    for kept in [share for share in _LABELLED_PERCENTS if share < percent] + own:
        name = f"{kept}% labelled"
        yield Setting(name, partial(_self_trained, data, percent, kept, False))
        yield Setting(name + WITH_UNLABELLED, partial(_self_trained, data, percent, kept, True))


def _self_trained(
    data: TrainingSet, percent: int, kept: int, used: bool, run: int
) -> dict[str, Trial]:
    """Add the surer half of each class's calls on unlabelled rows as labels, and fit again."""
    (training, held), fit = split(data, run, percent), split(data, run, kept)[0]
    hidden = data.labelled[np.setdiff1d(training, fit)]
    places = np.append(hidden, evenly(data.unlabelled, len(data.y)))
    if not used or not len(places):
        return {name: run_trial(data, name, fit, held) for name in data.members}
    x, pool, tested = map(data.rows.take, (data.labelled[fit], places, data.labelled[held]))
    y, groups, trials = data.y[fit], data.groups[fit], {}
    for name in data.members:
        outputs = fit_alone(data, name, x, y, groups).outputs(pool)
        guesses, ranked = outputs.argmax(axis=0), np.sort(outputs, axis=0)
        surest = np.argsort(ranked[-2] - ranked[-1], kind="stable")
        by_class = (surest[guesses[surest] == k] for k in range(data.n_classes))
        added = np.concatenate([own[: len(own) // 2] for own in by_class])
        again = fit_alone(
            data,
            name,
            data.rows.take(np.append(data.labelled[fit], places[added])),
            np.append(y, guesses[added]),
            np.append(groups, groups.max() + 1 + added),
        )
        trials[name] = Trial(again.confusion(tested, data.y[held]), len(fit) + len(added))
    return trials


def _answer_unlabelled_rows(results: Sequence[Result]) -> str:
    plain = {(one.setting + WITH_UNLABELLED, one.method): one for one in results}
    changes = (
        f"{one.method} at {before.setting} {_change(one, before)}"
        for one in results
        if (before := plain.get((one.setting, one.method)))
    )
    return f"Self-training on unlabelled rows: {'; '.join(changes)}."


def _class_size(data: TrainingSet, percent: int) -> Iterator[Setting]:
    """Cut every class down to one size in training; the test rows stay the same."""
    yield Setting(ALL_ROWS, partial(each_member, data, percent))
    sizes = np.bincount(data.y) * percent // 100
    for most in sorted({int(np.median(sizes)), int(sizes.min()), int(sizes.min()) // 4})[::-1]:
        if 2 <= most < sizes.max():
            yield Setting(f"at most {most} rows a class", partial(_capped, data, percent, most))


def _capped(data: TrainingSet, percent: int, most: int, run: int) -> dict[str, Trial]:
    fit, held = split(data, run, percent)
    fit = data.rng("cap", run).permutation(fit)
    fit = np.concatenate([fit[data.y[fit] == k][:most] for k in range(data.n_classes)])
    return {name: run_trial(data, name, fit, held) for name in data.members}


def _answer_class_size(results: Sequence[Result], by_class: Sequence[ClassMeasures]) -> str:
    parts = []
    for method, (whole, *capped) in _grouped(results, "method").items():
        sizes, recalls = zip(
            *((c.rows, c.recall) for c in by_class if c.method == method), strict=True
        )
        if len(sizes) > 2 and len(set(sizes)) > 1 and len(set(recalls)) > 1:
            link = spearmanr(sizes, recalls).statistic
            parts.append(f"{method}: class size and recall have a rank correlation of {link:+.2f}.")
        parts += [
            f"With {one.setting}, {method}'s macro recall goes from {whole.test.recall:.1%} to "
            f"{one.test.recall:.1%}."
            for one in capped[:1]
        ]
    return " ".join(parts) or "The classes are too few, or too alike in size, to tell."


def _class_count(data: TrainingSet, percent: int) -> Iterator[Setting]:
    largest = np.argsort(-np.bincount(data.y), kind="stable")
    for count in np.unique(np.rint(np.geomspace(2, data.n_classes, 5)).astype(int)):
        kept = np.flatnonzero(np.isin(data.y, largest[:count]))
        fewer = _relabelled(data, data.labelled[kept], data.y[kept], data.groups[kept])
        if fewer.groups.any():
            yield Setting(f"the {count} largest classes", partial(each_member, fewer, percent))


def hierarchy_levels(
    data: TrainingSet, percent: int, sets: Mapping[str, Sequence[int]], groups: Ints
) -> Iterator[Setting]:
    """One labelling for each depth of dotted set names, such as 01, 01.03 and 01.03.16.

    `sets` holds places in the data's matrix, and `groups` has one entry for each of its rows. A
    row is labelled where it lies in exactly one set of that depth.
    """
    for depth in range(_MOST_LEVELS):
        level = [rows for name, rows in sets.items() if name.count(".") == depth]
        homes = Counter(row for rows in level for row in rows)
        own = ([row for row in rows if homes[row] == 1] for rows in level)
        if len(classes := [rows for rows in own if len(rows) >= LEAST_CLASS_ROWS]) > 1:
            places = np.concatenate(classes)
            y = np.repeat(np.arange(len(classes)), list(map(len, classes)))
            deeper = _relabelled(data, places, y, groups[places])
            if deeper.groups.any():
                yield Setting(f"level {depth + 1}", partial(each_member, deeper, percent))


def _relabelled(data: TrainingSet, places: Ints, y: Ints, groups: Ints) -> TrainingSet:
    classes, y = np.unique(y, return_inverse=True)
    return replace(
        data,
        labelled=places,
        y=y,
        groups=np.unique(groups, return_inverse=True)[1],
        copies=np.ones(len(y), np.int64),
        classes=classes,
    )


def _answer_by_setting(results: Sequence[Result]) -> str:
    parts = (
        f"{one.setting}: {one.test.share_right:.1%} ({one.method}; the largest of {one.classes} "
        f"classes holds {one.largest_class_share:.1%})"
        for one in map(_best, _grouped(results, "setting").values())
    )
    return f"The best share right with {'; '.join(parts)}."


def _best(results: Sequence[Result]) -> Result:
    return max(results, key=lambda one: one.test.share_right)


def _grouped(results: Sequence[Result], field: str) -> dict[str, list[Result]]:
    names = dict.fromkeys(getattr(one, field) for one in results)
    return {name: [one for one in results if getattr(one, field) == name] for name in names}


def _change(after: Result, before: Result) -> str:
    gains = np.subtract(after.share_right_by_run, before.share_right_by_run)
    return f"{100 * gains.mean():+.1f} points (better in {(gains > 0).sum()} of {len(gains)} runs)"
