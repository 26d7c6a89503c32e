"""Tensors to a matrix, and columns of calls to tensors."""

import math
from collections.abc import Mapping
from typing import Annotated, Any

import numpy as np
from pydantic import FailFast, StrictFloat, TypeAdapter

from pincom.arrays import Floats
from pincom.errors import InputError
from pincom.schemas.inference import InputTensor

_Row = Annotated[list[StrictFloat | None], FailFast()]
_FLAT: TypeAdapter[Any] = TypeAdapter(_Row)
_NESTED: TypeAdapter[Any] = TypeAdapter(Annotated[list[_Row], FailFast()])
_DATATYPES = {"b": "BOOL", "f": "FP64"}


def row_count(tensor: InputTensor, width: int) -> int:
    if tensor.shape[-1] != width:
        raise InputError(
            f"The input has shape {tensor.shape}, and the model takes [rows, {width}]. Its "
            "metadata lists the features in order.",
            "wrong_width",
        )
    return math.prod(tensor.shape[:-1])


def to_matrix(tensor: InputTensor, binary: memoryview) -> Floats:
    """The rows of `tensor`, from its JSON data or from the bytes that follow the JSON."""
    values = (
        _from_binary(tensor, binary) if tensor.data is None else _from_json(tensor, tensor.data)
    )
    if values.size != math.prod(tensor.shape):
        raise InputError(
            f"The input holds {values.size} values, and its shape {tensor.shape} calls for "
            f"{math.prod(tensor.shape)}. Correct one of them.",
            "bad_tensor",
        )
    return values.reshape(-1, tensor.shape[-1])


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


def _from_json(tensor: InputTensor, data: list[Any]) -> Floats:
    if not (data and isinstance(data[0], list)):
        return np.array(_FLAT.validate_python(data), dtype=np.float64)
    rows = _NESTED.validate_python(data)
    if any(len(row) != tensor.shape[-1] for row in rows):
        raise InputError(
            f"Each nested row must hold {tensor.shape[-1]} values, as the shape says.", "bad_tensor"
        )
    return np.array(rows, dtype=np.float64)


def _from_binary(tensor: InputTensor, binary: memoryview) -> Floats:
    dtype = np.dtype(tensor.datatype.lower().replace("fp", "float")).newbyteorder("<")
    declared = (tensor.parameters or {}).get("binary_data_size")
    if declared != len(binary) or len(binary) % dtype.itemsize:
        raise InputError(
            f"The input has no `data`, and the {len(binary)} bytes after the JSON are not the "
            f"{tensor.datatype} values that `binary_data_size` announces. Send one or the other.",
            "bad_tensor",
        )
    return np.frombuffer(binary, dtype).astype(np.float64)
