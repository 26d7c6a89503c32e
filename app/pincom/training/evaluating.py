"""Judge a way of training on a user's files: double cross-validation, and Cho's study."""

from dataclasses import dataclass, replace
from pathlib import Path

import numpy as np

from pincom.artifacts.content import VersionContent
from pincom.datasets.files import InputFiles
from pincom.datasets.gene_sets import read_gene_sets
from pincom.datasets.labelled import Dataset, read_labelled
from pincom.ensemble.classifier import PINComClassifier
from pincom.evaluation.curves import with_curves
from pincom.evaluation.double import double_cross_validate
from pincom.evaluation.method_study import study_methods
from pincom.evaluation.model import evaluate_model
from pincom.evaluation.summary import cohorts
from pincom.progress import Progress
from pincom.schemas.evaluation import EvaluateOptions, Evaluation
from pincom.schemas.method_study import CompareOptions, MethodStudy
from pincom.schemas.options import TrainOptions
from pincom.scoring.state import to_state
from pincom.training.run import fit_dataset


@dataclass(frozen=True)
class Evaluated:
    """`content` is the model fitted on all rows, with the curves of the double cross-validation."""

    evaluation: Evaluation
    content: VersionContent


def evaluate_files(
    files: InputFiles,
    options: EvaluateOptions,
    progress: Progress | None = None,
    checkpoints: Path | None = None,
) -> Evaluation:
    """Read a labelled matrix and double cross-validate on it."""
    if progress is not None:
        progress("Reading", 0, 0)
    return evaluate_dataset(
        read_labelled(files, options), options, progress, checkpoints
    ).evaluation


def evaluate_dataset(
    dataset: Dataset,
    options: EvaluateOptions,
    progress: Progress | None = None,
    checkpoints: Path | None = None,
) -> Evaluated:
    training = TrainOptions(**options.model_dump(include=set(TrainOptions.model_fields)))
    content = fit_dataset(dataset, training, progress).content
    found = double_cross_validate(
        PINComClassifier.from_options(training.method()),
        dataset.values,
        dataset.labels,
        dataset.groups,
        options,
        feature_names=dataset.features,
        progress=progress,
        checkpoints=checkpoints,
    )
    scorer, card = content.scorer, content.card
    recorded = options.model_dump(mode="json")
    evaluation = evaluate_model(
        scorer, card, found, dataset.values, recorded, precision=options.precision
    )
    if options.leave_cohort_out and dataset.groups is not None:
        evaluation.cohorts = cohorts(found, dataset.groups, options.precision)
    scorer, card = with_curves(scorer, card, found)
    return Evaluated(
        evaluation, replace(content, scorer=scorer, card=card, held_out=to_state(found))
    )


def compare_files(
    files: InputFiles,
    options: CompareOptions,
    hierarchy: Path | None = None,
    progress: Progress | None = None,
) -> MethodStudy:
    """Cho's study. `hierarchy` is a GMT whose sets are named by dotted codes."""
    dataset, sets = read_labelled(files, options), None
    if hierarchy is not None:
        with files.reading(hierarchy):
            named = read_gene_sets(hierarchy).among(dataset.ids)
        place = {name: at for at, name in enumerate(dataset.ids)}
        sets = {title: [place[name] for name in names] for title, names in named.items()}
    study = study_methods(
        dataset.values,
        np.array(dataset.labels, dtype=object),
        dataset.groups,
        options,
        hierarchy=sets,
        feature_names=dataset.features,
        progress=progress,
    )
    return study.model_copy(update={"notes": dataset.notes + study.notes})
