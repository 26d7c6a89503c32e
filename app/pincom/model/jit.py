"""Compile array loops with numba, once, for the types in their annotations.

No other module uses numba's private API, and tests/model/test_jit.py fails when that changes.
"""

import hashlib
import inspect
import sys
from collections.abc import Callable
from contextlib import suppress
from functools import cache
from pathlib import Path
from typing import Annotated, Any, cast, get_type_hints

import numba
import numpy as np
from numba import types
from numba.core.runtime.nrt import rtsys
from numpy.typing import NDArray

from pincom.arrays import Bools, Floats, Ints


def _readable(dtype: Any, dimensions: int) -> Any:
    # One read-only signature serves fresh arrays and those mapped from an artifact alike.
    return types.Array(dtype, dimensions, "C", readonly=True)


Vector = Annotated[Floats, _readable(types.float64, 1)]
Matrix = Annotated[Floats, _readable(types.float64, 2)]
Stack = Annotated[Floats, _readable(types.float64, 3)]
Indices = Annotated[Ints, _readable(types.int64, 1)]
IndexMatrix = Annotated[Ints, _readable(types.int64, 2)]
Columns = Annotated[NDArray[np.int32], _readable(types.int32, 1)]
Flags = Annotated[Bools, _readable(types.boolean, 1)]
ByteMatrix = Annotated[NDArray[np.uint8], _readable(types.uint8, 2)]
ShortMatrix = Annotated[NDArray[np.uint16], _readable(types.uint16, 2)]
WritableMatrix = Annotated[Floats, types.Array(types.float64, 2, "C")]
Singles = Annotated[Floats, _readable(types.float32, 2)]
WritableSingles = Annotated[Floats, types.Array(types.float32, 2, "C")]

_SCALARS = {int: types.int64, float: types.float64, bool: types.boolean}
# Fusing a multiply with an add is allowed, reordering sums is not: a row must give the same
# bits alone as in any batch.
_OPTIONS: dict[str, Any] = {"nogil": True, "fastmath": {"contract"}, "error_model": "numpy"}
_STEP_OPTIONS: dict[str, Any] = _OPTIONS | {"_nrt": False, "forceinline": True}


def kernel[Function: Callable[..., Any]](function: Function) -> Function:
    """Compile at import, from numba's cache where it can, so that no caller waits later."""
    hints = get_type_hints(function, include_extras=True)
    signature = tuple(
        _SCALARS[hint] if hint in _SCALARS else hint.__metadata__[0]
        for name, hint in hints.items()
        if name != "return"
    )
    compiled: Any = numba.njit(**_OPTIONS)(function)
    with suppress(RuntimeError):  # raised when there is no folder that the cache may be written to
        compiled.enable_caching()
        # numba stamps a kernel with its own file alone, and would miss a change in what it calls.
        compiled._cache._cache_file._source_stamp = _source_digest(function.__module__)
        _skip_the_compiler_when_cached(compiled._cache)
    compiled.compile(signature)
    compiled.disable_compile()
    return cast(Function, compiled)


@cache
def _source_digest(name: str) -> bytes:
    """Of a module's source, the numbers that it imports, and the modules that it imports from."""
    module = sys.modules[name]
    digest = hashlib.sha256(Path(inspect.getfile(module)).read_bytes())
    for value in list(vars(module).values()):
        home = getattr(value, "__module__", None) or ""
        if isinstance(value, int | float):
            digest.update(repr(value).encode())
        elif home != name and home.partition(".")[0] == name.partition(".")[0]:
            digest.update(_source_digest(home))
    return digest.digest()


def _skip_the_compiler_when_cached(kept: Any) -> None:
    """Before it looks in its cache numba imports its whole compiler, and SciPy with it.

    That is half of a short command's time, and cached code needs only numba's runtime. A kernel
    that calls one of NumPy's reductions or sorts would bring SciPy back, so the scorer's loop.
    """

    def load(signature: Any, context: Any) -> Any:
        rtsys.initialize(context)
        with suppress(OSError):
            return kept._load_overload(signature, context)

    kept.load_overload = load


def step[Function: Callable[..., Any]](function: Function) -> Function:
    """Mark a function that only kernels call. It is compiled into them, and may make no array.

    Without numba's runtime its array arguments cost no reference counting.
    """
    return cast(Function, numba.njit(**_STEP_OPTIONS)(function))


def inlined[Function: Callable[..., Any]](function: Function) -> Function:
    """A step that may make arrays. Called with a constant size, it is compiled for that size.

    That is how one loop serves a block of rows, across which it vectorises, and a single row.
    """
    return cast(Function, numba.njit(**_OPTIONS, forceinline=True)(function))


def summing[Function: Callable[..., Any]](function: Function) -> Function:
    """A step that may reorder its sums, so that they vectorise.

    It is for sums along one row. Their order then follows from their length, and not the batch.
    """
    options: dict[str, Any] = _STEP_OPTIONS | {"fastmath": {"contract", "reassoc"}}
    return cast(Function, numba.njit(**options)(function))
