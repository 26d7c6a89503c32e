"""Calls on rows sent as JSON."""

from functools import partial

from fastapi import APIRouter, Request, Response
from pydantic_core import to_json

from pincom.api.bodies import json_body, read_body
from pincom.api.model_cache import LoadedModel
from pincom.api.parsing import SAMPLES_PATH, parse_samples
from pincom.api.service import Reference, Service, ServiceDep
from pincom.datasets.layout import CallTable, PairTable
from pincom.schemas.predictions import BatchSummary, PredictRequest, PredictResponse, Sample

PREDICT_PATH = "/v1/models/{name}/predict"

router = APIRouter(tags=["predictions"])


@router.post(PREDICT_PATH, response_model=PredictResponse, openapi_extra=json_body(PredictRequest))
async def predict(request: Request, name: Reference) -> Response:
    """Classify rows, and accept as many calls as the precision asked allows."""
    service: Service = request.scope["service"]
    text = await read_body(request, service)
    model = await service.model(name)
    request.scope["model"] = str(model.version)
    parser = partial(parse_samples, text)
    samples, options = await service.parse(parser, model, text, len(text), SAMPLES_PATH)

    def reply(table: CallTable | PairTable, summary: BatchSummary, warnings: list[str]) -> bytes:
        # The records are JSON-ready; checking them again would double the cost.
        return to_json(
            {
                "model": model.version.name,
                "version": model.version.number,
                "precision": options.precision,
                "predictions": table.records(),
                "summary": summary,
                "warnings": warnings,
            },
            inf_nan_mode="null",
        )

    content = await service.answer(model, samples, options, reply)
    return Response(content, media_type="application/json")


@router.get("/v1/models/{name}/example", response_model_exclude_unset=True)
async def example(name: Reference, service: ServiceDep) -> PredictRequest:
    """A body that `predict` accepts for this model, holding a typical row."""
    return example_request(await service.model(name))


def example_request(model: LoadedModel) -> PredictRequest:
    values = dict(zip(model.predictor.scorer.features, model.example, strict=True))
    return PredictRequest(precision=0.9, samples=[Sample(id="typical", values=values)])
