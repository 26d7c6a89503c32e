"""A version's report, from what it stores. No member is fitted again."""

import math

from pincom.artifacts.artifact import Artifact
from pincom.datasets.files import InputFiles
from pincom.evaluation.model import evaluate_model
from pincom.evaluation.predictions import basis_of, from_training
from pincom.evaluation.unlabelled import estimate_unlabelled
from pincom.model.scores import Scores
from pincom.report.page import render_report
from pincom.schemas.evaluation import Evaluation, Unlabelled
from pincom.schemas.method import CallOptions
from pincom.schemas.options import BatchOptions
from pincom.workflows.predict import Predictor

_LOWEST_PRECISION = 0.5


def stored_evaluation(artifact: Artifact, precision: float | None = None) -> Evaluation:
    """By default at the usual precision or, if that is out of reach, at a round one below."""
    scorer, card, manifest = artifact.scorer(), artifact.card(), artifact.manifest
    if precision is None:
        reached = max(math.floor(card.reachable_precision * 20) / 20, _LOWEST_PRECISION)
        precision = min(CallOptions().precision, reached)
    found = from_training(scorer, card, artifact.held_out())
    matrix = artifact.dataset().values
    return evaluate_model(
        scorer, card, found, matrix, manifest.options, manifest.libraries, precision
    )


def estimate_table(artifact: Artifact, files: InputFiles, options: BatchOptions) -> Unlabelled:
    """How many of the model's calls on a table should be right, at each cut-off."""
    prediction, known = Predictor.load(artifact).of_file(files, options), artifact.held_out()
    scores = Scores.join([table.calls.scores for table in prediction.tables()])
    return estimate_unlabelled(prediction.scorer, known, basis_of(known, artifact.card()), scores)


def model_report(artifact: Artifact, title: str) -> str:
    """One self-contained HTML page."""
    return render_report(title, stored_evaluation(artifact))
