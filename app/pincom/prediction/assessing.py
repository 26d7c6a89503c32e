"""Judge a stored model on a table: measured where rows have labels, estimated where not."""

from collections.abc import Iterable, Iterator
from dataclasses import replace
from typing import Any

import numpy as np

from pincom.acceptance.reachable_precision import unreachable
from pincom.arrays import Floats, Ints
from pincom.artifacts.artifact import Artifact
from pincom.datasets.files import InputFiles
from pincom.datasets.fingerprints import Fingerprints, fingerprints, labelled_fingerprints
from pincom.datasets.labelled import Dataset, label_matrix
from pincom.datasets.labels import as_classes
from pincom.datasets.matrix import Axis, Matrix, Source
from pincom.datasets.memberships import keep_exclusive
from pincom.datasets.query import open_query
from pincom.errors import InputError
from pincom.evaluation.model import describe_procedure
from pincom.evaluation.predictions import (
    from_test_rows,
    from_training,
)
from pincom.evaluation.summary import cohorts, summarise
from pincom.evaluation.unlabelled import estimate_unlabelled
from pincom.model.align import list_some
from pincom.model.scorer import Scorer
from pincom.model.scores import Scores
from pincom.progress import Progress, silent
from pincom.schemas.evaluation import EvaluateOptions, Evaluation, OuterOptions
from pincom.schemas.method import CallOptions, MethodOptions
from pincom.schemas.options import BatchOptions
from pincom.schemas.pairs import PairEvaluation
from pincom.workflows.evaluate_pairs import assess_pairs
from pincom.workflows.predict import Prediction, Predictor

_MOST_COHORTS = 100


def assess_model(
    artifact: Artifact,
    files: InputFiles,
    options: EvaluateOptions,
    progress: Progress | None = None,
) -> Evaluation | PairEvaluation:
    """The model's calls on a labelled table, without the rows that it was trained on."""
    _check_options(options, files)
    if artifact.holds_pairs:
        return assess_pairs(artifact, files, options, progress or silent)
    predictor, card = Predictor.load(artifact), artifact.card()
    scorer = predictor.scorer
    source = open_query(predictor.finder, files, options)
    with files.reading(files.table):
        matrix = source.read()
    collapse = options.collapse or predictor.finder.recipe.collapse
    reading = options.model_copy(update={"collapse": collapse})
    dataset = keep_exclusive(label_matrix(source, matrix, files, reading, scorer), files, options)
    dataset = replace(dataset, labels=as_classes(dataset.labels, scorer.classes))
    labelled = _labelled_rows(dataset, scorer)
    prediction = _prediction(predictor, dataset, files, options)
    scores, probabilities, rows = _score(prediction, progress or silent)
    tested = labelled[~np.isin(rows[labelled], labelled_fingerprints(artifact.dataset()))]
    known = from_training(scorer, card, artifact.held_out())
    labels, notes = [dataset.labels[row] for row in tested], []
    if seen := len(labelled) - len(tested):
        notes.append(f"{seen:,} row(s) were left out, as the model was trained on the same values.")
    if labels:
        found = from_test_rows(
            scorer, known, scores.take(tested), probabilities[:, :, tested], labels
        )
    else:
        found = replace(known, basis=f"{known.basis}, as the table's rows are NOT held out")
        notes.append("No labelled row is left, so the figures are those of cross-validation.")
    evaluation = summarise(found, scorer, options.precision, known)
    if labels and dataset.groups is not None and len(set(dataset.groups)) <= _MOST_COHORTS:
        names = [dataset.groups[row] for row in tested]
        evaluation.cohorts = cohorts(found, names, options.precision)
    if len(others := np.setdiff1d(np.arange(len(dataset.ids)), labelled)):
        evaluation.unlabelled = estimate_unlabelled(scorer, known, known.basis, scores.take(others))
    if strangers := [label for label in labels if label not in scorer.classes]:
        notes.append(
            f"{len(strangers):,} row(s) have a label that the model lacks "
            f"({list_some(sorted(set(strangers)))}). Every call on them counts as wrong."
        )
    manifest = artifact.manifest
    evaluation.procedure = describe_procedure(
        scorer, card, found.basis, manifest.options, manifest.libraries
    )
    out_of_reach = unreachable(scorer, CallOptions(precision=options.precision))
    evaluation.notes = dataset.notes + prediction.warnings() + out_of_reach + notes
    return evaluation


def _check_options(options: EvaluateOptions, files: InputFiles) -> None:
    if files.for_pairs():
        raise InputError(
            "A model keeps its own hierarchy, network and sources. Leave those files out.",
            "bad_option",
        )
    of_training = options.model_dump(
        include={*MethodOptions.model_fields, *OuterOptions.model_fields}, exclude_defaults=True
    )
    if of_training:
        flags = ", ".join(f"--{name}".replace("_", "-") for name in of_training)
        raise InputError(
            f"The model is judged as it was trained, so {flags} cannot apply. Leave that out, or "
            "leave out the model to run a double cross-validation.",
            "bad_option",
        )


def _labelled_rows(dataset: Dataset, scorer: Scorer) -> Ints:
    if set(scorer.classes).isdisjoint(dataset.labels):
        raise InputError(
            f"No row is labelled with a class of the model ({list_some(scorer.classes)}); the "
            f"table has {list_some(sorted(set(dataset.labels) - {''})) or 'no labels'}. Write the "
            "labels as in training, or name another column with --label-column.",
            "no_labels",
        )
    return np.flatnonzero([bool(label) for label in dataset.labels])


def _prediction(
    predictor: Predictor, dataset: Dataset, files: InputFiles, options: EvaluateOptions
) -> Prediction:
    # Precision is measured here, so none is asked for, and no estimate is warned of.
    asked = BatchOptions(
        precision=1e-9,
        transpose=False,
        **options.model_dump(include={"allow_other_scale", "rows_alone"}),
    )
    rows = Axis(dataset.ids, {} if dataset.groups is None else {"group": dataset.groups})
    source = Source.of("table", Matrix(dataset.values, rows, Axis(dataset.features)), [])
    return predictor.of_file(replace(files, id_map=None), asked, source)


def _score(prediction: Prediction, progress: Progress) -> tuple[Scores, Floats, Fingerprints]:
    """Every row's scores, its members' probabilities, and its fingerprint."""
    scores, probabilities, rows = [], [], []

    def score_blocks(scorer: Scorer, blocks: Iterable[Any]) -> Iterator[Scores]:
        for values in blocks:
            probabilities.append(scorer.member_probabilities(values))
            yield scorer.score(values)

    for table in prediction.tables(score_blocks, progress):
        scores.append(table.calls.scores)
        rows.append(fingerprints(table.block.values))
    return Scores.join(scores), np.concatenate(probabilities, axis=-1), np.concatenate(rows)
