"""What the results of scoring share: they are arrays with rows along the last axis."""

from typing import Self

import numpy as np

from pincom.arrays import Ints


class ByRow:
    """A base for dataclasses whose fields are all such arrays."""

    def take(self, rows: Ints) -> Self:
        return type(self)(*(array.take(rows, axis=-1) for array in vars(self).values()))

    def window(self, start: int, end: int) -> Self:
        """A run of rows, sharing these arrays."""
        return type(self)(*[array[..., start:end] for array in vars(self).values()])

    @classmethod
    def join(cls, parts: list[Self]) -> Self:
        arrays = zip(*(vars(part).values() for part in parts), strict=True)
        return cls(*(np.concatenate(pieces, axis=-1) for pieces in arrays))
