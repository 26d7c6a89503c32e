"""The features that a fitted model leans on for each class."""

from typing import Any

import numpy as np

from pincom.arrays import Floats, Ints
from pincom.ensemble.rows import dense, evenly
from pincom.learners.task import sample_rows
from pincom.learners.views import column_means
from pincom.schemas.evaluation import Driver
from pincom.scoring.confidence import floored_logs
from pincom.scoring.normalise import normalise
from pincom.scoring.scorer import Scorer

_SAMPLED_VALUES = 8_000_000
_CANDIDATES, _PROBED_ROWS, _KEPT = 20, 12, 10


def find_drivers(scorer: Scorer, matrix: Any, rows: Ints, y: Ints) -> list[Driver]:
    """Up to ten features a class, from the raw training rows `rows` with the classes `y`.

    The features on which a class stands out most are each set to the other classes' mean, in rows
    of that class, and ranked by the log odds that the members then lose on average. Features that
    back each other up therefore each rank low.
    """
    most = max(200, _SAMPLED_VALUES // matrix.shape[1])
    kept = sample_rows(y, most, np.random.default_rng(0))
    raw, y = dense(matrix, rows[kept]), y[kept]
    values = normalise(scorer.normalisers, raw)
    centred = np.nan_to_num(values - column_means(values))
    spread = np.maximum(centred.std(axis=0), 1e-12)
    raw = np.where(np.isnan(raw), column_means(raw), raw)
    totals, drivers = raw.sum(axis=0), []
    for k in np.unique(y).tolist():
        own = np.flatnonzero(y == k)
        others = max(len(y) - len(own), 1)
        effects = centred[own].mean(axis=0) * len(y) / others / spread
        candidates = np.argsort(-np.abs(effects), kind="stable")[:_CANDIDATES]
        usual = (totals - raw[own].sum(axis=0)) / others
        losses = _losses(scorer, raw[evenly(own, _PROBED_ROWS)], k, candidates, usual)
        drivers += [
            Driver(
                class_name=scorer.classes[k],
                feature=scorer.features[candidates[at]],
                reliance=losses[at],
                effect=effects[candidates[at]],
            )
            for at in np.argsort(-losses, kind="stable")[:_KEPT]
            if losses[at] > 0
        ]
    return drivers


def _losses(scorer: Scorer, probes: Floats, k: int, candidates: Ints, usual: Floats) -> Floats:
    copies = np.repeat(probes[None], len(candidates) + 1, axis=0)
    copies[np.arange(len(candidates)), :, candidates] = usual[candidates, None]
    chances = scorer.opinions(copies.reshape(-1, probes.shape[1])).outputs[:, k]
    odds = (floored_logs(chances) - floored_logs(1 - chances)).mean(axis=0)
    by_copy = odds.reshape(len(copies), -1).mean(axis=1)
    return np.asarray(by_copy[-1] - by_copy[:-1])
