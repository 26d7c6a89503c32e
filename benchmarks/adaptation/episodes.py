"""Simulated studies for the calibration: real pairs with classes, rows and genes taken away."""

from collections.abc import Iterator
from dataclasses import replace

import numpy as np

from benchmarks.adaptation.studies import Pair, Study, cases, load
from pincom.arrays import Floats

SINGLE = (
    "ovarian_15cohorts pbmc68k_reduced tcga_breast_train khan_train nakayama_sarcoma eisen_funcat6"
)
PER_FAMILY = {"pancreas": 110, "pbmc": 150, "cellbench": 40, "aml": 40, "breast": 50, "single": 70}


def family(study: Study) -> str:
    name = study.name.split("[")[0]
    return "single" if name in SINGLE.split() else name.split("_")[0]


def episodes() -> Iterator[Pair]:
    """Yields the design and extra pairs as they are, then changed at random."""
    pairs = cases("design") + cases("extra")
    yield from pairs
    for number, (name, count) in enumerate(PER_FAMILY.items()):
        own = [pair for pair in pairs if family(pair[0]) == name]
        for i in range(count):
            rng = np.random.default_rng([number, i])
            if own:
                train, test = own[i % len(own)]
            else:
                study = load(SINGLE.split()[i % 6])
                train, test = study.half(0, i), shifted(study.half(1, i), rng)
            yield changed(train, test, rng)


def shifted(study: Study, rng: np.random.Generator) -> Study:
    """Gene-wise offsets and gains, and some noise."""
    values = (
        np.log2(1 + np.maximum(study.values, 0)) if np.nanmax(study.values) > 100 else study.values
    )
    mean, spread = np.nanmean(values, axis=0), np.nanstd(values, axis=0)
    size = rng.uniform(0.2, 1.0)
    gains = np.exp(0.3 * size * rng.standard_normal(len(mean)))
    noise = rng.standard_normal(len(mean)) + 0.4 * rng.standard_normal(values.shape)
    return replace(
        study, values=((values - mean) * gains + mean + size * spread * noise).astype("float32")
    )


def thinned(values: Floats, rng: np.random.Generator) -> Floats:
    """Counts from shallower sequencing, with a bias for each gene."""
    totals = values.sum(axis=1, keepdims=True)
    depth = np.minimum(totals * rng.uniform(0.3, 0.8), rng.uniform(2e3, 1e4))
    bias = np.exp(0.5 * rng.standard_normal(values.shape[1]))
    return rng.poisson(values / totals * depth * bias).astype("float32")


def changed(train: Study, test: Study, rng: np.random.Generator) -> Pair:
    common = np.intersect1d(train.labels, test.labels)
    if len(np.unique(train.labels)) > 2 and rng.random() < 0.35:
        train = train.without(rng.choice(common))
    if rng.random() < 0.3:
        train = train.some(int(rng.integers(100, 400)), int(rng.integers(99)))
    labels, codes = np.unique(test.labels, return_inverse=True)
    kept = np.exp(rng.choice([0, 0.7, 1.5]) * rng.standard_normal(len(labels)))
    if rng.random() < 0.25:
        kept *= np.where(rng.random(len(labels)) < 0.5, 1e-9, 1)
    rows = np.flatnonzero(rng.random(len(codes)) < (kept / kept.max())[codes])
    if len(rows) >= 40:
        test = test.take(rows, "mix")
    test = test.some(int(np.exp(rng.uniform(np.log(50), np.log(2000)))), int(rng.integers(99)))
    values = test.values if isinstance(test.values, np.ndarray) else test.values.toarray()
    sequenced = (values == 0).mean() > 0.15
    if sequenced and values.max() > 40 and rng.random() < 0.5:
        values = thinned(values, rng)
    elif (
        sequenced
        and len(train.labels) < 200
        and train.values.max() > 40
        and isinstance(train.values, np.ndarray)
        and rng.random() < 0.5
    ):
        train = replace(train, values=thinned(train.values, rng))
    elif np.nanmax(values) < 40 and rng.random() < 0.12:  # each gene centred on the study
        values = values - np.nanmean(values, axis=0)
    test = replace(test, values=values)
    if len(np.intersect1d(train.genes, test.genes)) > 150 and rng.random() < 0.3:
        test = test.blank(round(rng.uniform(0.2, 0.8), 2))
    return train, test
