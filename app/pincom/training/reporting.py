"""A version's report, from what it stores. No member is fitted again."""

import math

from pincom.artifacts.artifact import Artifact
from pincom.datasets.stored import TrainingData
from pincom.evaluation.model import evaluate_model
from pincom.evaluation.predictions import from_training, held_out_from_state
from pincom.report.page import render_report
from pincom.schemas.evaluation import Evaluation
from pincom.schemas.method import CallOptions
from pincom.scoring.state import from_state

_LOWEST_PRECISION = 0.5


def stored_evaluation(artifact: Artifact, precision: float | None = None) -> Evaluation:
    """By default at the usual precision or, if that is out of reach, at a round one below."""
    scorer, card, manifest = artifact.scorer(), artifact.card(), artifact.manifest
    if precision is None:
        reached = max(math.floor(card.reachable_precision * 20) / 20, _LOWEST_PRECISION)
        precision = min(CallOptions().precision, reached)
    found = from_training(scorer, card, held_out_from_state(artifact.held_out()))
    matrix = from_state(TrainingData, artifact.training_data()).dataset(artifact.recipe()).values
    return evaluate_model(
        scorer, card, found, matrix, manifest.options, manifest.libraries, precision
    )


def model_report(artifact: Artifact, title: str) -> str:
    """One self-contained HTML page."""
    return render_report(title, stored_evaluation(artifact))
