"""The server itself: health, metrics, limits and the demo's cells."""

from importlib import metadata

from fastapi import APIRouter, Response
from fastapi.responses import PlainTextResponse
from prometheus_client import CONTENT_TYPE_PLAIN_0_0_4

from pincom.api.service import AnyCaller, ServiceDep
from pincom.jobs import queue
from pincom.schemas.server import Health, Limits, ServerInfo

VERSION = metadata.version("pincom")

router = APIRouter(tags=["server"])


class CsvResponse(Response):
    media_type = "text/csv"


@router.get("/healthz")
async def alive() -> Health:
    """The process answers, and so do the models that it has loaded."""
    return Health()


@router.get("/readyz")
def ready(service: ServiceDep) -> Health:
    """The database answers too, so jobs and the registry work."""
    with service.registry.database.reading() as connection:
        queue.depth(connection)
    return Health()


@router.get("/metrics", response_class=PlainTextResponse)
def metrics(service: ServiceDep) -> Response:
    """In Prometheus's text format."""
    return Response(service.metrics.render(), media_type=CONTENT_TYPE_PLAIN_0_0_4)


@router.get("/v1/server")
async def describe_server(service: ServiceDep, caller: AnyCaller) -> ServerInfo:
    """The server's version and limits, and what your key may do."""
    limits = Limits.model_validate(service.settings, from_attributes=True)
    return ServerInfo(version=VERSION, caller=caller.actor, scope=caller.scope, limits=limits)


@router.get("/v1/demo/cells", response_class=CsvResponse)
def demo_cells() -> Response:
    """The cells that `pincom demo` holds out of training, ready to upload as a batch."""
    # Imported here, as it brings the file readers, which a server otherwise does without.
    from pincom.workflows.demo import held_out_csv

    disposition = {"Content-Disposition": 'attachment; filename="held_out_cells.csv"'}
    return CsvResponse(held_out_csv(), headers=disposition)
