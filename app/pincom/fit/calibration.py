"""From out-of-fold outputs to PIN curves, confidence, guards and precision levels.

Whatever judges a score is fitted on scores that had not seen their own row: the rows are split
once more, and each part is scored by curves fitted on the others. Only the members'
temperatures are fitted on all rows: the cross-fitted pool rescales each member again, and
`python -m benchmarks.audit temperatures` measures what that leaves.
"""

from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import partial

import numpy as np

from pincom.arrays import Bools, Floats, Ints, evenly
from pincom.fit.cross_validation import OutOfFold
from pincom.fit.held_out import HeldOut
from pincom.fit.learners.task import TALL_ROWS, assign_folds
from pincom.fit.levels import (
    CLASS_RISK,
    OVERALL_RISK,
    Tails,
    Trials,
    error_correlation,
    measure_tails,
)
from pincom.fit.pin import class_precision_indices, precision_index
from pincom.fit.regressions import Shrinkage, fit_class_logistic, fit_pool, fit_temperature
from pincom.fit.training_set import TrainingSet
from pincom.model.combination import Combination
from pincom.model.confidence import Confidence, Levels, floored_logs, weigh
from pincom.model.curves import Curves
from pincom.model.fitted_members import FittedMembers, apply_temperatures
from pincom.model.missingness_calibration import LIKELY, MissingnessCalibration
from pincom.model.scores import MemberOutputs, Scores
from pincom.parallel import in_threads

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
CONFIDENCE_SHRINKAGE = Shrinkage(
    first_slope=1, intercept=0.5, slopes=2.5, class_intercepts=10, class_slopes=30
)


def fit_temperatures(
    data: TrainingSet, members: FittedMembers, whole: OutOfFold
) -> tuple[float | None, ...]:
    """The inverse temperature of each member that gives scores."""
    kept = evenly(np.arange(len(whole.rows)), _MOST_FITTED_VALUES // data.n_classes)
    truth = data.y[whole.rows[kept]]
    return tuple(
        fit_temperature(outputs[:, kept], truth, len(data.y))[0]
        if member.kernel.gives_scores
        else None
        for member, outputs in zip(members.members, whole.outputs.by_class, strict=True)
    )


def unlabelled_outputs(
    data: TrainingSet, members: FittedMembers, inverse_temperatures: tuple[float | None, ...]
) -> MemberOutputs | None:
    """For unlabelled rows that the background class has not seen; None without such a class."""
    if not len(data.background):
        return None
    unseen = evenly(np.setdiff1d(data.unlabelled, data.background), _MOST_UNLABELLED_ROWS)
    outputs = data.rows.outputs(members, unseen)
    apply_temperatures(outputs, inverse_temperatures)
    return outputs


def fit_combination(probabilities: Floats, truth: Ints) -> Combination:
    """PIN curves from held-out probabilities of shape (members, classes, predictions)."""
    correct = probabilities.argmax(axis=1) == truth
    pins = Curves.of(map(precision_index, probabilities.max(axis=1), correct, strict=True))
    return Combination(pins, np.argsort(-correct.sum(axis=1), kind="stable"))


def assign_parts(data: TrainingSet) -> Ints:
    """For each labelled row, the part that is left out with it in cross-fitting."""
    return assign_folds(data.y, data.groups, _PARTS, data.rng("parts"))


def tiny_classes(data: TrainingSet) -> Bools:
    """The classes that may not lean on larger ones.

    None where such classes hold most of the rows, as the pooled evidence is then their own.
    """
    sizes = np.bincount(data.y, 1 / data.copies, data.n_classes)
    tiny = sizes < TINY_CLASS + 0.5
    return np.asarray(tiny & (sizes[tiny].sum() <= sizes[~tiny].sum()))


@dataclass(frozen=True)
class Calibrated:
    calibration: MissingnessCalibration
    held_out: HeldOut
    pooled_tails: Tails  # of all calls, whatever their class


class Calibrator:
    """What all cases of missingness share: the split into parts, PIN curves and pools."""

    def __init__(
        self,
        data: TrainingSet,
        whole: OutOfFold,
        unlabelled: MemberOutputs | None = None,
        threads: int = 1,
    ) -> None:
        """`unlabelled` is what `unlabelled_outputs` gives; it sets the background guard."""
        # On a small table the steps are too short for threads to share.
        self._threads = threads if len(data.y) > TALL_ROWS else 1
        self._study = data
        self._tiny = tiny_classes(data)
        self._part_of = assign_parts(data)
        self._parts = range(self._part_of.max() + 1)
        probabilities, truth = whole.outputs.by_class, data.y[whole.rows]

        def combine(part: int) -> Combination:
            others = self._part_of[whole.rows] != part
            return fit_combination(probabilities[:, :, others], truth[others])

        self._combinations = self._without_each_part(combine)
        self.combination = self._combinations[_NO_PART]
        self._pools: dict[tuple[int, bytes], tuple[Floats, Floats]] = {}
        self._background_limits: dict[int, float] = {}
        if unlabelled is not None:
            fit_limit = partial(self._fit_background_limit, whole, unlabelled)
            self._background_limits = self._without_each_part(fit_limit)

    def calibrate(self, found: OutOfFold, active: Bools) -> Calibrated:
        """For one missingness, from outputs that are probabilities by now. Fuller rows go first."""
        data, outputs, rows = self._study, found.outputs, found.rows
        truth, groups, weights = data.y[rows], data.groups[rows], self._weights(rows)
        drafts = self._without_each_part(partial(self._draft, found, active))
        scores = self._cross_fitted_scores(found, drafts)
        distances = np.take_along_axis(outputs.distances, scores.predicted[None], axis=0)[0]
        likely = scores.confidence >= LIKELY
        limits, passes = {}, scores.guard == 0
        for part in drafts:
            own = self._part_of[rows] == part
            limits[part] = _distance_limits(distances[~own], rows[~own], likely[~own])
            passes[own] &= distances[own] <= limits[part][likely[own].astype(int)]
        trials = Trials(scores.confidence, scores.predicted == truth, weights, groups)
        correlation = error_correlation(trials, rows)

        def finish(part: int) -> MissingnessCalibration:
            fit = self._part_of[rows] != part
            levels = self._levels(trials, scores.predicted, fit & passes, correlation)
            pic = class_precision_indices(
                scores.max_pin[fit], scores.predicted[fit], truth[fit], data.n_classes
            )
            return replace(
                drafts[part], levels=levels, pic=Curves.of(pic), distance_limits=limits[part]
            )

        calibrations = self._without_each_part(finish)
        crossed = self._cross_fitted_scores(found, calibrations)
        held_out = HeldOut(data.labelled[rows], truth, groups, weights, outputs.by_class, crossed)
        tails = measure_tails(trials.where(passes), correlation)
        return Calibrated(calibrations[_NO_PART], held_out, tails)

    def _without_each_part[Fit](self, fit: Callable[[int], Fit]) -> dict[int, Fit]:
        """By the part that the fit leaves out; `_NO_PART` is the fit on all rows."""
        parts = (*self._parts, _NO_PART)
        return dict(zip(parts, in_threads(fit, parts, self._threads), strict=True))

    def _weights(self, rows: Ints) -> Floats:
        return np.asarray(1 / (np.bincount(rows)[rows] * self._study.copies[rows]))

    def _scores(
        self, calibration: MissingnessCalibration, part: int, outputs: MemberOutputs
    ) -> Scores:
        unguarded = np.zeros(len(outputs.background), np.int64)
        return calibration.scores(self._combinations[part], outputs, unguarded)

    def _cross_fitted_scores(
        self, found: OutOfFold, calibrations: dict[int, MissingnessCalibration]
    ) -> Scores:
        """Score each part by the calibration that left it out."""
        return Scores.by_part(
            self._part_of[found.rows],
            lambda part, own: self._scores(calibrations[part], part, found.outputs.take(own)),
        )

    def _fit_background_limit(
        self, whole: OutOfFold, unlabelled: MemberOutputs, part: int
    ) -> float:
        draft = self._draft(whole, np.ones(len(self._study.members), dtype=bool), part)
        called, others = (
            self._scores(draft, part, outputs).confidence >= LIKELY
            for outputs in (whole.outputs, unlabelled)
        )
        called &= self._part_of[whole.rows] != part
        return separating_limit(
            whole.outputs.background[called],
            float(self._weights(whole.rows)[called].sum()),
            unlabelled.background[others],
            _MOST_BACKGROUND_COST,
        )

    def _draft(self, found: OutOfFold, active: Bools, part: int) -> MissingnessCalibration:
        """A calibration with its confidence fitted, and no levels, PIC or distance guard yet."""
        classes, fit = self._study.n_classes, np.flatnonzero(self._part_of[found.rows] != part)
        kept = evenly(fit, _MOST_FITTED_VALUES // classes)
        weights = self._weights(found.rows)[kept] * len(fit) / max(len(kept), 1)
        outputs, truth = found.outputs.take(kept), self._study.y[found.rows[kept]]
        logs = floored_logs(outputs.by_class)
        # Hiding values softens the members. A pool refitted to that would sharpen them again,
        # and where no held-out row is wrong, a doubtful row would gain by losing values.
        if (key := (part, active.tobytes())) not in self._pools:
            pool: Floats = np.zeros(len(active))
            pool[active], offsets = fit_pool(logs[active], truth, weights)
            self._pools[key] = pool, offsets
        pool, offsets = self._pools[key]
        predicted = self._combinations[part].votes(outputs.by_class, active).predicted
        inputs = weigh(logs, pool, offsets, predicted, outputs.distances)[1]
        coefficients = fit_class_logistic(
            inputs, predicted, classes, predicted == truth, weights, CONFIDENCE_SHRINKAGE
        )
        zero = Curves(np.zeros(classes + 1), np.zeros(classes + 1), np.arange(classes + 2))
        levels, limits = Levels(zero, self._tiny), np.full(2, np.inf)
        confidence = Confidence(pool, offsets, coefficients)
        return MissingnessCalibration(
            active, confidence, levels, zero, limits, self._background_limits.get(part, np.inf)
        )

    def _levels(
        self, trials: Trials, predicted: Ints, counted: Bools, correlation: float
    ) -> Levels:
        curves = [
            measure_tails(trials.where(counted & (predicted == k)), correlation).levels(CLASS_RISK)
            for k in range(self._study.n_classes)
        ]
        tails = measure_tails(trials.where(counted & ~self._tiny[predicted]), correlation)
        return Levels(Curves.of([*curves, tails.levels(OVERALL_RISK)]), self._tiny)


def _distance_limits(distances: Floats, rows: Ints, likely: Bools) -> Floats:
    """For doubtful calls and for likely ones; a kind with few rows takes the limit of both."""

    def limit(among: Bools) -> float:
        among = among | (len(np.unique(rows[among])) < _LEAST_GUARD_ROWS)
        return upper_limit(distances[among], len(np.unique(rows[among])), _GUARD_COST)

    return np.array([limit(~likely), limit(likely)])


def upper_limit(values: Floats, rows: int, chance: float) -> float:
    """The conformal quantile of positive held-out values that come from `rows` distinct rows.

    The largest of n values is exceeded with chance 1 / (n + 1). For a smaller chance than that,
    the tail is continued as a power law. Infinity when there are too few rows to tell.

    Examples
    --------
    >>> round(upper_limit(np.arange(1.0, 1000.0), rows=999, chance=0.01))
    990
    """
    if rows < 4:
        return np.inf
    rank = chance * (rows + 1)
    if rank >= 1:
        return float(np.quantile(values, 1 - (rank - 1) / (rows - 1)))
    logs = np.log(np.maximum(values, 1e-12))
    start = np.quantile(logs, 0.75)
    return float(np.exp(logs.max() - np.log(rank) * (logs[logs >= start] - start).mean()))


def separating_limit(wanted: Floats, rows: float, unwanted: Floats, most_cost: float) -> float:
    """The limit that stops the largest share of unwanted values beyond its share of wanted ones.

    `wanted` comes from `rows` distinct rows, of which at most the share `most_cost` is stopped.
    Infinity unless the gain is beyond chance, as when both kinds are alike.

    Examples
    --------
    >>> values = np.linspace(0, 1, 200)
    >>> separating_limit(values, 200, values + 2, 0.1), separating_limit(values, 200, values, 0.1)
    (1.0, inf)
    """
    if not len(wanted) or not len(unwanted):
        return np.inf
    costs = np.linspace(0, most_cost, 16)
    limits = np.quantile(wanted, 1 - costs)
    stopped = (unwanted > limits[:, None]).mean(axis=1)
    costs += 1 / (rows + 1)  # new values pass even the largest seen this often
    chance = np.sqrt((stopped * (1 - stopped) + 0.05) / len(unwanted) + costs / rows)
    gain = stopped - costs
    best = int(gain.argmax())
    return float(limits[best]) if gain[best] > 2.5 * chance[best] else np.inf
