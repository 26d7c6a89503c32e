"""The OpenAPI document, with examples that run against this server's own models."""

import copy
from collections.abc import Iterator
from typing import Any

from pydantic.json_schema import models_json_schema

from pincom.api.access import is_public
from pincom.api.routes.predict import PREDICT_PATH, example_request
from pincom.api.service import Service
from pincom.api.v2.routes import INPUT_NAME
from pincom.prediction.cache import LoadedModel
from pincom.schemas.inference import InferenceRequest
from pincom.schemas.predictions import PredictRequest

Document = dict[str, Any]

# A prefilled name would put a model one click away from these.
_NO_EXAMPLE = ("/promote", "/rollback", "/trainings", "/refits")


def complete(generated: Document, service: Service) -> Document:
    """Add what FastAPI cannot see: hand-parsed bodies, keys and examples."""
    document = copy.deepcopy(generated)
    components = document["components"]
    _, parsed_by_hand = models_json_schema(
        [(PredictRequest, "validation"), (InferenceRequest, "validation")],
        ref_template="#/components/schemas/{model}",
    )
    components["schemas"] = parsed_by_hand["$defs"] | components["schemas"]
    components["securitySchemes"] = {"key": {"type": "http", "scheme": "bearer"}}
    for name, schema in components["schemas"].items():
        if name.endswith("Form"):
            _leave_optional_fields_blank(schema)
    keyed = service.settings.require_key
    for path, _, operation in _operations(document):
        if not is_public(path):
            operation["security"] = [{"key": []}] if keyed else [{}, {"key": []}]
    # The document is public, so a server that needs keys shows nothing of its models.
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
