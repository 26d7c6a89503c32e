"""Train: read, fit, save, register, in that order, so that no row points at half a file."""

from collections import Counter
from collections.abc import Callable
from dataclasses import replace
from typing import TYPE_CHECKING, Any

import numpy as np

from pincom.arrays import Floats, column_means
from pincom.artifacts.artifact import Artifact
from pincom.artifacts.content import VersionContent
from pincom.datasets.files import InputFiles
from pincom.datasets.labelled import Dataset
from pincom.datasets.memberships import PairDataset, read_exclusive, read_pairs, wants_pairs
from pincom.errors import InputError
from pincom.progress import STARTING, Progress, silent
from pincom.registry.catalog import Registry
from pincom.registry.versions import Version
from pincom.schemas.card import ModelCard
from pincom.schemas.method import MethodOptions
from pincom.schemas.options import TrainOptions
from pincom.schemas.pairs import check_pair_options

if TYPE_CHECKING:
    from pincom.fit.pairs.training import PairModel
    from pincom.fit.training import Model
    from pincom.model.pairs.scorer import PairScorer

_EXAMPLE_ROWS = 2_000
_LEAST_EXAMPLE_ROWS = 3


def train(
    registry: Registry, name: str, fit: Callable[[], VersionContent], promote: bool = False
) -> tuple[Version, VersionContent]:
    """Register what `fit` makes, unless the model is deleted meanwhile.

    A worker does the same in two steps, as its job must end in the transaction that registers.
    """
    at_start = registry.deleted_through(name)
    content = fit()
    return registry.register(name, content, promote, deleted_through=at_start), content


def fit_files(
    files: InputFiles, options: TrainOptions, progress: Progress = silent
) -> VersionContent:
    progress("Reading", 0, 0)
    if wants_pairs(files, options):
        check_pair_options(options.method())
        return fit_pair_dataset(read_pairs(files, options), options, progress)
    return fit_dataset(read_exclusive(files, options), options, progress)


def fit_pair_dataset(
    dataset: PairDataset, options: TrainOptions, progress: Progress = silent
) -> VersionContent:
    model = fit_pair_model(dataset, options.method(), progress)
    return pair_content(
        model.scorer, model.card, dataset, options.model_dump(mode="json", exclude={"promote"})
    )


def fit_pair_model(dataset: PairDataset, options: MethodOptions, progress: Progress) -> PairModel:
    progress(STARTING, 0, 0)
    from pincom.fit.pairs.training import fit_pairs

    progress("Preparing", 0, 0)
    table = dataset.table
    data = (table.values, dataset.pairs, table.groups, table.features)
    return fit_pairs(*data, options, progress=progress)


def pair_content(
    scorer: PairScorer, card: ModelCard, dataset: PairDataset, options: dict[str, Any]
) -> VersionContent:
    """Everything that a version keeps of a pair model and the data it was fitted on."""
    table = dataset.table
    card = card.model_copy(update={"notes": table.notes + card.notes})
    example = column_means(table.values[:_EXAMPLE_ROWS])
    example = np.rint(example) if scorer.profile.counts else example
    return VersionContent(scorer, card, options, example, None, table, pairs=dataset.pairs)


def fit_dataset(
    dataset: Dataset, options: TrainOptions, progress: Progress = silent
) -> VersionContent:
    """Fit a model on a dataset that was read with these options."""
    model = _fit(dataset, options.method(), None, progress)
    return version_content(model, dataset, options.model_dump(mode="json", exclude={"promote"}))


def refit(artifact: Artifact, progress: Progress = silent) -> VersionContent:
    """Fit a version again from its own data and options, with today's libraries."""
    options, template, dataset = artifact.manifest.options, artifact.template(), artifact.dataset()
    named = {name: options[name] for name in MethodOptions.model_fields if name in options}
    if artifact.holds_pairs:
        stored = PairDataset(dataset, artifact.pairs())
        found = fit_pair_model(stored, MethodOptions(**named), progress)
        return pair_content(found.scorer, found.card, stored, options)
    if template is None:
        model = _fit(dataset, MethodOptions(**named), None, progress)
    else:
        model = _fit(dataset, template.method_options(), template.members, progress)
    content = version_content(model, dataset, options, template)
    if (cohort := artifact.cohort()) is None:
        return content
    card = content.card.model_copy(update={"adaptation": artifact.card().adaptation})
    example = np.array(artifact.manifest.example, dtype=float)
    return replace(content, card=card, example=example, cohort=cohort)


def _fit(dataset: Dataset, options: MethodOptions, members: Any, progress: Progress) -> Model:
    if not any(dataset.labels):
        raise InputError(
            f"No row has a label: {dataset.label_column!r} is empty. Fill it in, or name another "
            "column with --label-column.",
            "no_labels",
        )
    # Imported after reading, so that a bad file is refused without waiting for scikit-learn.
    progress(STARTING, 0, 0)
    from pincom.fit.training import fit_model

    progress("Preparing", 0, 0)
    data = (dataset.values, dataset.labels, dataset.groups, dataset.features)
    return fit_model(*data, options, members, progress=progress)


def version_content(
    model: Model, dataset: Dataset, options: dict[str, Any], template: Any = None
) -> VersionContent:
    """Everything that a version keeps of a model and the data it was fitted on."""
    card = model.card.model_copy(update={"notes": dataset.notes + model.card.notes})
    example = _typical_row(dataset, model.scorer.profile.counts)
    return VersionContent(model.scorer, card, options, example, model.held_out, dataset, template)


def _typical_row(dataset: Dataset, counts: bool) -> Floats:
    """The mean of the largest class: like real data, and yet nobody's own measurements."""
    largest, size = Counter(filter(None, dataset.labels)).most_common(1)[0]
    rows = [
        at
        for at, label in enumerate(dataset.labels)
        if label == largest or size < _LEAST_EXAMPLE_ROWS
    ]
    mean = column_means(dataset.values[rows[:_EXAMPLE_ROWS]])
    return np.rint(mean) if counts else mean
