"""Fit adaptation's calibration.json: `python -m benchmarks.adaptation.calibrate`.

It sees the "design" and "extra" pairs, the episodes made from them, and the "one" batches. It never
sees the "held" or "fresh" pairs, though it sees their studies in other pairs.
"""

import json
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
from scipy.optimize import minimize

from benchmarks.adaptation.episodes import episodes
from benchmarks.adaptation.studies import Study, cases, in_order_of
from pincom.adaptation import confidence
from pincom.adaptation.confidence import leads, pool
from pincom.adaptation.correction import Alignment, Opinions
from pincom.adaptation.difference import differs
from pincom.adaptation.discriminant import expit
from pincom.adaptation.gaps import Gaps
from pincom.adaptation.reference import Reference
from pincom.arrays import Bools, Floats

type Evidence = dict[str, Any]

# Real pairs are what users send, and episodes are harder, so the real get two thirds of the weight.
REAL_WEIGHT, RIDGE = 30, 5e-3


def evidence(train: Study, test: Study, real: bool) -> Evidence | None:
    names, y = np.unique(train.labels, return_inverse=True)
    reference, test = Reference.of(train.values, y), test.some(2000)
    sample = in_order_of(train, test)
    aligned = Alignment.of(reference, sample, differs(reference, sample, too_many_missing=True))
    opinions, batch = Opinions.of(aligned), aligned.batch
    if len(batch.rows) != len(sample):
        return None
    rows = np.random.default_rng(0).permutation(len(sample))[: 400 if real else 120]
    places, corrected = (
        {name: k for k, name in enumerate(names)},
        aligned.match.corrected(batch.rows),
    )
    every = opinions(corrected, batch.neighbours)
    return {
        "real": real,
        "cells": aligned.cells,
        "y": np.array([places.get(label, -1) for label in test.labels[rows]]),
        "opinions": every[rows],
        "signs": opinions.signs[batch.cluster[batch.neighbours[rows]]].mean(axis=1),
        "sample": (every, opinions.trained(corrected), opinions.separations, rows),
    }


def row_leads(one: Evidence, weights: Floats) -> Floats:
    """The gaps are fitted on the whole sample, as they are in a prediction."""
    opinions, scores, separations, rows = one["sample"]
    pooled = pool(opinions, weights)
    gaps = Gaps.of(scores, pooled.argmax(axis=1), separations)
    return leads(opinions, pooled, partial(gaps, scores))[rows, :-1]


def gather() -> list[Evidence]:
    real = len(cases("design") + cases("extra"))
    found = [
        evidence(*pair, i < real) for i, pair in enumerate(episodes()) if len(pair[1].labels) >= 50
    ]
    found += [evidence(*pair, False) for pair in cases("one") if len(pair[1].labels) >= 50]
    return [one for one in found if one]


def fit_pool(found: list[Evidence]) -> Floats:
    """A conditional logit with weights that are not negative."""
    width = max(one["opinions"].shape[1] for one in found)
    parts = [np.log(one["opinions"][one["y"] >= 0][:60] + 0.01) for one in found]
    logs = np.concatenate(
        [np.pad(p, ((0, 0), (0, width - p.shape[1]), (0, 0)), constant_values=-50) for p in parts]
    )
    y = np.concatenate([one["y"][one["y"] >= 0][:60] for one in found])
    own = logs[np.arange(len(y)), y].mean(axis=0)

    def loss(w: Floats) -> tuple[float, Floats]:
        odds = np.exp(logs @ w)
        total = odds.sum(axis=1, keepdims=True)
        slope = np.einsum("nk,nkj->j", odds / total, logs) / len(y) - own
        return np.log(total).mean() - own @ w + 0.01 * w @ w, slope + 0.02 * w

    return minimize(loss, np.full(len(own), 0.2), jac=True, bounds=[(0, 5)] * len(own)).x


def fit_logistic(x: Floats, y: Bools, weights: Floats, directions: Floats) -> Floats:
    """Each weight keeps the sign of its direction, which is what carries over to a new family."""
    mean, spread, weights = x.mean(axis=0), x.std(axis=0) * directions, weights / weights.sum()
    z = (x - mean) / spread

    def loss(v: Floats) -> tuple[float, Floats]:
        odds = z @ v[:-1] + v[-1]
        errors = weights * (expit(odds) - y)
        value = weights @ (np.logaddexp(0, odds) - y * odds) + RIDGE * v[:-1] @ v[:-1]
        return value, np.append(errors @ z + 2 * RIDGE * v[:-1], errors.sum())

    v = minimize(
        loss, np.zeros(len(mean) + 1), jac=True, bounds=[(0, None)] * len(mean) + [(None, None)]
    ).x
    return np.append(v[:-1] / spread, v[-1] - v[:-1] @ (mean / spread))


def fit(found: list[Evidence]) -> dict[str, Any]:
    pools = {
        cells: fit_pool([one for one in found if one["cells"] == cells]) for cells in (True, False)
    }
    pooled = [pool(one["opinions"], pools[one["cells"]]) for one in found]
    signs, y = (np.concatenate([one[name] for one in found]) for name in ("signs", "y"))
    odds = np.vstack([row_leads(one, pools[one["cells"]]) for one in found])
    right = np.concatenate([p.argmax(axis=1) for p in pooled]) == y
    weights = np.concatenate(
        [
            np.full(len(one["y"]), (REAL_WEIGHT if one["real"] else 1) / len(one["y"]))
            for one in found
        ]
    )
    up, known = np.ones(signs.shape[1]), y >= 0
    directions = np.append(-up, np.ones(odds.shape[1]))
    return {
        "pool": {"cells": pools[True].round(4).tolist(), "tissues": pools[False].round(4).tolist()},
        "stranger": fit_logistic(signs, ~known, weights, up).round(4).tolist(),
        "right": fit_logistic(
            np.hstack((signs, odds))[known], right[known], weights[known], directions
        )
        .round(4)
        .tolist(),
        "usual_strangers": round(float(np.average(~known, weights=weights)), 4),
    }


def main() -> None:
    found = gather()
    stored = Path(confidence.__file__).with_name("calibration.json")
    stored.write_text(json.dumps(fit(found), indent=1) + "\n")
    print(f"Fitted on {len(found)} studies.")


if __name__ == "__main__":
    main()
