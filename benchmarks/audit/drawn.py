"""Confidence and the acceptance rule alone, on drawn scores, which allows thousands of trials."""

from collections.abc import Callable, Iterator
from itertools import product

import numpy as np
from scipy.special import expit

from benchmarks.audit.tables import KEPT_PROMISE, kept_promise, markdown
from pincom.arrays import Bools, Floats
from pincom.fit.calibration import CONFIDENCE_SHRINKAGE
from pincom.fit.levels import OVERALL_RISK, Trials, measure_tails
from pincom.fit.regressions import fit_class_logistic
from pincom.model.missingness_calibration import LIKELY

ASKED = (0.7, 0.8, 0.9, 0.95)
ROWS = (12, 30, 100, 300, 1000)
_PARTS = 5
_RANKS = (np.arange(1000) + 0.5) / 1000

type ByRank = Callable[[Floats], Floats]


def _rising(lowest: float, highest: float) -> ByRank:
    return lambda rank: lowest + (highest - lowest) * rank


def _chance(lowest: float, highest: float, ceiling: float = 1) -> ByRank:
    return lambda rank: ceiling * expit(_rising(lowest, highest)(rank))


# For a row's rank from 0 to 1: the members' pooled log odds, and its true chance of being right.
SCORES: dict[str, tuple[ByRank, ByRank]] = {
    "easy": (_rising(-1, 7), _chance(-1, 7)),
    "hard": (_rising(-3, 3), _chance(-3, 3)),
    "overconfident": (_rising(-1, 8), _chance(-1, 4)),
    "7% wrong however sure": (_rising(-1, 5), _chance(-1, 7, 0.93)),
    "12% wrong however sure": (_rising(-1, 5), _chance(-1, 7, 0.88)),
}


def _confidence(odds: Floats, right: Bools, new_odds: Floats) -> Floats:
    classes, weights = np.zeros(len(odds), int), np.ones(len(odds))
    line = fit_class_logistic(odds[None], classes, 1, right, weights, CONFIDENCE_SHRINKAGE)[0]
    return np.asarray(expit(line[0] + line[1] * new_odds))


def draw(scores: str, rows: int, seed: int) -> tuple[Trials, Floats]:
    """Held-out calls with a cross-fitted confidence, and the confidence of a new row by rank."""
    (pooled, chance), rng = SCORES[scores], np.random.default_rng([rows, seed])
    ranks, parts = rng.random(rows), np.arange(rows) % _PARTS
    odds, right, crossed = pooled(ranks), rng.random(rows) < chance(ranks), np.empty(rows)
    for own in parts == np.arange(_PARTS)[:, None]:
        crossed[own] = _confidence(odds[~own], right[~own], odds[own])
    held_out = Trials(crossed, right, np.ones(rows), np.arange(rows))
    return held_out, _confidence(odds, right, pooled(_RANKS))


def true_precisions(scores: str, rows: int, seed: int) -> Floats:
    """For each precision asked; NaN where nothing is accepted."""
    held_out, confidence = draw(scores, rows, seed)
    levels = measure_tails(held_out, 0.0).levels(OVERALL_RISK)(confidence)
    accepted = (levels >= np.array(ASKED)[:, None]) & (confidence >= LIKELY)
    with np.errstate(invalid="ignore"):
        return np.asarray(accepted @ SCORES[scores][1](_RANKS) / accepted.sum(axis=1))


def report(trials: int) -> Iterator[str]:
    lines = []
    for scores, rows in product(SCORES, ROWS):
        found = np.array([true_precisions(scores, rows, seed) for seed in range(trials)])
        lines.append([scores, rows, *map(kept_promise, found.T, ASKED, strict=True)])
    yield markdown(KEPT_PROMISE, ["Scores", "Rows", *map(str, ASKED)], lines)
