"""Shrinkage LDA, logistic regression, concept vectors and naive Bayes."""

import numpy as np
from scipy import linalg
from sklearn.linear_model import LogisticRegression
from sklearn.naive_bayes import GaussianNB

from pincom.arrays import Floats
from pincom.fit.learners.reduction import RowSpan
from pincom.fit.learners.task import Task
from pincom.model.kernels.linear import Linear, Quadratic

_LEAST_SHRINKAGE = 0.01
LOGISTIC_PENALTY, LOGISTIC_TOLERANCE = 10.0, 1e-6
BAYES_SMOOTHING = 0.01


def fit_lda(task: Task) -> Linear:
    """LDA with the covariance shrunk towards a sphere, as Ledoit and Wolf advise.

    scikit-learn's forms a features-by-features matrix for each class; this solves one system in
    the smaller of rows and features.
    """
    n, width = task.x.shape
    means = task.indicators.T @ task.x / task.class_sizes[:, None]
    residuals = (task.x - means[task.y]) / np.sqrt(n)
    gram = residuals @ residuals.T if width > n else residuals.T @ residuals
    variance = np.trace(gram) / width
    shrinkage = _ledoit_wolf(residuals, gram)
    sphere = shrinkage * variance if variance > 1e-12 else 1.0
    system = (1 - shrinkage) * gram + sphere * np.eye(len(gram))
    factor = (np.linalg.cholesky(system).T, False)
    if width > n:  # Woodbury's identity
        inside = linalg.cho_solve(factor, residuals @ means.T)
        weights = (means.T - (1 - shrinkage) * residuals.T @ inside) / sphere
    else:
        weights = linalg.cho_solve(factor, means.T)
    bias = np.log(task.class_sizes / n) - (means.T * weights).sum(axis=0) / 2
    return Linear(np.ascontiguousarray(weights), bias)


def _ledoit_wolf(residuals: Floats, gram: Floats) -> float:
    n, width = residuals.shape
    size = (gram**2).sum()
    noise = ((residuals**2).sum(axis=1) ** 2).sum() - size / n
    distance_from_sphere = size - np.trace(gram) ** 2 / width
    return float(np.clip(noise / max(distance_from_sphere, 1e-300), _LEAST_SHRINKAGE, 1))


def fit_logistic(task: Task) -> Linear:
    if task.n_classes == 1:
        return fit_concept_vectors(task)
    span = RowSpan(task.x)
    model = LogisticRegression(
        alpha=LOGISTIC_PENALTY, solver="lbfgs", max_iter=1000, tol=LOGISTIC_TOLERANCE
    )
    model.fit(span.coordinates, task.y)
    weights, bias = model.coef_.T, model.intercept_
    if task.n_classes == 2:
        weights, bias = np.hstack((-weights, weights)) / 2, np.hstack((-bias, bias)) / 2
    return Linear(span.on_features(weights), np.ascontiguousarray(bias))


def fit_concept_vectors(task: Task) -> Linear:
    """Cho's classifier: on unit rows, a score is the cosine to the class's summed rows."""
    sums = task.x.T @ task.indicators
    lengths = np.maximum(np.linalg.norm(sums, axis=0), 1e-300)
    return Linear(np.ascontiguousarray(sums / lengths), np.zeros(task.n_classes))


def fit_naive_bayes(task: Task) -> Quadratic:
    # Smoothing keeps a gene that is silent in one class from deciding alone.
    model = GaussianNB(var_smoothing=BAYES_SMOOTHING).fit(task.x, task.y)
    means, variances = model.theta_, np.maximum(model.var_, 1e-12)
    weights = np.hstack((means / variances, -0.5 / variances)).T
    bias = np.log(model.class_prior_) - (means**2 / variances + np.log(variances)).sum(axis=1) / 2
    return Quadratic(np.ascontiguousarray(weights), bias)
