"""Other ways to combine the same members: Ko and Windle's three, and the plain mean."""

from typing import NamedTuple

import numpy as np
from scipy import linalg

from pincom.arrays import Bools, Floats, Ints
from pincom.fit.learners.forest import fit_forest
from pincom.fit.learners.task import Task, sample_rows
from pincom.model.fitted_members import BLOCK_ROWS

COMPARATORS = ("Vote", "Stack 1", "Stack 2", "Mean")
_MOST_STACKED_ROWS, _TREES = 3000, 500
# Each member's probabilities add up to 1, so some directions hold nothing but rounding.
_SINGULAR = 1e-8


class Ranked(NamedTuple):
    """A class for each prediction, and a score that is higher for the surer ones."""

    predicted: Ints
    scores: Floats

    def where(self, kept: Bools) -> Ranked:
        return Ranked(self.predicted[kept], self.scores[kept])


def vote(probabilities: Floats, rng: np.random.Generator) -> Ranked:
    """The class that most members name, scored by its share of the votes; ties go by lot.

    `probabilities` has the shape (members, classes, predictions), here and below.
    """
    shares = _named(probabilities).mean(axis=0)
    leads = shares == shares.max(axis=0)
    return Ranked((leads * (1 + rng.random(shares.shape))).argmax(axis=0), shares.max(axis=0))


def stack_by_regression(known: Floats, truth: Ints, probabilities: Floats) -> Ranked:
    """Stack 1: least squares from all members' probabilities to one indicator a class."""
    x, indicators = _side_by_side(known), np.eye(known.shape[1])[truth]
    centre = x.mean(axis=0)
    weights = linalg.lstsq(x - centre, indicators, _SINGULAR, lapack_driver="gelsy")[0]
    fitted = (_side_by_side(probabilities) - centre) @ weights + indicators.mean(axis=0)
    return _best(fitted.T)


def stack_by_forest(
    known: Floats, truth: Ints, probabilities: Floats, rng: np.random.Generator, trees: int = _TREES
) -> Ranked:
    """Stack 2: a random forest on the members' probabilities and classes."""

    def inputs(given: Floats) -> Floats:
        return _side_by_side(np.concatenate((given, _named(given))))

    classes, codes = np.unique(truth, return_inverse=True)
    task = Task(inputs(known), codes, len(classes), np.arange(len(codes)), rng)
    forest = fit_forest(task, trees)
    shares = [
        forest(inputs(probabilities[:, :, start : start + BLOCK_ROWS]).T.copy())
        for start in range(0, probabilities.shape[2], BLOCK_ROWS)
    ]
    predicted, scores = _best(np.hstack(shares))
    return Ranked(classes[predicted], scores)


def run_comparators(
    known: Floats,
    truth: Ints,
    rows: Ints,
    probabilities: Floats,
    rng: np.random.Generator,
    trees: int = _TREES,
) -> Ranked:
    """All of `COMPARATORS`, as arrays of shape (comparators, predictions).

    The stacks learn from `known`, the out-of-fold probabilities of `rows`. As in the paper they
    get one round: repeats of a row would pass for more evidence than there is.
    """
    once = np.unique(rows, return_index=True)[1]
    once = once[sample_rows(truth[once], _MOST_STACKED_ROWS, rng)]
    known, truth = known[:, :, once], truth[once]
    found = (
        vote(probabilities, rng),
        stack_by_regression(known, truth, probabilities),
        stack_by_forest(known, truth, probabilities, rng, trees),
        _best(probabilities.mean(axis=0)),
    )
    return Ranked(
        np.stack([one.predicted for one in found]), np.stack([one.scores for one in found])
    )


def _named(probabilities: Floats) -> Floats:
    classes = np.arange(probabilities.shape[1])[:, None]
    return np.asarray(probabilities.argmax(axis=1)[:, None] == classes, dtype=np.float64)


def _side_by_side(probabilities: Floats) -> Floats:
    return np.ascontiguousarray(probabilities.reshape(-1, probabilities.shape[2]).T, np.float64)


def _best(outputs: Floats) -> Ranked:
    return Ranked(outputs.argmax(axis=0), outputs.max(axis=0))
