"""Gaussian classes for the tests of the statistics."""

import numpy as np

from pincom import PINComClassifier
from pincom.fit.learners.task import Task


def blobs(rows=120, features=8, classes=3, separation=1.0, seed=0):
    """Every seed draws new rows around the same centres."""
    centres = separation * np.random.default_rng(99).normal(size=(classes, features))
    y = np.arange(rows) % classes
    return centres[y] + np.random.default_rng(seed).normal(size=(rows, features)), y


def task(x, y, groups=None, seed=0):
    groups = np.arange(len(y)) if groups is None else groups
    return Task(x, y, y.max() + 1, groups, np.random.default_rng(seed))


def by_feature(x):
    return np.ascontiguousarray(x.T, dtype=float)


def quick(members=("lda", "knn"), **options):
    return PINComClassifier(members, **{"folds": 5, "repeats": 1, "n_jobs": 1} | options)
