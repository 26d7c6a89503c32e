"""Columns of calls as tensors."""

from collections.abc import Mapping
from typing import Any

from pincom.errors import InputError

_DATATYPES = {"b": "BOOL", "f": "FP64"}


def to_tensors(columns: Mapping[str, Any], wanted: list[str]) -> list[dict[str, Any]]:
    """An absent text becomes empty, as the protocol has no null for BYTES."""
    if unknown := [name for name in wanted if name not in columns]:
        raise InputError(
            f"There is no output {unknown[0][:80]!r}. Choose from: {', '.join(columns)}.",
            "unknown_output",
        )
    tensors = []
    for name in dict.fromkeys(wanted or columns):
        datatype = _DATATYPES.get(columns[name].dtype.kind, "BYTES")
        data = columns[name].tolist()
        if datatype == "BYTES":
            data = [text or "" for text in data]
        tensors.append({"name": name, "datatype": datatype, "shape": [len(data)], "data": data})
    return tensors
