"""Calls on rows sent as JSON."""

from functools import partial

from fastapi import APIRouter, Request, Response
from pydantic_core import to_json

from pincom.api.bodies import json_body, read_body
from pincom.api.parsing import SAMPLES_PATH, parse_samples
from pincom.api.service import Reference, Service, ServiceDep
from pincom.prediction.cache import LoadedModel
from pincom.prediction.predictor import Answer
from pincom.schemas.predictions import PredictRequest, PredictResponse, Sample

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

    def reply(calls: Answer) -> bytes:
        # The predictor's records are JSON-ready; checking them again would double the cost.
        return to_json(
            {
                "model": model.version.name,
                "version": model.version.number,
                "precision": options.precision,
                "predictions": calls.predictions,
                "summary": calls.summary,
                "warnings": [*model.warnings, *calls.warnings],
            },
            inf_nan_mode="null",
        )

    ask = partial(model.predictor.ask_samples, samples, options)
    unused = sum(group.values.shape[1] for group in samples.groups) - len(model.example)
    content = await service.answer(model, len(samples.ids), ask, reply, unused)
    return Response(content, media_type="application/json")


@router.get("/v1/models/{name}/example", response_model_exclude_unset=True)
async def example(name: Reference, service: ServiceDep) -> PredictRequest:
    """A body that `predict` accepts for this model, holding a typical row."""
    return example_request(await service.model(name))


def example_request(model: LoadedModel) -> PredictRequest:
    values = dict(zip(model.predictor.scorer.features, model.example, strict=True))
    return PredictRequest(precision=0.9, samples=[Sample(id="typical", values=values)])
