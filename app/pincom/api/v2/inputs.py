"""From the body of an inference request to options and a matrix."""

import math
from dataclasses import dataclass
from typing import Annotated, Any

import numpy as np
from numpy.typing import NDArray
from pydantic import FailFast, StrictFloat, TypeAdapter

from pincom.api.parsing import Capacity, parse_json
from pincom.arrays import Floats
from pincom.errors import InputError
from pincom.schemas.inference import InferenceRequest, InputTensor, Parameters
from pincom.schemas.options import PredictOptions

_Row = Annotated[list[StrictFloat | None], FailFast()]
_FLAT: TypeAdapter[Any] = TypeAdapter(_Row)
_NESTED: TypeAdapter[Any] = TypeAdapter(Annotated[list[_Row], FailFast()])
# Clients add these by themselves. Any other unknown parameter may be a mistyped option.
_TRANSPORT_PARAMETERS = {"binary_data_output", "content_type", "headers", "priority", "timeout"}


@dataclass(frozen=True)
class Inference:
    id: str | None
    options: PredictOptions
    outputs: list[str]
    values: NDArray[Any]  # (rows, features); binary data keeps the type that it came in


def parse_inference(content: bytes, json_length: int, capacity: Capacity) -> Inference:
    """`content` is JSON of `json_length` bytes, and then any binary data."""

    def convert(parsed: Any) -> Inference:
        body = InferenceRequest.model_validate(parsed)
        options, tensor = _options(body.parameters or {}), body.inputs[0]
        capacity.check(_row_count(tensor, capacity.width))
        values = _to_matrix(tensor, memoryview(content)[json_length:])
        return Inference(body.id, options, [output.name for output in body.outputs or []], values)

    return parse_json(content[:json_length], convert)


def _options(parameters: Parameters) -> PredictOptions:
    options = PredictOptions.model_validate(
        {name: value for name, value in parameters.items() if name not in _TRANSPORT_PARAMETERS}
    )
    if options.accepted_only:
        raise InputError(
            "Tensors have no row ids, so accepted_only would hide which rows remain. Filter by "
            "the `accepted` output.",
            "invalid_request",
        )
    return options


def _row_count(tensor: InputTensor, width: int) -> int:
    if tensor.shape[-1] != width:
        raise InputError(
            f"The input has shape {tensor.shape}, and the model takes [rows, {width}]. Its "
            "metadata lists the features in order.",
            "wrong_width",
        )
    return math.prod(tensor.shape[:-1])


def _to_matrix(tensor: InputTensor, binary: memoryview) -> NDArray[Any]:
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


def _from_json(tensor: InputTensor, data: list[Any]) -> Floats:
    if not (data and isinstance(data[0], list)):
        return np.array(_FLAT.validate_python(data), dtype=np.float64)
    rows = _NESTED.validate_python(data)
    if any(len(row) != tensor.shape[-1] for row in rows):
        raise InputError(
            f"Each nested row must hold {tensor.shape[-1]} values, as the shape says.", "bad_tensor"
        )
    return np.array(rows, dtype=np.float64)


def _from_binary(tensor: InputTensor, binary: memoryview) -> NDArray[Any]:
    dtype = np.dtype(tensor.datatype.lower().replace("fp", "float")).newbyteorder("<")
    declared = (tensor.parameters or {}).get("binary_data_size")
    if declared != len(binary) or len(binary) % dtype.itemsize:
        raise InputError(
            f"The input has no `data`, and the {len(binary)} bytes after the JSON are not the "
            f"{tensor.datatype} values that `binary_data_size` announces. Send one or the other.",
            "bad_tensor",
        )
    return np.frombuffer(binary, dtype)
