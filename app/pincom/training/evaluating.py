"""Judge a way of training on a user's files: double cross-validation, and Cho's study."""

from dataclasses import replace
from pathlib import Path

from pincom.artifacts.content import VersionContent
from pincom.datasets.files import InputFiles
from pincom.datasets.gene_sets import read_gene_sets
from pincom.datasets.memberships import read_exclusive, wants_pairs
from pincom.evaluation.curves import with_curves
from pincom.evaluation.double import predict_outer_folds
from pincom.evaluation.method_study import study_methods
from pincom.evaluation.model import evaluate_model
from pincom.evaluation.summary import cohorts
from pincom.fit.training_set import prepare
from pincom.model.scorer import Scorer
from pincom.parallel import fitting_conditions
from pincom.progress import Progress, silent
from pincom.registry.catalog import Registry
from pincom.registry.versions import Version
from pincom.schemas.evaluation import EvaluateOptions, Evaluation
from pincom.schemas.method_study import CompareOptions, MethodStudy
from pincom.schemas.options import TrainOptions
from pincom.schemas.pairs import PairEvaluation
from pincom.workflows.evaluate_pairs import cross_validate_pairs
from pincom.workflows.train import fit_dataset


def evaluate_files(
    files: InputFiles,
    options: EvaluateOptions,
    progress: Progress | None = None,
    checkpoints: Path | None = None,
) -> Evaluation | PairEvaluation:
    """Read a labelled matrix and double cross-validate on it."""
    return evaluate_with_model(files, options, progress or silent, checkpoints)[0]


def evaluate_and_register(
    registry: Registry,
    name: str,
    files: InputFiles,
    options: EvaluateOptions,
    progress: Progress,
    checkpoints: Path | None,
) -> tuple[Evaluation | PairEvaluation, Version]:
    """Also registers the model fitted on all rows, unless `name` is deleted meanwhile."""
    at_start = registry.deleted_through(name)
    evaluation, content = evaluate_with_model(files, options, progress, checkpoints)
    return evaluation, registry.register(name, content, deleted_through=at_start)


def evaluate_with_model(
    files: InputFiles, options: EvaluateOptions, progress: Progress, checkpoints: Path | None
) -> tuple[Evaluation | PairEvaluation, VersionContent]:
    """Also gives the model fitted on all rows, with the curves of the double cross-validation."""
    progress("Reading", 0, 0)
    if wants_pairs(files, options):
        return cross_validate_pairs(files, options, progress)
    dataset = read_exclusive(files, options)
    training = TrainOptions(**options.model_dump(include=set(TrainOptions.model_fields)))
    content, method = fit_dataset(dataset, training, progress), training.method()
    with fitting_conditions():
        data = prepare(dataset.values, dataset.labels, dataset.groups, dataset.features, method)
    found = predict_outer_folds(data, dataset.groups, method, options, -1, progress, checkpoints)
    scorer, card, recorded = content.scorer, content.card, options.model_dump(mode="json")
    assert isinstance(scorer, Scorer)
    evaluation = evaluate_model(
        scorer, card, found, dataset.values, recorded, precision=options.precision
    )
    if options.leave_cohort_out and dataset.groups is not None:
        evaluation.cohorts = cohorts(found, dataset.groups, options.precision)
    scorer, card = with_curves(scorer, card, found)
    return evaluation, replace(content, scorer=scorer, card=card, held_out=found)


def compare_files(
    files: InputFiles,
    options: CompareOptions,
    hierarchy: Path | None = None,
    progress: Progress | None = None,
) -> MethodStudy:
    """Cho's study. `hierarchy` is a GMT whose sets are named by dotted codes."""
    dataset, sets = read_exclusive(files, options), None
    if hierarchy is not None:
        with files.reading(hierarchy):
            named = read_gene_sets(hierarchy).among(dataset.ids)
        place = {name: at for at, name in enumerate(dataset.ids)}
        sets = {title: [place[name] for name in names] for title, names in named.items()}
    study = study_methods(
        dataset.values,
        dataset.labels,
        dataset.groups,
        options,
        hierarchy=sets,
        feature_names=dataset.features,
        progress=progress,
    )
    return study.model_copy(update={"notes": dataset.notes + study.notes})
