"""Cho's protocol: repeated stratified splits, judged by his three measures."""

import time
from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np

from pincom.arrays import Floats, Ints
from pincom.evaluation.measures import confusion_counts
from pincom.fit.learners.moments import class_moments
from pincom.fit.learners.task import Task, assign_folds
from pincom.fit.learners.views import ViewFitter, best_features
from pincom.fit.training_set import TrainingSet
from pincom.model.arithmetic import turned
from pincom.model.fitted_members import BLOCK_ROWS, Member
from pincom.model.kernels.distance import Neighbours, Points
from pincom.model.rows import Rows
from pincom.model.view import View
from pincom.parallel import one_blas_thread
from pincom.schemas.method_study import Measures, Result

_TENTHS = 10


@dataclass(frozen=True)
class Trial:
    """One method on one split. The confusion matrices are true class by predicted class."""

    test: Ints
    training_rows: int
    training: Ints | None = None
    seconds: tuple[float, float] | None = None  # to fit, and to predict the test rows


@dataclass(frozen=True)
class Fitted:
    """One member with its preprocessing, apart from any ensemble."""

    view: View
    member: Member
    n_classes: int

    def outputs(self, x: Rows) -> Floats:
        """Of shape (classes, rows); the highest is the member's class."""
        seen = (turned(self.view(x[i : i + BLOCK_ROWS])) for i in range(0, len(x), BLOCK_ROWS))
        return np.hstack([self.member(block, self.n_classes, -np.inf) for block in seen])

    def confusion(self, x: Rows, y: Ints) -> Ints:
        return confusion_counts(y, self.outputs(x).argmax(axis=0), self.n_classes)[:-1, :-1]

    def for_its_own_rows(self) -> Fitted:
        """As in Cho's tables, a training row is not its own nearest neighbour."""
        kernel = self.member.kernel
        if not isinstance(kernel, Neighbours) or len(kernel.labels) < 2:
            return self
        points = _OtherPoints(**vars(kernel.points))
        kernel = replace(kernel, points=points, count=min(kernel.count, len(kernel.labels) - 1))
        return replace(self, member=replace(self.member, kernel=kernel))


class _OtherPoints(Points):
    def squared_distances(self, x: Floats) -> Floats:
        distances = super().squared_distances(x)
        same = np.flatnonzero(distances <= 1e-5 * self.squared_norms[:, None])
        # Of a row and its duplicates, only one is the row itself.
        firsts = np.unique(same % x.shape[1], return_index=True)[1]
        distances.flat[same[firsts]] = np.inf
        return distances


def split(data: TrainingSet, run: int, percent: int) -> tuple[Ints, Ints]:
    """Rows to train on and to test on. Within a run, a larger share holds the smaller ones."""
    folds = assign_folds(data.y, data.groups, _TENTHS, data.rng("holdout", run))
    count = int(folds.max()) + 1
    trains = folds < np.clip(round(count * percent / 100), 1, count - 1)
    return np.flatnonzero(trains), np.flatnonzero(~trains)


def fit_alone(
    data: TrainingSet, name: str, x: Rows, y: Ints, groups: Ints, features: int | None = None
) -> Fitted:
    """Fit the member `name`, on only the `features` that best separate the classes if given."""
    one_blas_thread()
    recipe = data.members[name]
    columns = data.columns(recipe.view.block)
    if features is not None:
        columns = columns[best_features(class_moments(x.dense(), y).ratio[columns], features)]
    view = ViewFitter(x, y).fit(recipe.view, columns)
    classes, codes = np.unique(y, return_inverse=True)
    kernel = recipe.learn(Task(view(x), codes, len(classes), groups, data.rng(name)))
    return Fitted(view, Member(0, kernel, classes), data.n_classes)


def run_trial(
    data: TrainingSet,
    name: str,
    fit: Ints,
    held: Ints,
    features: int | None = None,
    on_training: bool = False,
) -> Trial:
    x, tested = data.rows.take(data.labelled[fit]), data.rows.take(data.labelled[held])
    start = time.thread_time()
    fitted = fit_alone(data, name, x, data.y[fit], data.groups[fit], features)
    middle = time.thread_time()
    test = fitted.confusion(tested, data.y[held])
    seconds = (middle - start, time.thread_time() - middle)
    training = fitted.for_its_own_rows().confusion(x, data.y[fit]) if on_training else None
    return Trial(test, len(fit), training, seconds)


def class_measures(confusion: Ints) -> Floats:
    """One-against-the-rest accuracy, precision and recall, of shape (3, classes)."""
    right, called, sizes = np.diag(confusion), confusion.sum(axis=0), confusion.sum(axis=1)
    accuracy = 1 - (called + sizes - 2 * right) / sizes.sum()
    return np.array([accuracy, right / np.maximum(called, 1), right / np.maximum(sizes, 1)])


def measure(confusion: Ints) -> Floats:
    """The fields of `Measures`, averaged over the classes that have rows here.

    Examples
    --------
    >>> measure(np.array([[2, 0, 0], [1, 1, 0], [0, 0, 1]])).round(3)
    array([0.867, 0.889, 0.833, 0.8  ])
    """
    macro = class_measures(confusion)[:, confusion.any(axis=1)].mean(axis=1)
    return np.append(macro, np.trace(confusion) / confusion.sum())


def average(setting: str, method: str, trials: Sequence[Trial]) -> Result:
    tests = np.array([measure(trial.test) for trial in trials])
    sizes = np.sum([trial.test for trial in trials], axis=(0, 2))
    result = Result(
        setting=setting,
        method=method,
        classes=len(sizes),
        training_rows=float(np.mean([trial.training_rows for trial in trials])),
        largest_class_share=sizes.max() / sizes.sum(),
        test=_named(tests.mean(axis=0)),
        test_sd=_named(tests.std(axis=0, ddof=1)),
        share_right_by_run=tests[:, -1].tolist(),
    )
    if pairs := [(t.training, t.training + t.test) for t in trials if t.training is not None]:
        training, both = np.mean([list(map(measure, pair)) for pair in pairs], axis=0)
        result.training, result.both = _named(training), _named(both)
    if seconds := [trial.seconds for trial in trials if trial.seconds]:
        result.fit_seconds, result.predict_seconds = np.median(seconds, axis=0).tolist()
    return result


def _named(values: Floats) -> Measures:
    return Measures(**dict(zip(Measures.model_fields, values.tolist(), strict=True)))
