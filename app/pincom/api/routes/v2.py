"""The Open Inference Protocol (V2, REST), over the same predictor as the native routes."""

from functools import partial
from typing import Annotated, Any

from anyio import to_thread
from fastapi import APIRouter, Depends, Request, Response
from pydantic_core import to_json

from pincom.api.bodies import json_body, read_body
from pincom.api.model_cache import LoadedModel, example_calls
from pincom.api.routes.server import VERSION
from pincom.api.service import Name, Service, ServiceDep
from pincom.api.tensors import DATA_PATH, parse_inference, to_tensors
from pincom.datasets.layout import CallTable
from pincom.datasets.samples import Samples
from pincom.errors import InputError, UnavailableError
from pincom.schemas.inference import (
    InferenceRequest,
    InferenceResponse,
    ModelMetadata,
    ModelState,
    ServerMetadata,
    ServerState,
    TensorMetadata,
)
from pincom.schemas.predictions import BatchSummary

router = APIRouter(tags=["Open Inference Protocol"])

INPUT_NAME = "values"
_VERSION_PARAMETER = {
    "parameters": [
        {"name": "version", "in": "path", "required": True, "schema": {"type": "string"}}
    ]
}


async def _model(request: Request, name: Name) -> LoadedModel:
    service: Service = request.scope["service"]
    version = request.path_params.get("version")
    model = await service.model(name if version is None else f"{name}@{version}")
    request.scope["model"] = str(model.version)
    return model


Model = Annotated[LoadedModel, Depends(_model)]


@router.get("/v2")
async def server_metadata() -> ServerMetadata:
    return ServerMetadata(name="pincom", version=VERSION, extensions=[])


@router.get("/v2/health/live")
@router.get("/v2/health/ready")
async def server_state() -> ServerState:
    """A server listens only once its models are loaded, so live implies ready."""
    return ServerState()


@router.get("/v2/models/{name}/ready")
@router.get("/v2/models/{name}/versions/{version}/ready", openapi_extra=_VERSION_PARAMETER)
async def model_state(request: Request, model: Model) -> ModelState:
    """Clients go by the status alone, so a promoted version that cannot be loaded is a 503."""
    if model.warnings and "version" not in request.path_params:
        raise UnavailableError(" ".join(model.warnings), "unusable_artifact")
    return ModelState(name=model.version.name)


@router.get("/v2/models/{name}")
@router.get("/v2/models/{name}/versions/{version}", openapi_extra=_VERSION_PARAMETER)
async def model_metadata(model: Model, service: ServiceDep) -> ModelMetadata:
    """The tensors, and the order of features that the input must follow."""
    summary = await to_thread.run_sync(service.registry.summary, model.version.name)
    scorer = model.predictor.scorer
    table = await service.in_thread(example_calls, model.predictor, model.example)
    return ModelMetadata(
        name=summary.name,
        versions=[str(version.version) for version in summary.versions],
        platform="pincom",
        inputs=[TensorMetadata(name=INPUT_NAME, datatype="FP64", shape=[-1, len(scorer.features)])],
        outputs=[
            TensorMetadata(name=tensor["name"], datatype=tensor["datatype"], shape=[-1])
            for tensor in to_tensors(table.call_columns(), [])
        ],
        features=list(scorer.features),
        classes=list(scorer.classes),
    )


@router.post(
    "/v2/models/{name}/infer",
    response_model=InferenceResponse,
    openapi_extra=json_body(InferenceRequest),
)
@router.post(
    "/v2/models/{name}/versions/{version}/infer",
    response_model=InferenceResponse,
    openapi_extra=json_body(InferenceRequest) | _VERSION_PARAMETER,
)
async def infer(request: Request, model: Model) -> Response:
    """Classify one input tensor of shape [rows, features], sent as JSON or as binary data."""
    service: Service = request.scope["service"]
    content = await read_body(request, service)
    json_length = _json_length(request, len(content))
    parser = partial(parse_inference, content, json_length)
    body = await service.parse(parser, model, content, json_length, DATA_PATH)

    def write(table: CallTable, summary: BatchSummary, warnings: list[str]) -> bytes:
        outputs, version = to_tensors(table.call_columns(), body.outputs), model.version
        reply: dict[str, Any] = {
            "model_name": version.name,
            "model_version": str(version.number),
            "id": request.scope["request_id"] if body.id is None else body.id,
            "parameters": {
                "precision": body.options.precision,
                **summary.model_dump(exclude={"by_class", "studies"}, exclude_none=True),
                "warnings": "\n".join(warnings),
            },
            "outputs": outputs,
        }
        return to_json(reply, inf_nan_mode="null")

    answer = await service.answer(model, Samples.of_array(body.values), body.options, write)
    return Response(answer, media_type="application/json")


def _json_length(request: Request, body_length: int) -> int:
    declared = request.headers.get("inference-header-content-length", str(body_length))
    if not (declared.isdecimal() and len(declared) < 16 and int(declared) <= body_length):
        raise InputError(
            "Inference-Header-Content-Length must be the number of bytes of JSON that the body "
            "starts with.",
            "malformed_body",
        )
    return int(declared)
