"""The OpenAPI document, with examples that run against this server's own models."""

import copy
from collections.abc import Iterator
from typing import Any

from fastapi import FastAPI
from pydantic import BaseModel
from pydantic.json_schema import models_json_schema
from starlette.requests import Request
from starlette.responses import JSONResponse
from starlette.routing import Route

from pincom.api.access import is_public
from pincom.api.bodies import json_content
from pincom.api.model_cache import LoadedModel
from pincom.api.routes.predict import PREDICT_PATH, example_request
from pincom.api.routes.v2 import INPUT_NAME
from pincom.api.service import Service
from pincom.schemas.inference import InferenceError, InferenceRequest
from pincom.schemas.predictions import PredictRequest
from pincom.schemas.server import ErrorBody

Document = dict[str, Any]

_REFERRED_TO = (PredictRequest, InferenceRequest, ErrorBody, InferenceError)
# A prefilled name would put a model one click away from these.
_NO_EXAMPLE = ("/promote", "/rollback", "/trainings", "/refits")


def errors(body: type[BaseModel]) -> dict[int | str, Document]:
    """Spelt out, as FastAPI would give errors the media type of the route's own answer."""
    content = json_content(body)
    return {
        "4XX": {"description": "The request cannot be met as sent.", "content": content},
        503: {
            "description": "The database, a file or an artifact is unusable.",
            "content": content,
        },
    }


def mount_document(app: FastAPI, service: Service) -> None:
    """Ahead of FastAPI's own route, as what the document shows depends on who asks."""

    async def document(request: Request) -> JSONResponse:
        keyed = service.access.needs_key(request.scope["header_map"])
        return JSONResponse(_complete(app.openapi(), service, keyed))

    app.router.routes.insert(0, Route("/openapi.json", document, include_in_schema=False))


def _complete(generated: Document, service: Service, keyed: bool) -> Document:
    """Add what FastAPI cannot see: hand-parsed bodies, errors, keys and examples."""
    document = copy.deepcopy(generated)
    components = document["components"]
    _, referred_to = models_json_schema(
        [(shape, "validation") for shape in _REFERRED_TO],
        ref_template="#/components/schemas/{model}",
    )
    components["schemas"] = referred_to["$defs"] | components["schemas"]
    components["securitySchemes"] = {"key": {"type": "http", "scheme": "bearer"}}
    for name, schema in components["schemas"].items():
        if name.endswith("Form"):
            _leave_optional_fields_blank(schema)
    for path, _, operation in _operations(document):
        if not is_public(path):
            operation["security"] = [{"key": []}] if keyed else [{}, {"key": []}]
    # The document is public, so whoever needs a key is shown nothing of the models.
    if not keyed and (models := service.models.loaded()):
        _add_examples(document, min(models, key=lambda model: len(model.example)))
    return document


def _operations(document: Document) -> Iterator[tuple[str, str, Document]]:
    for path, methods in document["paths"].items():
        for method, operation in methods.items():
            yield path, method, operation


def _leave_optional_fields_blank(form: Document) -> None:
    """Swagger UI would fill them with "string" and 0, and it sees no file inside `anyOf`."""
    for field in form["properties"].values():
        if "anyOf" in field:
            field.update(field.pop("anyOf")[0])
            field.pop("minItems", None)
            field["example"] = [] if field["type"] == "array" else ""


def _add_examples(document: Document, model: LoadedModel) -> None:
    values = {"name": model.version.name, "version": str(model.version.number)}
    shape = [1, len(model.example)]
    tensor = {"name": INPUT_NAME, "shape": shape, "datatype": "FP64", "data": model.example}
    for path, method, operation in _operations(document):
        if method == "delete" or path.endswith(_NO_EXAMPLE):
            continue
        for parameter in operation.get("parameters", []):
            if parameter["name"] in values:
                parameter["example"] = values[parameter["name"]]
        if path == PREDICT_PATH:
            body = example_request(model).model_dump(exclude_unset=True)
        elif path.endswith("/infer"):
            body = {"parameters": {"precision": 0.9}, "inputs": [tensor]}
        else:
            continue
        operation["requestBody"]["content"]["application/json"]["example"] = body
