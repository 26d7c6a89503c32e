"""Judge a stored model on a table: measured where rows have labels, estimated where not."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass, replace

import numpy as np

from pincom.arrays import Floats, Ints
from pincom.artifacts.artifact import Artifact
from pincom.datasets.files import InputFiles
from pincom.datasets.labelled import Dataset, label_matrix
from pincom.datasets.labels import as_classes
from pincom.datasets.matrix import Axis, Matrix, Source, Values
from pincom.datasets.reading import open_matrix
from pincom.errors import InputError
from pincom.evaluation.predictions import (
    basis_of,
    from_test_rows,
    from_training,
    held_out_from_state,
)
from pincom.evaluation.procedure import describe_procedure
from pincom.evaluation.summary import cohorts, summarise
from pincom.evaluation.unlabelled import estimate_unlabelled
from pincom.prediction.batch import stream_calls
from pincom.prediction.cache import load_predictor
from pincom.prediction.fingerprints import Fingerprints, fingerprints, training_fingerprints
from pincom.prediction.ledger import Ledger
from pincom.prediction.predictor import Predictor
from pincom.prediction.query import request_for
from pincom.progress import Progress
from pincom.schemas.evaluation import EvaluateOptions, Evaluation, OuterOptions, Unlabelled
from pincom.schemas.method import CallOptions, MethodOptions
from pincom.schemas.options import BatchOptions
from pincom.scoring.align import list_some
from pincom.scoring.reach import unreachable
from pincom.scoring.scorer import Scorer
from pincom.scoring.scores import Scores

_MOST_COHORTS = 100


@dataclass(frozen=True)
class _Scored:
    scores: Scores
    probabilities: Floats  # (members, classes, rows)
    fingerprints: Fingerprints
    warnings: list[str]


def assess_model(
    artifact: Artifact,
    files: InputFiles,
    options: EvaluateOptions,
    progress: Progress | None = None,
) -> Evaluation:
    """The model's calls on a labelled table, without the rows that it was trained on."""
    _check_options(options)
    predictor, card = load_predictor(artifact), artifact.card()
    scorer = predictor.scorer
    with files.reading(files.table):
        source = open_matrix(files.table, request_for(predictor, options))
        matrix = source.read()
    collapse = options.collapse or predictor.recipe.collapse
    reading = options.model_copy(update={"collapse": collapse})
    dataset = label_matrix(source, matrix, files, reading, scorer)
    dataset = replace(dataset, labels=as_classes(dataset.labels, scorer.classes))
    labelled = _labelled_rows(dataset, scorer)
    scored = _score(predictor, dataset, files, options, progress)
    tested = labelled[~np.isin(scored.fingerprints[labelled], training_fingerprints(artifact))]
    known = from_training(scorer, card, held_out_from_state(artifact.held_out()))
    labels, notes = [dataset.labels[row] for row in tested], []
    if seen := len(labelled) - len(tested):
        notes.append(f"{seen:,} row(s) were left out, as the model was trained on the same values.")
    if labels:
        scores, probabilities = scored.scores.take(tested), scored.probabilities[:, :, tested]
        found = from_test_rows(scorer, known, scores, probabilities, labels)
    else:
        found = replace(known, basis=f"{known.basis}, as the table's rows are NOT held out")
        notes.append("No labelled row is left, so the figures are those of cross-validation.")
    evaluation = summarise(found, scorer, options.precision, known)
    if labels and dataset.groups is not None and len(set(dataset.groups)) <= _MOST_COHORTS:
        names = [dataset.groups[row] for row in tested]
        evaluation.cohorts = cohorts(found, names, options.precision)
    if len(others := np.setdiff1d(np.arange(len(dataset.ids)), labelled)):
        scores = scored.scores.take(others)
        evaluation.unlabelled = estimate_unlabelled(scorer, known, known.basis, scores)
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
    evaluation.notes = dataset.notes + scored.warnings + out_of_reach + notes
    return evaluation


def estimate_table(artifact: Artifact, files: InputFiles, options: BatchOptions) -> Unlabelled:
    """How many of the model's calls on a table should be right, at each cut-off."""
    predictor, known = load_predictor(artifact), artifact.held_out()
    blocks = stream_calls(Ledger(predictor, options), files, options)
    scores = Scores.join([block.calls.scores for block in blocks])
    held_out = held_out_from_state(known)
    return estimate_unlabelled(
        predictor.scorer, held_out, basis_of(held_out, artifact.card()), scores
    )


def _check_options(options: EvaluateOptions) -> None:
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


def _score(
    predictor: Predictor,
    dataset: Dataset,
    files: InputFiles,
    options: EvaluateOptions,
    progress: Progress | None,
) -> _Scored:
    probabilities, rows = [], []

    def score_blocks(scorer: Scorer, blocks: Iterable[Values]) -> Iterator[Scores]:
        for values in blocks:
            probabilities.append(scorer.opinions(values).outputs)
            rows.append(fingerprints(values))
            if progress is not None:
                progress("Predicting", sum(map(len, rows)), len(dataset.ids))
            yield scorer.score(values)

    # Precision is measured here, so the ledger is asked for none and warns of no estimate.
    batch = BatchOptions(
        precision=1e-9, transpose=False, allow_other_scale=options.allow_other_scale
    )
    ledger = Ledger(predictor, batch)
    source = Source.of(
        "table", Matrix(dataset.values, Axis(dataset.ids), Axis(dataset.features)), []
    )
    blocks = stream_calls(ledger, replace(files, id_map=None), batch, score_blocks, source)
    scores = Scores.join([block.calls.scores for block in blocks])
    joined = np.concatenate(probabilities, axis=-1)
    return _Scored(scores, joined, np.concatenate(rows), ledger.warnings())
