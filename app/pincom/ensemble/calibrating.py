"""From out-of-fold opinions to PIN curves, confidence, guards and precision levels.

Whatever judges a score is fitted on scores that had not seen their own row: the rows are split
once more, and each part is scored by curves fitted on the others.
"""

from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import partial

import numpy as np

from pincom.arrays import Bools, Floats, Ints, evenly
from pincom.calibration.level import (
    CLASS_RISK,
    OVERALL_RISK,
    Tails,
    Trials,
    error_correlation,
    measure_tails,
)
from pincom.calibration.limits import separating_limit, upper_limit
from pincom.calibration.logistic import Shrinkage, fit_class_logistic
from pincom.calibration.pin import class_precision_indices, precision_index
from pincom.calibration.pool import fit_pool
from pincom.calibration.sharpness import fit_sharpness
from pincom.ensemble.cross_validation import OutOfFold
from pincom.ensemble.held_out import HeldOut
from pincom.ensemble.study import Study
from pincom.learners.task import TALL_ROWS, assign_folds
from pincom.scoring.combination import Combination
from pincom.scoring.confidence import Confidence, Levels, floored_logs, weigh
from pincom.scoring.curves import Curves
from pincom.scoring.panel import Opinions, Panel, temper
from pincom.scoring.regime import LIKELY, Regime
from pincom.scoring.scores import Scores
from pincom.threads import in_threads

# A class of at most this many independent rows is called only on its own evidence.
TINY_CLASS = 5
_PARTS, _NO_PART = 5, -1
_MOST_UNLABELLED_ROWS = 6000
_MOST_FITTED_VALUES = 400_000
# The share of ordinary calls that the distance guard is expected to withhold.
_GUARD_COST = 0.013
_LEAST_GUARD_ROWS = 30
# The most that the background guard may withhold of the calls on labelled rows.
_MOST_BACKGROUND_COST = 0.15
_CONFIDENCE_SHRINKAGE = Shrinkage(
    first_slope=1, intercept=0.5, slopes=2.5, class_intercepts=10, class_slopes=30
)


def fit_sharpnesses(study: Study, panel: Panel, whole: OutOfFold) -> tuple[float | None, ...]:
    """A temperature for each member that gives scores."""
    kept = evenly(np.arange(len(whole.rows)), _MOST_FITTED_VALUES // study.n_classes)
    truth = study.y[whole.rows[kept]]
    return tuple(
        fit_sharpness(outputs[:, kept], truth, len(study.y))[0]
        if member.kernel.gives_scores
        else None
        for member, outputs in zip(panel.members, whole.opinions.outputs, strict=True)
    )


def consult_unlabelled(
    study: Study, panel: Panel, sharpness: tuple[float | None, ...]
) -> Opinions | None:
    """Opinions of unlabelled rows that the background class has not seen; None without one."""
    if not len(study.background):
        return None
    unseen = evenly(np.setdiff1d(study.unlabelled, study.background), _MOST_UNLABELLED_ROWS)
    opinions = study.rows.consult(panel, unseen)
    temper(opinions.outputs, sharpness)
    return opinions


def fit_combination(probabilities: Floats, truth: Ints) -> Combination:
    """PIN curves from held-out probabilities of shape (members, classes, predictions)."""
    correct = probabilities.argmax(axis=1) == truth
    pins = Curves.of(map(precision_index, probabilities.max(axis=1), correct, strict=True))
    return Combination(pins, np.argsort(-correct.sum(axis=1), kind="stable"))


def tiny_classes(study: Study) -> Bools:
    return np.asarray(np.bincount(study.y, 1 / study.copies, study.n_classes) < TINY_CLASS + 0.5)


@dataclass(frozen=True)
class Calibrated:
    regime: Regime
    held_out: HeldOut
    pooled_tails: Tails  # of all calls, whatever their class


class Calibrator:
    """Holds what the regimes share: the split into parts, the PIN curves and the pools."""

    def __init__(
        self, study: Study, whole: OutOfFold, unlabelled: Opinions | None = None, threads: int = 1
    ) -> None:
        """`unlabelled` is what `consult_unlabelled` gives; it sets the background guard."""
        # On a small table the steps are too short for threads to share.
        self._threads = threads if len(study.y) > TALL_ROWS else 1
        self._study = study
        self._tiny = tiny_classes(study)
        self._part_of = assign_folds(study.y, study.groups, _PARTS, study.rng("parts"))
        self._parts = range(self._part_of.max() + 1)
        probabilities, truth = whole.opinions.outputs, study.y[whole.rows]

        def combine(part: int) -> Combination:
            others = self._part_of[whole.rows] != part
            return fit_combination(probabilities[:, :, others], truth[others])

        self._combinations = self._without_each_part(combine)
        self.combination = self._combinations[_NO_PART]
        self._pools: dict[tuple[int, bytes], tuple[Floats, Floats]] = {}
        self._background_limit = np.inf
        if unlabelled is not None:
            self._background_limit = self._fit_background_limit(whole, unlabelled)

    def calibrate(self, found: OutOfFold, active: Bools) -> Calibrated:
        """Fit one regime, from opinions that are probabilities by now. Fuller regimes go first."""
        study, opinions, rows = self._study, found.opinions, found.rows
        truth, groups, weights = study.y[rows], study.groups[rows], self._weights(rows)
        drafts = self._without_each_part(partial(self._draft, found, active))
        scores = self._cross_judge(found, drafts)
        distances = np.take_along_axis(opinions.distances, scores.predicted[None], axis=0)[0]
        likely = scores.confidence >= LIKELY
        limits = np.array([_distance_limit(distances, rows, own) for own in (~likely, likely)])
        passes = (scores.guard == 0) & (distances <= limits[likely.astype(int)])
        trials = Trials(scores.confidence, scores.predicted == truth, weights, groups)
        correlation = error_correlation(trials, rows)

        def finish(part: int) -> Regime:
            fit = self._part_of[rows] != part
            levels = self._levels(trials, scores.predicted, fit & passes, correlation)
            pic = class_precision_indices(
                scores.max_pin[fit], scores.predicted[fit], truth[fit], study.n_classes
            )
            return replace(drafts[part], levels=levels, pic=Curves.of(pic), distance_limits=limits)

        regimes = self._without_each_part(finish)
        crossed = self._cross_judge(found, regimes)
        held_out = HeldOut(study.labelled[rows], truth, groups, weights, opinions.outputs, crossed)
        tails = measure_tails(trials.where(passes), correlation)
        return Calibrated(regimes[_NO_PART], held_out, tails)

    def _without_each_part[Fit](self, fit: Callable[[int], Fit]) -> dict[int, Fit]:
        """By the part that the fit leaves out; `_NO_PART` is the fit on all rows."""
        parts = (*self._parts, _NO_PART)
        return dict(zip(parts, in_threads(fit, parts, self._threads), strict=True))

    def _weights(self, rows: Ints) -> Floats:
        return np.asarray(1 / (np.bincount(rows)[rows] * self._study.copies[rows]))

    def _judge(self, regime: Regime, part: int, opinions: Opinions) -> Scores:
        unguarded = np.zeros(len(opinions.background), np.int64)
        return regime.judge(self._combinations[part], opinions, unguarded)

    def _cross_judge(self, found: OutOfFold, regimes: dict[int, Regime]) -> Scores:
        """Score each part by the regime that left it out."""
        inside = {part: np.flatnonzero(self._part_of[found.rows] == part) for part in self._parts}
        parts = [self._judge(regimes[p], p, found.opinions.take(own)) for p, own in inside.items()]
        return Scores.join(parts).take(np.argsort(np.concatenate(list(inside.values()))))

    def _fit_background_limit(self, whole: OutOfFold, unlabelled: Opinions) -> float:
        draft = self._draft(whole, np.ones(len(self._study.members), dtype=bool), _NO_PART)
        called, others = (
            self._judge(draft, _NO_PART, opinions).confidence >= LIKELY
            for opinions in (whole.opinions, unlabelled)
        )
        return separating_limit(
            whole.opinions.background[called],
            float(self._weights(whole.rows)[called].sum()),
            unlabelled.background[others],
            _MOST_BACKGROUND_COST,
        )

    def _draft(self, found: OutOfFold, active: Bools, part: int) -> Regime:
        """A regime with its confidence fitted, and no levels, PIC or distance guard yet."""
        classes, fit = self._study.n_classes, np.flatnonzero(self._part_of[found.rows] != part)
        kept = evenly(fit, _MOST_FITTED_VALUES // classes)
        weights = self._weights(found.rows)[kept] * len(fit) / max(len(kept), 1)
        opinions, truth = found.opinions.take(kept), self._study.y[found.rows[kept]]
        logs = floored_logs(opinions.outputs)
        # Hiding values softens the members. A pool refitted to that would sharpen them again,
        # and where no held-out row is wrong, a doubtful row would gain by losing values.
        if (key := (part, active.tobytes())) not in self._pools:
            pool: Floats = np.zeros(len(active))
            pool[active], offsets = fit_pool(logs[active], truth, weights)
            self._pools[key] = pool, offsets
        pool, offsets = self._pools[key]
        predicted = self._combinations[part].votes(opinions.outputs, active).predicted
        inputs = weigh(logs, pool, offsets, predicted, opinions.distances)[1]
        coefficients = fit_class_logistic(
            inputs, predicted, classes, predicted == truth, weights, _CONFIDENCE_SHRINKAGE
        )
        zero = Curves(np.zeros(classes + 1), np.zeros(classes + 1), np.arange(classes + 2))
        levels, limits = Levels(zero, self._tiny), np.full(2, np.inf)
        confidence = Confidence(pool, offsets, coefficients)
        return Regime(active, confidence, levels, zero, limits, self._background_limit)

    def _levels(
        self, trials: Trials, predicted: Ints, counted: Bools, correlation: float
    ) -> Levels:
        curves = [
            measure_tails(trials.where(counted & (predicted == k)), correlation).levels(CLASS_RISK)
            for k in range(self._study.n_classes)
        ]
        tails = measure_tails(trials.where(counted & ~self._tiny[predicted]), correlation)
        return Levels(Curves.of([*curves, tails.levels(OVERALL_RISK)]), self._tiny)


def _distance_limit(distances: Floats, rows: Ints, among: Bools) -> float:
    if len(np.unique(rows[among])) >= _LEAST_GUARD_ROWS:
        distances, rows = distances[among], rows[among]
    return upper_limit(distances, len(np.unique(rows)), _GUARD_COST)
