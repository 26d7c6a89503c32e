"""Tune an RBF support vector machine, and fit a sigmoid for each pair of classes.

LIBSVM does the fitting, through scikit-learn. Its own probabilities are deprecated there, and
their inner folds know neither groups nor which rows are copies.
"""

from dataclasses import dataclass

import numpy as np
from scipy.special import expit
from sklearn import config_context
from sklearn.svm import SVC

from pincom.arrays import Floats, Ints
from pincom.fit.learners.distance import entries, fit_neighbours, pairwise_squared
from pincom.fit.learners.task import Task
from pincom.model.kernels.distance import Neighbours, Points
from pincom.model.kernels.svm import CoupledSvm, to_gaussian

MOST_SVM_ROWS = 3000
_MOST_TUNING_ROWS = 800
# Pairs of gamma, in units of 1 / features, and C. Smoother kernels need the larger C.
SETTINGS = ((1.0, 1.0), (1.0, 8.0), (0.25, 4.0), (0.25, 32.0), (3.0, 4.0))
_NEWTON_STEPS = 25


def fit_svm(
    task: Task, oversample: bool, settings: tuple[tuple[float, float], ...] = SETTINGS
) -> CoupledSvm | Neighbours:
    """A row copied `m` times is fitted as one row of weight `m`, which is the same machine."""
    if task.n_classes == 1:  # a fold of a tiny table; any voter gives the only answer there is
        return fit_neighbours(task, 1, by_cosine=False)
    task = task.at_most(MOST_SVM_ROWS)
    problem = _Problem(task, oversample)
    gamma, cost = settings[0]
    if len(settings) > 1:
        small = task.at_most(_MOST_TUNING_ROWS)
        tuning = problem if small is task else _Problem(small, oversample)
        gamma, cost = max(settings, key=lambda setting: tuning.hits(*setting))
    similarity = problem.similarity(gamma)
    machine = problem.fit(similarity, np.arange(len(task.y)), cost)
    slopes, offsets = problem.sigmoids(problem.held_out_decisions(similarity, cost, folds=5))
    return CoupledSvm(
        Points.of(task.x[machine.support]),
        gamma / task.x.shape[1],
        machine.class_starts,
        machine.coefficients,
        slopes,
        offsets + slopes * machine.intercepts,
    )


@dataclass(frozen=True)
class _Machine:
    """A decision value is positive for the first class of its pair."""

    classes: Ints
    support: Ints
    class_starts: Ints
    coefficients: Floats
    intercepts: Floats

    def decisions(self, similarity: Floats) -> Floats:
        """Of shape (rows, pairs), from the rows' similarity to the support vectors."""
        slices = map(slice, self.class_starts[:-1], self.class_starts[1:], strict=True)
        sums = np.stack([similarity[:, own] @ self.coefficients[own] for own in slices], axis=1)
        first, second = np.triu_indices(len(self.classes), 1)
        return np.asarray(sums[:, first, second - 1] + sums[:, second, first] + self.intercepts)


class _Problem:
    def __init__(self, task: Task, oversample: bool) -> None:
        self._task = task
        self._squared = pairwise_squared(task.x, task.x)
        self._copies = task.oversampled().astype(float) if oversample else np.ones(len(task.y))
        self._first, self._second = np.triu_indices(task.n_classes, 1)
        self._folds = {count: list(task.inner_folds(count)) for count in (3, 5)}

    def similarity(self, gamma: float) -> Floats:
        values = self._squared.copy()
        to_gaussian(values, gamma / self._task.x.shape[1])
        return values

    def fit(self, similarity: Floats, rows: Ints, cost: float) -> _Machine:
        with config_context(assume_finite=True, skip_parameter_validation=True):
            model = SVC(C=cost, kernel="precomputed", random_state=0).fit(
                entries(similarity, rows, rows), self._task.y[rows], self._copies[rows]
            )
        sign = -1 if len(model.classes_) == 2 else 1  # scikit-learn flips a binary machine
        return _Machine(
            model.classes_,
            rows[model.support_],
            np.cumsum([0, *model.n_support_], dtype=np.int64),
            np.ascontiguousarray(sign * model.dual_coef_.T),
            sign * model.intercept_,
        )

    def held_out_decisions(self, similarity: Floats, cost: float, folds: int) -> Floats:
        """Of shape (rows, pairs). A class that a fold lacks loses its pairs there."""
        decisions = np.zeros((len(similarity), len(self._first)))
        for fit, held in self._folds[folds]:
            seen = np.bincount(self._task.y[fit], minlength=self._task.n_classes) > 0
            decisions[held] = seen[self._first] * 1.0 - seen[self._second]
            if seen.sum() > 1:
                machine = self.fit(similarity, fit, cost)
                pairs = np.flatnonzero(seen[self._first] & seen[self._second])
                decisions[held[:, None], pairs] = machine.decisions(
                    entries(similarity, held, machine.support)
                )
        return decisions

    def hits(self, gamma: float, cost: float) -> float:
        """The weight of the held-out rows whose class wins the most pairs."""
        wins = self.held_out_decisions(self.similarity(gamma), cost, folds=3) > 0
        classes = np.eye(self._task.n_classes)
        votes = wins @ classes[self._first] + ~wins @ classes[self._second]
        return float(self._copies @ (votes.argmax(axis=1) == self._task.y))

    def sigmoids(self, decisions: Floats) -> tuple[Floats, Floats]:
        """Platt's slope and offset for every pair at once, by damped Newton steps."""
        y, sizes = self._task.y[:, None], self._task.class_sizes
        row, pair = np.nonzero((y == self._first) | (y == self._second))
        value, weight, own = decisions[row, pair], self._copies[row], self._task.y[row]
        certainty = (sizes[own] + 1) / (sizes[own] + 2)
        target = np.where(own == self._first[pair], certainty, 1 - certainty)
        slopes, offsets = np.zeros((2, len(self._first)))
        for _ in range(_NEWTON_STEPS):
            win = expit(-(slopes[pair] * value + offsets[pair]))
            error, curve = weight * (target - win), weight * win * (1 - win)
            terms = (error * value, error, curve * value**2, curve * value, curve)
            sums: list[Floats] = [np.asarray(np.bincount(pair, term)) for term in terms]
            by_slope, by_offset, aa, ab, bb = sums
            aa, bb = aa + 1e-6, bb + 1e-6
            change = np.array([bb * by_slope - ab * by_offset, aa * by_offset - ab * by_slope])
            change /= aa * bb - ab**2
            slopes, offsets = (slopes, offsets) - change / np.maximum(1, abs(change).max(0) / 2)
            if np.abs(change).max() < 1e-4:
                break
        return slopes, offsets
