"""Turn the labels and groups that users pass into numbers."""

from typing import Any

import numpy as np
from numpy.typing import NDArray
from sklearn.utils.multiclass import check_classification_targets
from sklearn.utils.validation import assert_all_finite, column_or_1d

from pincom.arrays import Bools, Ints
from pincom.errors import InputError, LimitError
from pincom.schemas.method import MOST_CLASSES

UNLABELLED, NO_VALUES = -1, -2


def encode_labels(y: Any, has_values: Bools) -> tuple[NDArray[Any], Ints]:
    """The sorted classes, and each row's class, `UNLABELLED` or `NO_VALUES`.

    Examples
    --------
    >>> encode_labels(["b", None, "a", ""], np.ones(4, dtype=bool))[1]
    array([ 1, -1,  0, -1])
    """
    labels = _one_each(y, len(has_values), "label")
    labelled = ~_blank(labels) & has_values
    known = labels[labelled]
    if known.dtype.kind == "f":
        assert_all_finite(known, input_name="y")
    if known.dtype.kind not in "OU":
        check_classification_targets(known)
    elif not all(isinstance(label, str) for label in known):
        if not all(isinstance(label, int | np.integer) for label in known) or labelled.all():
            check_classification_targets(known)
        known = np.array(known.tolist())
    classes, codes = np.unique(known, return_inverse=True)
    if len(classes) < 2:
        raise InputError(
            f"The labelled rows hold {len(classes)} class(es), and training needs two. Label more "
            "rows, or name another column with --label-column.",
            "too_few_classes",
        )
    if len(classes) > MOST_CLASSES:
        raise LimitError(
            f"The labels hold {len(classes):,} classes, and the limit is {MOST_CLASSES}. They may "
            "be ids or measurements: name another column with --label-column, or merge classes.",
            "too_many_classes",
        )
    encoded = np.where(has_values, UNLABELLED, NO_VALUES)
    encoded[labelled] = codes
    return classes, encoded


def encode_groups(groups: Any, rows: int) -> Ints | None:
    """A number for each row's group; a row with a blank group is a group of its own."""
    if groups is None:
        return None
    names = _one_each(groups, rows, "group").astype(object)
    blank = _blank(names)
    if blank.all():
        return None
    codes = np.unique(names.astype(str), return_inverse=True)[1]
    return np.where(blank, rows + np.arange(rows), codes)


def _one_each(values: Any, rows: int, what: str) -> NDArray[Any]:
    if isinstance(values, list) and any(isinstance(value, str) for value in values):
        values = np.array(values, dtype=object)  # or NumPy would spell NaN as a class
    array = np.asarray(column_or_1d(np.asarray(values), warn=True))
    if len(array) != rows:
        raise InputError(
            f"There are {rows} rows and {len(array)} {what}s, which is an inconsistent number of "
            f"samples. Give one {what} for each row, and None where a row has none.",
            "wrong_length",
        )
    return array


def _blank(values: NDArray[Any]) -> Bools:
    if values.dtype.kind not in "OU":
        return np.zeros(len(values), dtype=bool)
    return np.array(
        [
            not value.strip() if isinstance(value, str) else str(value) in ("None", "nan", "<NA>")
            for value in values
        ],
        dtype=bool,
    )
