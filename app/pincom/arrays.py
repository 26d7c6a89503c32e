"""The array types that cross package borders, and what every layer needs of arrays."""

from typing import Any, TypeVar

import numpy as np
from numpy.typing import NDArray

Floats = NDArray[np.floating[Any]]
Ints = NDArray[np.integer[Any]]
Bools = NDArray[np.bool_]
Element = TypeVar("Element", bound=np.generic)

# Far above any measurement; it is finite in single precision, and its square in double.
LARGEST_VALUE = 1e30


def evenly(rows: NDArray[Element], most: int) -> NDArray[Element]:
    """At most `most` rows, evenly spaced."""
    return rows[:: max(1, -(-len(rows) // most))]
