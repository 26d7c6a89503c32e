"""Turn dataclasses into plain dicts, lists and arrays, and back.

An artifact holds only such state, so it names no class of ours or of scikit-learn and outlives
changes to both. Field names, and the class names inside a union, are the file format.
"""

from dataclasses import fields, is_dataclass
from functools import cache
from types import NoneType, UnionType
from typing import Any, cast, get_args, get_origin, get_type_hints

import numpy as np

# What artifacts call the things that have another name in the code: fields, and the module of
# the estimator, which a template pickles.
STORED_NAMES = {
    "Scorer.fitted": "panel",
    "Scorer.inverse_temperatures": "sharpness",
    "Scorer.calibrations": "regimes",
    "Scorer.expectations": "outlook",
    "pincom.library.classifier": "pincom.ensemble.classifier",
}
_KIND = "kind_of_record"


def to_state(value: Any) -> Any:
    if is_dataclass(value):
        kind = cast(Any, type(value))
        stored = {key: to_state(getattr(value, name)) for key, (name, _) in _fields(kind).items()}
        return {_KIND: kind.__name__} | stored
    if isinstance(value, tuple | list):
        return [to_state(item) for item in value]
    if isinstance(value, dict):
        return {key: to_state(item) for key, item in value.items()}
    return value.item() if isinstance(value, np.generic) else value


def from_state(hint: Any, state: Any) -> Any:
    """Build a value of the type `hint`, which may be a union of dataclasses."""
    if isinstance(state, np.ndarray):
        return np.asarray(state)  # a plain view: numba is slow to recognise np.memmap
    if type(state) not in (dict, list):
        return state
    if isinstance(hint, UnionType):
        options = [option for option in get_args(hint) if option is not NoneType]
        if len(options) > 1:
            options = [option for option in options if option.__name__ == state[_KIND]]
        return from_state(options[0], state)
    if isinstance(hint, type) and is_dataclass(hint):
        known = _fields(cast(Any, hint))
        stored = ((*known[key], item) for key, item in state.items() if key != _KIND)
        return cast(Any, hint)(**{name: from_state(kind, item) for name, kind, item in stored})
    arguments = get_args(hint) or (Any, Any)
    if isinstance(state, dict):
        return {key: from_state(arguments[1], item) for key, item in state.items()}
    return (get_origin(hint) or list)(from_state(arguments[0], item) for item in state)


@cache
def _fields(kind: Any) -> dict[str, tuple[str, Any]]:
    """By its stored name, the name and type of each field that is not marked as transient."""
    hints = get_type_hints(kind)
    names = (field.name for field in fields(kind) if not field.metadata.get("transient"))
    return {
        STORED_NAMES.get(f"{kind.__name__}.{name}", name): (name, hints[name]) for name in names
    }
