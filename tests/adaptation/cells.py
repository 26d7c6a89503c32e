"""Simulated studies of cells, and a model of one."""

from functools import cache

import numpy as np
import pandas as pd

from pincom import PINComClassifier

GENES = [f"G{number}" for number in range(300)]
TRAINED, MARKERS = ("alpha", "beta", "delta"), 20
KINDS = (*TRAINED, "new")


def study(sizes, seed, bias=0.0):
    """Counts of cells whose kinds each raise 20 genes, with a laboratory's bias for each gene."""
    rng, kinds = np.random.default_rng(seed), np.repeat(np.arange(len(sizes)), sizes)
    logs = np.random.default_rng(0).normal(0.5, 1, len(GENES)) + rng.normal(0, bias, len(GENES))
    logs = logs + 2.0 * (np.arange(len(GENES)) // MARKERS == kinds[:, None])
    counts = rng.poisson(np.exp(logs + rng.normal(0, 0.3, logs.shape))).astype(float)
    ids = pd.Index([f"s{seed}c{row}" for row in range(len(kinds))], name="id")
    return pd.DataFrame(counts, ids, GENES), np.array(KINDS)[kinds]


@cache
def model():
    return PINComClassifier(["lda", "knn"], folds=3, repeats=1).fit(*study((80, 80, 80), 1))
