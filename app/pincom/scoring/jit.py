"""Compile array loops with numba, once, for the types in their annotations."""

from collections.abc import Callable
from typing import Annotated, Any, TypeVar, cast, get_type_hints

import numba
import numpy as np
from numba import types
from numpy.typing import NDArray

from pincom.arrays import Bools, Floats, Ints

Function = TypeVar("Function", bound=Callable[..., Any])


def _readable(dtype: Any, dimensions: int) -> Any:
    # One read-only signature serves fresh arrays and those mapped from an artifact alike.
    return types.Array(dtype, dimensions, "C", readonly=True)


Vector = Annotated[Floats, _readable(types.float64, 1)]
Matrix = Annotated[Floats, _readable(types.float64, 2)]
Stack = Annotated[Floats, _readable(types.float64, 3)]
Indices = Annotated[Ints, _readable(types.int64, 1)]
Flags = Annotated[Bools, _readable(types.boolean, 1)]
ByteMatrix = Annotated[NDArray[np.uint8], _readable(types.uint8, 2)]
ShortMatrix = Annotated[NDArray[np.uint16], _readable(types.uint16, 2)]
WritableMatrix = Annotated[Floats, types.Array(types.float64, 2, "C")]

_SCALARS = {int: types.int64, float: types.float64, bool: types.boolean}
# Fusing a multiply with an add is allowed, reordering sums is not: a row must give the same
# bits alone as in any batch.
_OPTIONS: dict[str, Any] = {"nogil": True, "fastmath": {"contract"}, "error_model": "numpy"}


def kernel(function: Function) -> Function:
    """Compile at import, from numba's cache where it can, so that no caller waits later."""
    hints = get_type_hints(function, include_extras=True)
    signature = tuple(
        _SCALARS[hint] if hint in _SCALARS else hint.__metadata__[0]
        for name, hint in hints.items()
        if name != "return"
    )
    try:
        return cast(Function, numba.njit(signature, cache=True, **_OPTIONS)(function))
    except RuntimeError:  # numba found no folder that it may write its cache to
        return cast(Function, numba.njit(signature, **_OPTIONS)(function))


def step(function: Function) -> Function:
    """Mark a function that only kernels call; it is compiled into them."""
    return cast(Function, numba.njit(inline="always", **_OPTIONS)(function))
