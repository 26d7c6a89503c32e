"""Prepare a user's matrix as training does, and cut the result down to some of its rows."""

from collections.abc import Sequence
from copy import copy
from dataclasses import replace
from typing import Any

import numpy as np
from numpy.typing import NDArray
from sklearn.utils.validation import check_array

from pincom.arrays import Ints
from pincom.ensemble.classifier import PINComClassifier
from pincom.ensemble.labels import encode_groups, encode_labels
from pincom.ensemble.preparing import prepare, rows_with_values
from pincom.ensemble.relatives import find_relatives
from pincom.ensemble.study import Study


def study_of(
    classifier: PINComClassifier, X: Any, y: Any, groups: Any, features: Sequence[str] | None
) -> tuple[Study, NDArray[Any]]:
    """What `classifier.fit` would work on, and the sorted classes."""
    matrix = check_array(
        X, accept_sparse="csr", dtype=(np.float64, np.float32), ensure_all_finite="allow-nan"
    )
    classes, labels = encode_labels(y, rows_with_values(matrix))
    if features is None:
        features = [str(name) for name in getattr(X, "columns", range(matrix.shape[1]))]
    options = copy(classifier).set_params(members=None).options()
    given = encode_groups(groups, len(labels))
    return prepare(matrix, labels, given, features, classifier.members, options), classes


def narrowed(study: Study, kept: Ints, label: str) -> Study:
    """The study of only these labelled rows, with random numbers of its own."""
    labelled, y, rng = study.labelled[kept], study.y[kept], study.rng(label, "narrowed")
    groups: Ints = np.unique(study.groups[kept], return_inverse=True)[1]
    if not groups.any():  # one cohort is left, so it is split as a table without groups is
        groups = find_relatives(study.rows, labelled, y, None, rng).groups
    return replace(
        study,
        labelled=labelled,
        y=y,
        groups=groups if groups.any() else np.arange(len(y)),
        copies=study.copies[kept],
        seed=int(rng.integers(2**32)),
    )
