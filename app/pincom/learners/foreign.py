"""Fit a user's own scikit-learn classifier as a member."""

from typing import Any

import numpy as np
from sklearn.base import clone

from pincom.learners.distance import fit_neighbours
from pincom.learners.linear import fit_concept_vectors
from pincom.learners.task import Task
from pincom.scoring.kernels import Kernel
from pincom.scoring.kernels.foreign import Foreign

_METHODS = ("predict_proba", "decision_function", "predict")


def fit_foreign(task: Task, estimator: Any) -> Kernel:
    """Fit a clone. Unset seeds follow the ensemble's, and its own tuning keeps groups whole."""
    method = next(name for name in _METHODS if hasattr(estimator, name))
    if task.n_classes == 1:  # a fold of a tiny table, which most estimators refuse
        gives_scores = method == "decision_function"
        return fit_concept_vectors(task) if gives_scores else fit_neighbours(task, 1, False)
    model = clone(estimator)
    grouped = len(np.unique(task.groups)) < len(task.groups)
    for name, value in model.get_params().items():
        parameter = name.rpartition("__")[2]
        if parameter == "random_state" and value is None:
            model.set_params(**{name: int(task.rng.integers(2**31))})
        elif parameter == "cv" and grouped and (value is None or isinstance(value, int)):
            model.set_params(**{name: list(task.inner_folds(value or 5)) or value})
    return Foreign(method, task.n_classes, model.fit(task.x, task.y))
