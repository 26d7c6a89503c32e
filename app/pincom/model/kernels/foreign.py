"""A user's own scikit-learn classifier as a member."""

from dataclasses import dataclass, field
from typing import Any

import numpy as np

from pincom.arrays import Floats
from pincom.errors import UnavailableError


@dataclass(frozen=True)
class Foreign:
    """The estimator is pickled apart from the arrays, and attached after loading."""

    method: str  # predict_proba, decision_function or predict: the first that it has
    n_classes: int
    estimator: Any = field(default=None, metadata={"transient": True})

    @property
    def gives_scores(self) -> bool:
        return self.method == "decision_function"

    def __call__(self, x: Floats) -> Floats:
        if self.estimator is None:
            raise UnavailableError(
                "This model has a member that is a scikit-learn estimator, which was not loaded. "
                "Attach it with Scorer.with_estimators."
            )
        answer = np.asarray(getattr(self.estimator, self.method)(np.ascontiguousarray(x.T)))
        if self.method == "predict":
            answer = np.eye(self.n_classes)[answer.astype(int)]
        elif answer.ndim == 1:
            answer = np.column_stack((-answer, answer)) / 2
        return np.ascontiguousarray(answer.T, dtype=np.float64)
