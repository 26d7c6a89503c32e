"""A version's report, from what it stores. No member is fitted again."""

import math

from pincom.artifacts.artifact import Artifact
from pincom.datasets.files import InputFiles
from pincom.evaluation.model import evaluate_model
from pincom.evaluation.predictions import basis_of, from_training
from pincom.evaluation.unlabelled import estimate_unlabelled
from pincom.model.scores import Scores
from pincom.report.page import render_report
from pincom.schemas.evaluation import Evaluation
from pincom.schemas.method import CallOptions
from pincom.schemas.options import BatchOptions
from pincom.schemas.pairs import PairEvaluation
from pincom.workflows.evaluate_pairs import evaluate_stored
from pincom.workflows.predict import Predictor

_LOWEST_PRECISION = 0.5


def stored_evaluation(
    artifact: Artifact, precision: float | None = None, unlabelled: InputFiles | None = None
) -> Evaluation | PairEvaluation:
    """By default at the usual precision or, if that is out of reach, at a round one below.

    `unlabelled` is a table to estimate for, in place of the unlabelled rows of training.
    """
    card, manifest = artifact.card(), artifact.manifest
    if precision is None:
        reached = max(math.floor(card.reachable_precision * 20) / 20, _LOWEST_PRECISION)
        precision = min(CallOptions().precision, reached)
    if unlabelled is not None:
        artifact.refuse_pairs(
            "`pincom predict` estimates its calls on a table. Leave out --unlabelled."
        )
    if artifact.holds_pairs:
        return evaluate_stored(artifact, precision)
    scorer = artifact.scorer()
    found = from_training(scorer, card, artifact.held_out())
    matrix = artifact.dataset().values
    evaluation = evaluate_model(
        scorer, card, found, matrix, manifest.options, manifest.libraries, precision
    )
    if unlabelled is not None:
        prediction = Predictor.load(artifact).of_file(unlabelled, BatchOptions())
        scores = Scores.join([table.calls.scores for table in prediction.tables()])
        known = artifact.held_out()
        evaluation.unlabelled = estimate_unlabelled(
            prediction.scorer, known, basis_of(known, card), scores
        )
    return evaluation


def model_report(artifact: Artifact, title: str) -> str:
    """One self-contained HTML page."""
    return render_report(title, stored_evaluation(artifact))
