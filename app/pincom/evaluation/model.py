"""The whole evaluation of a fitted model, from its held-out predictions and its training data."""

from collections.abc import Mapping
from importlib import metadata
from typing import Any

import numpy as np

from pincom.arrays import evenly
from pincom.ensemble.rows import chunks
from pincom.evaluation.drivers import find_drivers
from pincom.evaluation.predictions import Predictions
from pincom.evaluation.procedure import describe_procedure
from pincom.evaluation.summary import summarise
from pincom.evaluation.unlabelled import estimate_unlabelled
from pincom.schemas.card import ModelCard
from pincom.schemas.evaluation import Evaluation
from pincom.scoring.scorer import Scorer
from pincom.scoring.scores import Scores

_MOST_UNLABELLED_ROWS = 20_000
_LIBRARIES = ("pincom", "scikit-learn", "numpy", "scipy", "numba")


def evaluate_model(
    scorer: Scorer,
    card: ModelCard,
    found: Predictions,
    matrix: Any,
    options: Mapping[str, Any],
    libraries: Mapping[str, str] | None = None,
    precision: float = 0.9,
) -> Evaluation:
    """`matrix` is the raw training matrix. `libraries` are by default those installed."""
    evaluation = summarise(found, scorer, precision)
    labelled, first = np.unique(found.rows, return_index=True)
    evaluation.drivers = find_drivers(scorer, matrix, labelled, found.truth[first])
    if len(others := np.setdiff1d(np.arange(matrix.shape[0]), labelled)):
        parts = chunks(evenly(others, _MOST_UNLABELLED_ROWS), matrix.shape[1])
        scores = Scores.join([scorer.score(matrix[part]) for part in parts])
        evaluation.unlabelled = estimate_unlabelled(scorer, found, found.basis, scores, len(others))
    libraries = libraries or {name: metadata.version(name) for name in _LIBRARIES}
    evaluation.procedure = describe_procedure(scorer, card, found.basis, options, libraries)
    evaluation.notes = list(card.notes)
    return evaluation
