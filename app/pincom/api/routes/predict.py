"""Calls on rows sent as JSON."""

from functools import partial
from typing import Annotated

from fastapi import APIRouter, Query, Request, Response
from pydantic_core import to_json

from pincom.api.bodies import json_body, read_body
from pincom.api.model_cache import LoadedModel
from pincom.api.parsing import SAMPLES_PATH, parse_samples
from pincom.api.service import Reference, Service, ServiceDep, Trainer
from pincom.datasets.layout import CallTable, PairTable, records_of
from pincom.schemas.pairs import MOST_ANSWERED_PAIRS, CandidateList, CandidateOptions
from pincom.schemas.predictions import BatchSummary, PredictRequest, PredictResponse, Sample
from pincom.workflows.candidates import find_candidates, pair_scorer_of

PREDICT_PATH = "/v1/models/{name}/predict"

_SAID = {name: field.description for name, field in CandidateOptions.model_fields.items()}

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


@router.get("/v1/models/{name}/candidates", response_model=CandidateList)
async def candidates(
    name: Reference,
    service: ServiceDep,
    _: Trainer,
    class_: Annotated[str | None, Query(alias="class", description="By name or title.")] = None,
    precision: Annotated[float | None, Query(gt=0, le=1, description=_SAID["precision"])] = None,
    per_class: Annotated[bool, Query(description=_SAID["per_class"])] = False,
    top: Annotated[int | None, Query(ge=1, description=_SAID["top"])] = None,
) -> Response:
    """The ranked training genes that are not yet known members of one class, or of each.

    It names training rows, so it needs a train key.
    """
    model = await service.model(name)
    scorer = pair_scorer_of(model.predictor, str(model.version))
    asked = {"precision": precision, "per_class": per_class, "top": top}
    options = CandidateOptions.model_validate(asked | {"class": [] if class_ is None else [class_]})

    def reply() -> bytes:
        found = find_candidates(scorer, options, MOST_ANSWERED_PAIRS)
        return to_json(
            {
                "model": model.version.name,
                "version": model.version.number,
                "precision": found.precision,
                "candidates": records_of(found.columns),
                "warnings": [*model.warnings, *found.warnings],
            }
        )

    return Response(await service.in_thread(reply), media_type="application/json")


@router.get("/v1/models/{name}/example", response_model_exclude_unset=True)
async def example(name: Reference, service: ServiceDep) -> PredictRequest:
    """A body that `predict` accepts for this model, holding a typical row."""
    return example_request(await service.model(name))


def example_request(model: LoadedModel) -> PredictRequest:
    values = dict(zip(model.predictor.scorer.features, model.example, strict=True))
    return PredictRequest(precision=0.9, samples=[Sample(id="typical", values=values)])
