"""Kernel ridge and nearest neighbours."""

import numpy as np
from scipy import linalg

from pincom.arrays import Floats, Ints
from pincom.calibration.sharpness import fit_sharpness
from pincom.learners.task import Task
from pincom.scoring.kernels.distance import KernelRidge, Neighbours, Points

MOST_EXACT_ROWS = 3000
LANDMARKS = 1000
MOST_NEIGHBOUR_ROWS = 10_000
_MOST_TUNING_ROWS = 600
_PENALTIES = (0.02, 0.15, 0.6)
_CHUNK_ROWS = 4096


def pairwise_squared(a: Floats, b: Floats) -> Floats:
    squared = a @ b.T
    squared *= -2
    squared += np.einsum("ij,ij->i", a, a)[:, None]
    squared += np.einsum("ij,ij->i", b, b)
    return np.asarray(np.maximum(squared, 0, out=squared))


def fit_kernel_ridge(task: Task, penalties: tuple[float, ...] = _PENALTIES) -> KernelRidge:
    """Kernel ridge, tuned by leaving out one group at a time, which has a closed form.

    The scores are scaled to be log probabilities. Past `MOST_EXACT_ROWS` rows, the function is
    built on a sample of landmarks (Nystroem), so that time grows in step with the rows.
    """
    decay = 0.5 / np.sqrt(task.x.shape[1])
    prior = task.class_sizes / len(task.y)
    targets: Floats = task.indicators - prior
    penalty, sharpness = _tune(task.at_most(_MOST_TUNING_ROWS), decay, penalties)
    if len(task.y) <= MOST_EXACT_ROWS:
        points, system = task.x, _similarity(task.x, task.x, decay)
        system[np.diag_indices_from(system)] += penalty
    else:
        points = task.at_most(LANDMARKS).x
        system, targets = _landmark_system(task.x, targets, points, decay, penalty)
    factor = linalg.cho_factor(system.T, overwrite_a=True, check_finite=False)
    weights = np.ascontiguousarray(linalg.cho_solve(factor, targets) * sharpness)
    return KernelRidge(Points.of(points), float(decay), weights, prior * sharpness)


def _similarity(a: Floats, b: Floats, decay: float) -> Floats:
    values = pairwise_squared(a, b)
    np.sqrt(values, out=values)
    values *= -decay
    return np.asarray(np.exp(values, out=values))


def _landmark_system(
    x: Floats, targets: Floats, points: Floats, decay: float, penalty: float
) -> tuple[Floats, Floats]:
    # The jitter keeps the system solvable when landmarks repeat.
    system = penalty * _similarity(points, points, decay) + 1e-9 * len(x) * np.eye(len(points))
    right = np.zeros((len(points), targets.shape[1]))
    for start in range(0, len(x), _CHUNK_ROWS):
        chunk = _similarity(x[start : start + _CHUNK_ROWS], points, decay)
        system += chunk.T @ chunk
        right += chunk.T @ targets[start : start + _CHUNK_ROWS]
    return system, right


def _tune(task: Task, decay: float, penalties: tuple[float, ...]) -> tuple[float, float]:
    similarity = _similarity(task.x, task.x, decay)
    prior = task.class_sizes / len(task.y)
    results = []
    for penalty in penalties:
        scores = left_out_fits(similarity, penalty, task.indicators - prior, task.groups) + prior
        sharpness, loss = fit_sharpness(scores.T, task.y)
        results.append((loss, penalty, sharpness))
    return min(results)[1:]


def left_out_fits(similarity: Floats, penalty: float, targets: Floats, groups: Ints) -> Floats:
    """What kernel ridge predicts for each row when fitted without that row's whole group."""
    inverse = linalg.inv(similarity + penalty * np.eye(len(targets)), assume_a="pos")
    weights = inverse @ targets
    residuals = weights / np.diag(inverse)[:, None]
    names, sizes = np.unique(groups, return_counts=True)
    for name in names[sizes > 1]:
        own = np.flatnonzero(groups == name)
        residuals[own] = np.linalg.solve(inverse[np.ix_(own, own)], weights[own])
    return np.asarray(targets - residuals)


def fit_neighbours(task: Task, count: int, by_cosine: bool) -> Neighbours:
    task = task.at_most(MOST_NEIGHBOUR_ROWS)
    return Neighbours(Points.of(task.x), task.y, task.n_classes, min(count, len(task.y)), by_cosine)
