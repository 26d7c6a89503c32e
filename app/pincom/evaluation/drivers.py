"""The features that a fitted model leans on for each class."""

from typing import Any

import numpy as np

from pincom.arrays import Floats, Ints, column_means
from pincom.ensemble.rows import dense_rows
from pincom.learners.task import sample_rows
from pincom.schemas.evaluation import Driver
from pincom.scoring.confidence import floored_logs
from pincom.scoring.normalise import normalise
from pincom.scoring.rows import Rows
from pincom.scoring.scorer import Scorer

_SAMPLED_VALUES = 8_000_000
_CANDIDATES, _PROBES, _KEPT = 20, 8, 10


def find_drivers(scorer: Scorer, matrix: Any, rows: Ints, y: Ints) -> list[Driver]:
    """Up to ten features a class, from the raw training rows `rows` with the classes `y`.

    Each feature on which a class stands out is moved from the other classes' mean to the class's
    own, and ranked by the log odds that the members then gain on average. This is done halfway
    between rows of the class and others: at a training row, members answer from memory.
    """
    rng = np.random.default_rng(0)
    kept = sample_rows(y, max(200, _SAMPLED_VALUES // matrix.shape[1]), rng)
    raw, y = dense_rows(matrix, rows[kept]), y[kept]
    values = normalise(scorer.normalisers, Rows.of(raw)).dense()
    centred = np.nan_to_num(values - column_means(values))
    spread = np.maximum(centred.std(axis=0), 1e-12)
    raw = np.where(np.isnan(raw), np.nan_to_num(column_means(raw)), raw)
    totals, drivers = raw.sum(axis=0), []
    for k in np.unique(y).tolist():
        own, others = np.flatnonzero(y == k), np.flatnonzero(y != k)
        effects = centred[own].mean(axis=0) * len(y) / len(others) / spread
        candidates = np.argsort(-np.abs(effects), kind="stable")[:_CANDIDATES]
        inside = raw[own].sum(axis=0)
        ends = np.array([(totals - inside) / len(others), inside / len(own)])
        probes = (raw[rng.choice(own, _PROBES)] + raw[rng.choice(others, _PROBES)]) / 2
        gains = _log_odds(scorer, probes, k, candidates, ends[1])
        gains -= _log_odds(scorer, probes, k, candidates, ends[0])
        drivers += [
            Driver(
                class_name=scorer.classes[k],
                feature=scorer.features[candidates[at]],
                reliance=gains[at],
                effect=effects[candidates[at]],
            )
            for at in np.argsort(-gains, kind="stable")[:_KEPT]
            if gains[at] > 0
        ]
    return drivers


def _log_odds(scorer: Scorer, probes: Floats, k: int, features: Ints, values: Floats) -> Floats:
    """Of class `k`, with each of `features` in turn set to its entry in `values`."""
    copies = np.repeat(probes[None], len(features), axis=0)
    copies[np.arange(len(features)), :, features] = values[features, None]
    chances = scorer.opinions(copies.reshape(-1, probes.shape[1])).outputs[:, k]
    odds = floored_logs(chances) - floored_logs(1 - chances)
    return np.asarray(odds.reshape(len(odds), len(features), -1).mean(axis=(0, 2)))
