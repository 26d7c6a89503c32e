"""What is fitted from distances between rows: kernel ridge, neighbours and class centres."""

import numpy as np
from scipy import linalg

from pincom.arrays import Floats, Ints
from pincom.fit.learners.moments import class_moments
from pincom.fit.learners.task import Task
from pincom.fit.regressions import fit_temperature
from pincom.model.centroids import Centroids, own_distances
from pincom.model.jit import Indices, Matrix, Vector, WritableMatrix, kernel
from pincom.model.kernels.distance import KernelRidge, Neighbours, Points, to_similarity

LANDMARKS = 1000
# With this many rows to a landmark, more rows add little.
MOST_LANDMARK_ROWS = 20 * LANDMARKS
MOST_NEIGHBOUR_ROWS = 10_000
_MOST_TUNING_ROWS = 600
_PENALTIES = (0.02, 0.15, 0.6)
_CHUNK_ROWS = 2048
_SMALL_TRIANGLE = 48
# The deviation around 1 that each distance gets among the training rows. A stranger is mostly far
# off in the features that tell the classes apart; the even distance catches one that is not.
_SPREADS = np.array([0.3, 0.25])


def fit_kernel_ridge(task: Task, penalties: tuple[float, ...] = _PENALTIES) -> KernelRidge:
    """Kernel ridge, tuned by leaving out one group at a time, which has a closed form.

    The scores are scaled to be log probabilities. On tall data the function is built on a sample
    of landmarks (Nystroem), so that time does not grow with the square of the rows.
    """
    tall, task = task.tall, task.at_most(MOST_LANDMARK_ROWS)
    decay = 0.5 / np.sqrt(task.x.shape[1])
    prior = task.class_sizes / len(task.y)
    targets: Floats = task.indicators - prior
    tuning = task.at_most(_MOST_TUNING_ROWS)
    system = _similarity(tuning.x, tuning.x, decay)
    penalty, inverse_temperature = _tune(tuning, system, penalties)
    if tall:
        points = task.at_most(LANDMARKS).x
        system, targets = _landmark_system(task.x, targets, points, decay, penalty)
    else:
        points, system = task.x, system if tuning is task else _similarity(task.x, task.x, decay)
        system[np.diag_indices_from(system)] += penalty
    # NumPy's factorisation, unlike SciPy's, lets the other folds' threads run meanwhile.
    weights = linalg.cho_solve((np.linalg.cholesky(system).T, False), targets, check_finite=False)
    weights = np.ascontiguousarray(weights * inverse_temperature)
    return KernelRidge(Points.of(points), float(decay), weights, prior * inverse_temperature)


def _similarity(a: Floats, b: Floats, decay: float) -> Floats:
    values = pairwise_squared(a, b)
    to_similarity(values, decay)
    return values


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


def _tune(task: Task, similarity: Floats, penalties: tuple[float, ...]) -> tuple[float, float]:
    prior = task.class_sizes / len(task.y)
    results = []
    for penalty in penalties:
        scores = left_out_fits(similarity, penalty, task.indicators - prior, task.groups) + prior
        inverse_temperature, loss = fit_temperature(scores.T, task.y)
        results.append((loss, penalty, inverse_temperature))
    return min(results)[1:]


def left_out_fits(similarity: Floats, penalty: float, targets: Floats, groups: Ints) -> Floats:
    """What kernel ridge predicts for each row when fitted without that row's whole group."""
    system = similarity.copy()
    system[np.diag_indices_from(system)] += penalty
    root = _invert_lower(np.linalg.cholesky(system))  # the system's inverse is root.T @ root
    weights = root.T @ (root @ targets)
    residuals = weights / np.einsum("ij,ij->j", root, root)[:, None]
    names, sizes = np.unique(groups, return_counts=True)
    for name in names[sizes > 1]:
        own = np.flatnonzero(groups == name)
        residuals[own] = np.linalg.solve(root[:, own].T @ root[:, own], weights[own])
    return np.asarray(targets - residuals)


def _invert_lower(lower: Floats) -> Floats:
    """In place and by halves. NumPy has no triangular inverse, and SciPy's holds the GIL."""
    if len(lower) <= _SMALL_TRIANGLE:
        lower[:] = np.linalg.inv(lower)
        return lower
    half = len(lower) // 2
    first, second = _invert_lower(lower[:half, :half]), _invert_lower(lower[half:, half:])
    lower[half:, :half] = -(second @ (lower[half:, :half] @ first))
    return lower


def fit_neighbours(task: Task, count: int, by_cosine: bool) -> Neighbours:
    task = task.at_most(MOST_NEIGHBOUR_ROWS)
    return Neighbours(Points.of(task.x), task.y, task.n_classes, min(count, len(task.y)), by_cosine)


def fit_centroids(x: Floats, y: Ints) -> Centroids:
    sizes = np.bincount(y)
    indicators = np.eye(len(sizes))[y]
    centres = indicators.T @ x / sizes[:, None]
    weights = class_moments(x, y).ratio ** 2 + 1e-12
    both = np.array([weights, np.ones_like(weights)])
    distances = own_distances(x, y, centres, weights)
    # Three rows' worth of the overall mean steadies that of a small class.
    usual = (distances @ indicators + 3 * distances.mean(axis=1, keepdims=True)) / (sizes + 2)
    usual = np.maximum(usual, 1e-9 * both.sum(axis=1, keepdims=True))
    # With very few rows, chance alone gives at least the deviation of independent features.
    least = np.sqrt((both**2).sum(axis=1)) / both.sum(axis=1)
    stretch = _SPREADS / np.maximum((distances / usual[:, y]).std(axis=1), least)
    return Centroids(centres, weights, np.ascontiguousarray(stretch[:, None] / usual), 1 - stretch)


def pairwise_squared(a: Floats, b: Floats) -> Floats:
    squared = np.asarray(a @ b.T)
    _from_products(squared, np.einsum("ij,ij->i", a, a), np.einsum("ij,ij->i", b, b))
    return squared


@kernel
def _from_products(products: WritableMatrix, of_rows: Vector, of_columns: Vector) -> None:
    for i in range(len(of_rows)):
        for j in range(len(of_columns)):
            products[i, j] = max(of_rows[i] + of_columns[j] - 2 * products[i, j], 0.0)


def entries(matrix: Floats, rows: Ints, columns: Ints) -> Floats:
    out = np.empty((len(rows), len(columns)))
    _gather(matrix, rows, columns, out)
    return out


@kernel
def _gather(matrix: Matrix, rows: Indices, columns: Indices, out: WritableMatrix) -> None:
    """NumPy's indexing by two lists takes as long as LIBSVM's fit."""
    for i in range(len(rows)):
        for j in range(len(columns)):
            out[i, j] = matrix[rows[i], np.uint64(columns[j])]
