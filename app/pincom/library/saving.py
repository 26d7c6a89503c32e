"""Register a classifier that was fitted in Python, so that the service can serve it."""

from typing import Any

import numpy as np
import pandas as pd
from scipy import sparse
from sklearn.base import clone
from sklearn.utils.validation import check_is_fitted

from pincom.artifacts.content import VersionContent
from pincom.datasets.labelled import Dataset
from pincom.datasets.matrix import as_floats
from pincom.datasets.memberships import PairDataset
from pincom.errors import InputError
from pincom.fit.training import Model
from pincom.library.classifier import PINComClassifier
from pincom.registry.catalog import Registry
from pincom.registry.versions import Version
from pincom.settings import Settings, load_settings
from pincom.workflows.train import pair_content, version_content


def save_classifier(
    classifier: PINComClassifier,
    name: str,
    X: Any,
    y: Any,
    groups: Any = None,
    promote: bool = False,
    settings: Settings | None = None,
) -> Version:
    """Store a fitted classifier as the next version of `name`.

    Parameters
    ----------
    classifier : PINComClassifier
    name : str
        A model that exists, or a new one.
    X, y, groups
        What the classifier was fitted on. They are stored with it, for `pincom models refit`.
    promote : bool, default=False
        Make the version active. A model's first version always is.
    settings : Settings, optional
        Where the registry is; by default where `PINCOM_HOME` and the other variables say.

    Returns
    -------
    Version
        With its `name`, its `number`, and whether it is `active`.
    """
    check_is_fitted(classifier)
    if getattr(classifier, "pair_data_", None) is not None:
        content = _pair_content(classifier, X, groups)
    else:
        content = _content(classifier, _dataset(classifier, X, y, groups))
    with Registry.open(settings or load_settings()) as registry:
        return registry.register(name, content, promote=promote)


def _pair_content(classifier: PINComClassifier, X: Any, groups: Any) -> VersionContent:
    data = classifier.pair_data_
    assert data is not None
    every_row = ["row"] * (len(data.memberships.starts) - 1)
    dataset = PairDataset.of(_dataset(classifier, X, every_row, groups), data)
    options = classifier.options().model_dump(mode="json")
    return pair_content(classifier.scorer_, classifier.card_, dataset, options)


def _content(classifier: PINComClassifier, dataset: Dataset) -> VersionContent:
    try:
        options, template = classifier.options().model_dump(mode="json"), None
    except InputError:
        # A member is the user's own estimator, which no option can name.
        seed = classifier.random_state
        options, template = {"seed": seed if isinstance(seed, int) else None}, clone(classifier)
    model = Model(classifier.classes_, classifier.scorer_, classifier.card_, classifier.held_out_)
    return version_content(model, dataset, options, template)


def _dataset(classifier: PINComClassifier, X: Any, y: Any, groups: Any) -> Dataset:
    values = as_floats(sparse.csr_matrix(X) if sparse.issparse(X) else np.asarray(X))
    features, labels = list(classifier.scorer_.features), _texts(y)
    card = classifier.card_
    rows = card.labelled_rows + card.unlabelled_rows
    if values.shape != (len(labels), len(features)) or len(labels) < rows or not any(labels):
        raise InputError(
            f"The classifier was fitted on {rows:,} rows of {len(features):,} features, but X has "
            f"the shape {values.shape} and y {len(labels):,} labels. Pass the same data.",
            "wrong_width",
        )
    ids = X.index if isinstance(X, pd.DataFrame) else range(1, len(labels) + 1)
    return Dataset(
        values, list(map(str, ids)), features, labels, None if groups is None else _texts(groups)
    )


def _texts(column: Any) -> list[str]:
    return ["" if pd.isna(value) else str(value) for value in np.asarray(column).ravel()]
