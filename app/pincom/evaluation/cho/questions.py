"""Cho's open questions, each as an experiment on the same splits."""

from collections import Counter
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import partial

import numpy as np

from pincom.arrays import Ints, evenly
from pincom.evaluation.cho.holdout import Trial, fit_alone, run_trial, split
from pincom.evaluation.comparators import COMPARATORS
from pincom.evaluation.double import predict_split
from pincom.evaluation.measures import confusion_counts
from pincom.evaluation.predictions import PINCOM
from pincom.fit.cross_validation import Rounds
from pincom.fit.training_set import TrainingSet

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


def combining(data: TrainingSet, percent: int) -> Iterator[Setting]:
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


def feature_selection(data: TrainingSet, percent: int) -> Iterator[Setting]:
    width = data.rows.width
    for count in sorted({max(width // part, min(width, 2)) for part in (1, 2, 4, 10, 100)})[::-1]:
        yield Setting(f"{count} features", partial(each_member, data, percent, features=count))


def unlabelled_rows(data: TrainingSet, percent: int) -> Iterator[Setting]:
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


def class_size(data: TrainingSet, percent: int) -> Iterator[Setting]:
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


def class_count(data: TrainingSet, percent: int) -> Iterator[Setting]:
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
