"""From held-out scores of pairs to PIN and PIC curves, confidence and precision levels."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from itertools import combinations, pairwise

import numpy as np

from pincom.arrays import Bools, Floats, Ints
from pincom.fit.learners.task import assign_folds, seeded
from pincom.fit.levels import (
    CLASS_RISK,
    OVERALL_RISK,
    Tails,
    Trials,
    error_correlation,
    measure_tails,
)
from pincom.fit.pairs.confidence import PairSample, fit_net, mean_net
from pincom.fit.pairs.members import LEAST_ROWS
from pincom.fit.pin import precision_index, recall_precision
from pincom.model.confidence import Levels
from pincom.model.curves import Curve, Curves, RecallPrecision
from pincom.model.pairs.arithmetic import singles
from pincom.model.pairs.confidence import (
    LEAST_CONFIDENCE,
    SIZE_BANDS,
    Classes,
    PairCalibration,
    PairNet,
)
from pincom.model.pairs.data import Sparse
from pincom.model.pairs.scorer import runs
from pincom.parallel import in_threads

# Rows that lack a source are often less studied, so where they are this many they are measured
# by themselves. Fewer borrow the rows that have it, with that source hidden.
_OWN_ROWS = 150
_CURVE_PAIRS, _KNOTS = 200_000, 120
# A class without a pair this sure gets no curves, which saves most of them.
_LIKELY = 0.2
# Hundreds of pairs may come from a few dozen rows, and then a level that is too high is so by far.
# This is the chance of its being over `_GAP` too high.
_GAP, _RISK_OF_A_GAP = 0.03, (0.02, 0.02)
_NOTHING = Curve(np.zeros(1), np.zeros(1))


def source_sets(present: Bools) -> list[Bools]:
    """The sets of sources to calibrate, largest first: all, all but one, each, and the usual."""
    count = len(present)
    wanted = {
        tuple(source in some for source in range(count))
        for size in {count, count - 1, 1} - {0}
        for some in combinations(range(count), size)
    }
    seen, rows = np.unique(present.T, axis=0, return_counts=True)
    wanted |= {tuple(one) for one in seen[rows >= _OWN_ROWS].tolist() if any(one)}
    sets = [np.array(one) for one in sorted(wanted, key=lambda one: (sum(one), one), reverse=True)]
    return [one for one in sets if present[one].all(axis=0).sum() >= LEAST_ROWS]


def tail_curve(scores: Floats, truth: Bools) -> RecallPrecision:
    """The tail precision of many pairs: exact at knots among the highest, and at the lowest."""
    scores, truth = scores.ravel(), truth.ravel()
    step = max(1, len(scores) // _CURVE_PAIRS)
    top = scores >= np.quantile(scores[::step], max(0, 1 - _CURVE_PAIRS / len(scores)))
    curve = recall_precision(scores[top].astype(np.float64), truth[top], int(truth.sum()))
    count = len(curve.thresholds)
    knots = np.unique(count - np.geomspace(1, count, _KNOTS).round().astype(np.int64))
    x, precision, recall = (one[knots] for one in vars(curve).values())
    if top.all():
        return RecallPrecision(x, precision, recall)
    lowest = min(float(truth.mean()), precision[0])
    return RecallPrecision(
        np.append(scores.min(), x), np.append(lowest, precision), np.append(1, recall)
    )


def class_curves(max_pin: Floats, confidence: Floats, truth: Bools) -> Curves:
    """PIC, from arrays of shape (classes, rows). A class without a likely pair gets its share."""
    return Curves.of(
        precision_index(pins.astype(np.float64), own)
        if sure.max() >= _LIKELY
        else Curve(np.zeros(1), np.array([own.mean()]))
        for pins, sure, own in zip(max_pin, confidence, truth, strict=True)
    )


@dataclass(frozen=True)
class PairCalibrator:
    """`scores` are the members', held out, of shape (members, rows, classes)."""

    scores: Floats
    needs: Bools  # (members, sources)
    present: Bools  # (sources, rows)
    memberships: Sparse
    classes: Classes
    groups: Ints
    copies: Ints
    folds: int
    seed: int
    threads: int

    def calibrate(self, sources: Bools, own: Bools) -> tuple[PairCalibration, Floats, Tails]:
        """For the rows `own`, which are in these sources.

        Also gives the held-out confidence of every row that is in them, and the best tails.
        """
        members = ~(self.needs & ~sources).any(axis=1)
        having = np.flatnonzero(self.present[sources].all(axis=0))
        rows = np.flatnonzero(own) if own.sum() >= _OWN_ROWS else having
        fold_of, nets = self._cross_fitted_nets(members, rows)
        confidence = np.zeros(self.scores.shape[1:], np.float32)

        def fill(run: Ints) -> None:
            evidence = self.classes.evidence(self._scores_of(members, run))
            confidence[run] = nets[fold_of[run[0]]](self.classes, evidence)

        for fold in range(len(nets)):
            self._over_runs(fill, having[fold_of[having] == fold])
        by_band, by_class, tails = self._levels(confidence, rows)
        calibration = PairCalibration(sources, members, mean_net(nets), by_band, by_class)
        return calibration, confidence, tails

    def _scores_of(self, members: Bools, rows: Ints) -> Floats:
        return np.asarray(self.scores[np.flatnonzero(members)[:, None], rows])

    def _over_runs[Result](self, work: Callable[[Ints], Result], rows: Ints) -> list[Result]:
        return in_threads(work, runs(rows, self.memberships.width), self.threads)

    def _cross_fitted_nets(self, members: Bools, rows: Ints) -> tuple[Ints, list[PairNet]]:
        """Each row's fold, and for each fold the net that was fitted without it."""

        # Without its only group a class has no member, and its scores would show that.
        cells = self.memberships.matrix.tocoo()
        own = np.unique(self.groups[cells.row] * cells.shape[1] + cells.col) % cells.shape[1]
        learnable = np.bincount(own, minlength=cells.shape[1]) > 1
        learnable |= not learnable.any()

        def sample_of(run: Ints) -> PairSample:
            truth, scores = self.memberships.matrix[run].toarray(), self._scores_of(members, run)
            rng, total = seeded(self.seed, "pairs", run[0]), len(rows) * truth.shape[1]
            return PairSample.of(self.classes, run, scores, truth, total, learnable, rng)

        sample = PairSample.join(self._over_runs(sample_of, rows))
        sample = replace(sample, weights=singles(sample.weights / self.copies[sample.rows]))
        # Dealt by their number of classes, so that each fold gets some rows that have any.
        sizes = np.minimum(np.diff(self.memberships.starts)[rows], 3).astype(np.int64)
        fold_of = np.zeros(len(self.groups), np.int64)
        fold_of[rows] = assign_folds(
            sizes, self.groups[rows], self.folds, seeded(self.seed, "nets")
        )

        def fit(fold: int) -> PairNet:
            others = np.flatnonzero(fold_of[sample.rows] != fold)
            return fit_net(sample, others, seeded(self.seed, "net", fold))

        return fold_of, in_threads(fit, range(fold_of.max() + 1), self.threads)

    def _trials(self, confidence: Floats, rows: Ints, classes: Ints) -> Trials:
        correct = self.memberships.matrix[rows, classes] != 0 if len(rows) else np.zeros(0, bool)
        sure = confidence[rows, classes].astype(np.float64)
        return Trials(sure, correct, 1 / self.copies[rows], self.groups[rows])

    def _levels(self, confidence: Floats, rows: Ints) -> tuple[Levels, Levels, Tails]:
        """The pairs of one row are right or wrong together, so they count as a group."""
        measured = np.isin(np.arange(len(confidence)), rows)
        own, row = np.nonzero(((confidence >= LEAST_CONFIDENCE) & measured[:, None]).T)
        trials = self._trials(confidence, row, own)
        likely = trials.where(
            trials.confidence >= min(0.3, float(trials.confidence.max(initial=0)) / 2)
        )
        correlation = error_correlation(likely, np.arange(len(likely.weights)))
        best = self._trials(confidence, rows, self.classes.best(confidence)[rows])
        within_groups = error_correlation(best, np.arange(len(rows)))
        bands = [trials.where(self.classes.bands[own] == b) for b in range(len(SIZE_BANDS) + 1)]
        tails = [measure_tails(one, correlation) if one.correct.any() else None for one in bands]
        tails.append(measure_tails(best, within_groups))
        curves = [_overall_levels(one) if one else _NOTHING for one in tails]
        ends = np.searchsorted(own, np.arange(self.memberships.width + 1))
        by_class = [
            _class_levels(Trials(*(one[start:end] for one in vars(trials).values())), within_groups)
            for start, end in pairwise(ends)
        ]
        surest = max(filter(None, tails), key=lambda one: one.levels(OVERALL_RISK).y[-1])
        return _as_levels(curves), _as_levels([*by_class, _NOTHING]), surest


def _overall_levels(tails: Tails) -> Curve:
    usual, safe = tails.levels(OVERALL_RISK), tails.levels(_RISK_OF_A_GAP)
    return Curve(usual.x, np.minimum(usual.y, safe.y + _GAP))


def _class_levels(trials: Trials, correlation: float) -> Curve:
    worthwhile = trials.correct.any() and trials.confidence.max() >= _LIKELY
    return measure_tails(trials, correlation).levels(CLASS_RISK) if worthwhile else _NOTHING


def _as_levels(curves: list[Curve]) -> Levels:
    return Levels(Curves.of(curves), np.zeros(len(curves) - 1, bool))
