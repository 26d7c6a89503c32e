"""From the body of an inference request to options and a matrix, and from calls to tensors."""

import math
from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from typing import Annotated, Any

import numpy as np
from numpy.typing import NDArray
from pydantic import FailFast, StrictFloat, TypeAdapter

from pincom.api.parsing import Capacity, LongList, check_fields, parse_json
from pincom.arrays import Floats
from pincom.errors import InputError
from pincom.schemas.inference import InferenceRequest, InputTensor, Parameters
from pincom.schemas.options import PredictOptions

DATA_PATH = ("inputs", 0, "data")

_Row = Annotated[list[StrictFloat | None], FailFast()]
_FLAT: TypeAdapter[Any] = TypeAdapter(_Row)
_NESTED: TypeAdapter[Any] = TypeAdapter(Annotated[list[_Row], FailFast()])
# Clients add these by themselves. Any other unknown parameter may be a mistyped option.
_TRANSPORT_PARAMETERS = {"binary_data_output", "content_type", "headers", "priority", "timeout"}
_OPTION_NAMES = frozenset(PredictOptions.model_fields)
_DATATYPES = {"b": "BOOL", "f": "FP64"}


@dataclass(frozen=True)
class Inference:
    id: str | None
    options: PredictOptions
    outputs: list[str]
    values: NDArray[Any]  # (rows, features); binary data keeps the type that it came in


def parse_inference(
    content: bytes, json_length: int, capacity: Capacity, long_list: LongList | None
) -> Inference:
    """`content` is JSON of `json_length` bytes, and then any binary data."""

    def convert(parsed: Any, later: Iterator[list[Any]]) -> Inference:
        body = InferenceRequest.model_validate(parsed)
        options, tensor = _options(body.parameters or {}), body.inputs[0]
        _check_no_stray_option([*parsed, *parsed["inputs"][0], *(tensor.parameters or {})])
        capacity.check(_row_count(tensor, capacity.width))
        if tensor.data is None:
            values = _from_binary(tensor, memoryview(content)[json_length:])
            _check_size(tensor, values.size)
        elif content[json_length:].strip():
            raise InputError(
                "The input has `data`, and more bytes follow the JSON. Send one or the other.",
                "bad_tensor",
            )
        else:
            entries = long_list.entries if long_list else len(tensor.data)
            values = _from_json(tensor, tensor.data, later, entries)
        outputs = [output.name for output in body.outputs or []]
        return Inference(body.id, options, outputs, values.reshape(-1, capacity.width))

    return parse_json(content[:json_length], long_list, DATA_PATH, convert)


def _check_no_stray_option(names: list[str]) -> None:
    """Other unknown fields are a client's own, but an option that is ignored changes the calls."""
    if stray := _OPTION_NAMES.intersection(names):
        raise InputError(
            f"{min(stray)} is an option, and counts only in the request's own `parameters`, "
            "beside `inputs`. Move it there.",
            "invalid_request",
        )


def _options(parameters: Parameters) -> PredictOptions:
    check_fields(parameters, "`parameters`")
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


def _check_size(tensor: InputTensor, size: int) -> None:
    if size != math.prod(tensor.shape):
        raise InputError(
            f"The input holds {size} values, and its shape {tensor.shape} calls for "
            f"{math.prod(tensor.shape)}. Correct one of them.",
            "bad_tensor",
        )


def _from_json(
    tensor: InputTensor, first: list[Any], later: Iterator[list[Any]], entries: int
) -> Floats:
    nested, width = bool(first) and isinstance(first[0], list), tensor.shape[-1]

    def block(piece: list[Any]) -> Floats:
        checked = (_NESTED if nested else _FLAT).validate_python(piece)
        if nested and any(len(row) != width for row in checked):
            raise InputError(
                f"Each nested row must hold {width} values, as the shape says.", "bad_tensor"
            )
        return np.array(checked, dtype=np.float64)

    start = block(first)
    _check_size(tensor, entries * width if nested else entries)
    return np.concatenate([start, *map(block, later)])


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
