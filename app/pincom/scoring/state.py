"""Turn dataclasses into plain dicts, lists and arrays, and back.

An artifact holds only such state, so it names no class of ours or of scikit-learn and outlives
changes to both. Field names, and the class names inside a union, are the file format.
"""

from dataclasses import fields, is_dataclass
from functools import cache
from types import NoneType, UnionType
from typing import Any, cast, get_args, get_origin, get_type_hints

import numpy as np

_KIND = "kind_of_record"
# Field metadata for what is attached at run time and never stored.
TRANSIENT = {"transient": True}


def to_state(value: Any) -> Any:
    if is_dataclass(value):
        stored = (field.name for field in fields(value) if field.metadata != TRANSIENT)
        return {_KIND: type(value).__name__} | {n: to_state(getattr(value, n)) for n in stored}
    if isinstance(value, tuple | list):
        return [to_state(item) for item in value]
    if isinstance(value, dict):
        return {key: to_state(item) for key, item in value.items()}
    return value.item() if isinstance(value, np.generic) else value


def from_state[Stored](kind: type[Stored], state: Any) -> Stored:
    return cast(Stored, _build(kind, state))


def _build(hint: Any, state: Any) -> Any:
    if isinstance(state, np.ndarray):
        return np.asarray(state)  # a plain view: numba is slow to recognise np.memmap
    if type(state) not in (dict, list):
        return state
    if isinstance(hint, UnionType):
        options = [option for option in get_args(hint) if option is not NoneType]
        if len(options) > 1:
            options = [option for option in options if option.__name__ == state[_KIND]]
        return _build(options[0], state)
    if isinstance(hint, type) and is_dataclass(hint):
        hints = _field_types(cast(Any, hint))
        values = {n: _build(hints[n], item) for n, item in state.items() if n != _KIND}
        return cast(Any, hint)(**values)
    arguments = get_args(hint) or (Any, Any)
    if isinstance(state, dict):
        return {key: _build(arguments[1], item) for key, item in state.items()}
    return (get_origin(hint) or list)(_build(arguments[0], item) for item in state)


@cache
def _field_types(kind: Any) -> dict[str, Any]:
    return get_type_hints(kind)
