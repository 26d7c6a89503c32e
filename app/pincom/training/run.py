"""Fit a model on files, or again on the data of a version. The caller registers the result."""

from collections import Counter
from dataclasses import dataclass
from typing import Any

import numpy as np
from sklearn.base import clone

from pincom.arrays import Floats, column_means
from pincom.artifacts.artifact import Artifact
from pincom.artifacts.content import VersionContent
from pincom.datasets.files import InputFiles
from pincom.datasets.labelled import Dataset, read_labelled
from pincom.datasets.stored import TrainingData
from pincom.ensemble.classifier import PINComClassifier
from pincom.errors import InputError
from pincom.progress import Progress
from pincom.schemas.method import MethodOptions
from pincom.schemas.options import TrainOptions
from pincom.scoring.state import from_state, to_state

_EXAMPLE_ROWS = 2_000
_LEAST_EXAMPLE_ROWS = 3


@dataclass(frozen=True)
class Fitted:
    """A version that is ready to be registered."""

    content: VersionContent

    @property
    def notes(self) -> list[str]:
        """What reading and training did and noticed."""
        return self.content.card.notes


def fit_files(files: InputFiles, options: TrainOptions, progress: Progress | None = None) -> Fitted:
    """Read a labelled matrix and fit a model on it."""
    if progress is not None:
        progress("Reading", 0, 0)
    return fit_dataset(read_labelled(files, options), options, progress)


def fit_dataset(
    dataset: Dataset, options: TrainOptions, progress: Progress | None = None
) -> Fitted:
    """Fit a model on a dataset that was read with these options."""
    classifier = PINComClassifier.from_options(options.method())
    _fit(classifier, dataset, progress)
    recorded = options.model_dump(mode="json", exclude={"promote"})
    return Fitted(version_content(classifier, dataset, recorded))


def refit(artifact: Artifact, progress: Progress | None = None) -> Fitted:
    """Fit a version again from its own data and options, with today's libraries."""
    options, template = artifact.manifest.options, artifact.template()
    dataset = from_state(TrainingData, artifact.training_data()).dataset(artifact.recipe())
    if template is None:
        method = {name: options[name] for name in MethodOptions.model_fields if name in options}
        classifier = PINComClassifier.from_options(MethodOptions(**method))
    else:
        classifier = clone(template)
    _fit(classifier, dataset, progress)
    return Fitted(version_content(classifier, dataset, options, template))


def _fit(classifier: PINComClassifier, dataset: Dataset, progress: Progress | None) -> None:
    if not any(dataset.labels):
        raise InputError(
            f"No row has a label: {dataset.label_column!r} is empty. Fill it in, or name another "
            "column with --label-column.",
            "no_labels",
        )
    classifier.fit(
        dataset.values,
        np.array(dataset.labels, dtype=object),
        groups=None if dataset.groups is None else np.array(dataset.groups, dtype=object),
        feature_names=dataset.features,
        progress=progress,
    )


def version_content(
    classifier: PINComClassifier, dataset: Dataset, options: dict[str, Any], template: Any = None
) -> VersionContent:
    """Everything that a version keeps of a fitted classifier and the data it was fitted on."""
    card = classifier.card_
    return VersionContent(
        scorer=classifier.scorer_,
        card=card.model_copy(update={"notes": dataset.notes + card.notes}),
        options=options,
        recipe=dataset.recipe,
        example=_typical_row(dataset, classifier.scorer_.profile.counts),
        held_out=to_state(classifier.held_out_),
        training_data=to_state(TrainingData.of(dataset)),
        estimators=classifier.estimators_,
        template=template,
    )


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
