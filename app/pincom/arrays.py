"""The array types that cross package borders, and what every layer needs of arrays."""

from collections.abc import Mapping
from typing import TYPE_CHECKING, Any

import numpy as np
from numpy.typing import NDArray

if TYPE_CHECKING:
    import pandas as pd

Floats = NDArray[np.floating[Any]]
Ints = NDArray[np.integer[Any]]
Bools = NDArray[np.bool_]

# Far above any measurement; it is finite in single precision, and its square in double.
LARGEST_VALUE = 1e30


def column_means(values: Any) -> Floats:
    """The mean of each column's present values, dense or sparse; NaN where there is none."""
    if not isinstance(values, np.ndarray):
        return np.asarray(values.mean(axis=0)).ravel()
    if len(values) and not np.isnan(means := values.mean(axis=0)).any():
        return np.asarray(means)
    present = ~np.isnan(values)
    with np.errstate(invalid="ignore"):
        return np.asarray(values.sum(axis=0, where=present) / present.sum(axis=0))


def dense(values: Any) -> Floats:
    """An array of the same values, which may be sparse."""
    array: Floats = values if isinstance(values, np.ndarray) else values.toarray()
    return array


def evenly[Element: np.generic](rows: NDArray[Element], most: int) -> NDArray[Element]:
    """At most `most` rows, evenly spaced."""
    return rows[:: max(1, -(-len(rows) // most))]


def as_frame(columns: Mapping[str, Any]) -> pd.DataFrame:
    """A DataFrame in which text is of type `str`, also where a column is wholly empty."""
    import pandas as pd

    frame = pd.DataFrame(columns)
    return frame.astype({name: "str" for name, kind in frame.dtypes.items() if kind == "object"})
