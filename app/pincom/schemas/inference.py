"""The messages of the Open Inference Protocol (V2, REST).

Unknown fields are ignored, because clients add their own. Lists stop at their first fault, as
describing thousands would hold up the server.
"""

from typing import Annotated, Any, Literal

from pydantic import BaseModel, FailFast, Field, StrictBool, StrictFloat, StrictInt, StrictStr

Parameters = Annotated[dict[str, StrictBool | StrictInt | StrictFloat | StrictStr], FailFast()]
NumberType = Literal[
    "FP16", "FP32", "FP64", "INT8", "INT16", "INT32", "INT64", "UINT8", "UINT16", "UINT32", "UINT64"
]


class InputTensor(BaseModel):
    name: str
    shape: list[Annotated[StrictInt, Field(ge=1)]] = Field(
        min_length=1, max_length=2, fail_fast=True
    )
    datatype: NumberType
    parameters: Parameters | None = None
    data: list[Any] | None = Field(None, description="Row-major, flat or nested. Null is missing.")


class RequestedOutput(BaseModel):
    name: str


class InferenceRequest(BaseModel):
    id: str | None = None
    parameters: Parameters | None = Field(None, description="The options of a prediction.")
    inputs: list[InputTensor] = Field(min_length=1, max_length=1, fail_fast=True)
    outputs: Annotated[list[RequestedOutput], FailFast()] | None = Field(
        None, description="All of them if absent."
    )


class TensorMetadata(BaseModel):
    name: str
    datatype: str
    shape: list[int]


class OutputTensor(TensorMetadata):
    data: list[str | bool | float | None]


class InferenceResponse(BaseModel):
    model_name: str
    model_version: str
    id: str
    parameters: Parameters
    outputs: list[OutputTensor]


class ModelMetadata(BaseModel):
    name: str
    versions: list[str]
    platform: str
    inputs: list[TensorMetadata]
    outputs: list[TensorMetadata]
    features: list[str] = Field(description="The input's columns, in order.")
    classes: list[str]


class ServerMetadata(BaseModel):
    name: str
    version: str
    extensions: list[str]


class ServerState(BaseModel):
    """Clients disagree on which key each health route returns, so both routes send both."""

    live: bool = True
    ready: bool = True


class ModelState(BaseModel):
    name: str
    ready: bool = True


class InferenceError(BaseModel):
    error: str
