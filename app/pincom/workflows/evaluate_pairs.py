"""Judge a pair model: from what it stores, on a labelled table, or by double cross-validation."""

from collections.abc import Iterator
from dataclasses import replace

import numpy as np

from pincom.acceptance.reachable_precision import unreachable
from pincom.arrays import Bools
from pincom.artifacts.artifact import Artifact
from pincom.artifacts.content import VersionContent
from pincom.datasets.files import InputFiles
from pincom.datasets.joins import MAPPED_ID
from pincom.datasets.matrix import Axis, Matrix, Source
from pincom.datasets.memberships import label_pairs, read_pairs
from pincom.datasets.query import open_query
from pincom.errors import InputError
from pincom.evaluation.pairs import (
    PairPredictions,
    from_training,
    predict_outer_folds,
    summarise_pairs,
)
from pincom.fit.labels import encode_groups
from pincom.model.align import list_some
from pincom.model.pairs.data import PairData, look_up, places_of
from pincom.model.pairs.scorer import PairScorer, PairScores
from pincom.progress import Progress
from pincom.schemas.evaluation import EvaluateOptions
from pincom.schemas.method import CallOptions
from pincom.schemas.options import BatchOptions, TrainOptions
from pincom.schemas.pairs import PairEvaluation
from pincom.workflows.predict import PairPredictor
from pincom.workflows.train import fit_pair_model, pair_content


def evaluate_stored(artifact: Artifact, precision: float) -> PairEvaluation:
    scorer, card = artifact.pair_scorer(), artifact.card()
    assert card.pairs is not None
    evaluation = summarise_pairs(from_training(scorer), scorer, card, precision)
    return evaluation.model_copy(update={"members": card.pairs.members, "notes": card.notes})


def cross_validate_pairs(
    files: InputFiles, options: EvaluateOptions, progress: Progress
) -> tuple[PairEvaluation, VersionContent]:
    """Also gives the model fitted on all rows."""
    dataset = read_pairs(files, options)
    training = TrainOptions(**options.model_dump(include=set(TrainOptions.model_fields)))
    table, method = dataset.table, training.method()
    model = fit_pair_model(dataset, method, progress)
    cohorts = encode_groups(table.groups, len(table.ids))
    found = predict_outer_folds(
        model, table.values, dataset.pairs, method, options, cohorts, progress
    )
    content = pair_content(
        model.scorer, model.card, dataset, training.model_dump(mode="json", exclude={"promote"})
    )
    evaluation = summarise_pairs(found, model.scorer, model.card, options.precision)
    return evaluation.model_copy(update={"notes": content.card.notes}), content


def assess_pairs(
    artifact: Artifact, files: InputFiles, options: EvaluateOptions, progress: Progress
) -> PairEvaluation:
    """The model's calls on a labelled table, without the rows that it was trained on."""
    scorer, recipe = artifact.pair_scorer(), artifact.recipe()
    predictor = PairPredictor(scorer, recipe)
    source = open_query(predictor.finder, files, options)
    with files.reading(files.table):
        matrix = source.read()
    as_trained = {
        "collapse": options.collapse or recipe.collapse,
        "label_separator": options.label_separator
        or artifact.manifest.options.get("label_separator"),
    }
    reading = options.model_copy(update=as_trained)
    dataset = label_pairs(source, matrix, files, reading, artifact.pairs().hierarchy, scorer)
    table, data = dataset.table, dataset.pairs
    truth, notes = _in_classes_of(scorer, data)
    rows = Axis(table.ids, {MAPPED_ID: data.genes} if data.genes != data.ids else {})
    whole = Source.of("table", Matrix(table.values, rows, Axis(table.features)), [])
    asked = BatchOptions(
        precision=1e-9, transpose=False, allow_other_scale=options.allow_other_scale
    )
    prediction = predictor.of_file(replace(files, id_map=None), asked, whole)

    def new_rows() -> Iterator[tuple[PairScores, Bools]]:
        done = 0
        for calls in prediction.tables(progress=progress):
            scores = calls.calls.scores
            assert isinstance(scores, PairScores)
            new = np.flatnonzero(~scores.held_out)
            yield scores.take(new), truth[:, done + new]
            done += len(calls.ids)

    found = PairPredictions.of(new_rows(), "rows of the table that training did not have")
    if not found.truth.shape[1]:
        found = from_training(scorer)
        notes.append("Every row was in training, so the figures are those of training.")
    elif seen := len(table.ids) - found.truth.shape[1]:
        notes.append(f"{seen:,} row(s) were left out, as the model was trained on them.")
    evaluation = summarise_pairs(found, scorer, artifact.card(), options.precision)
    out_of_reach = unreachable(scorer, CallOptions(precision=options.precision))
    evaluation.notes = table.notes + prediction.query.notes() + out_of_reach + notes
    return evaluation


def _in_classes_of(scorer: PairScorer, data: PairData) -> tuple[Bools, list[str]]:
    """The annotation, of shape (the model's classes, rows), and a note on the other classes."""
    places = look_up(places_of(scorer.classes), data.classes, len(data.classes))
    if (places < 0).all():
        raise InputError(
            f"No row is labelled with a class of the model ({list_some(scorer.classes)}); the "
            f"table has {list_some(data.classes)}. Write the labels as in training.",
            "no_labels",
        )
    truth = np.zeros((len(scorer.classes), len(data.ids)), bool)
    cells = data.memberships.matrix.tocoo()
    known = places[cells.col] >= 0
    truth[places[cells.col[known]], cells.row[known]] = True
    others = [name for name, place in zip(data.classes, places, strict=True) if place < 0]
    note = (
        f"The model lacks {len(others):,} of the table's classes ({list_some(others)}). Their "
        f"{(~known).sum():,} pair(s) were left out."
    )
    return truth, [note] if others else []
