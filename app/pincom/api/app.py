"""Assemble the application, and keep its models and keys in step with the database."""

import asyncio
import logging
from collections.abc import AsyncIterator, Callable
from contextlib import asynccontextmanager

from anyio import to_thread
from fastapi import Depends, Request, Response
from fastapi_offline import FastAPIOffline

from pincom.api import openapi
from pincom.api.failures import EXPECTED, error_response
from pincom.api.gateway import Gateway
from pincom.api.ignored_input import refuse_ignored_input
from pincom.api.routes import jobs, models, predict, server, submissions, v2
from pincom.api.service import Service
from pincom.api.web import mount_page
from pincom.errors import UnavailableError
from pincom.jobs.wakeup import Wakeup
from pincom.logs import fields
from pincom.schemas.inference import InferenceError
from pincom.schemas.server import ErrorBody
from pincom.settings import Settings

logger = logging.getLogger(__name__)

_DESCRIPTION = """
Classify genes, tumours and cells from expression data at the precision you ask for.

`GET /v1/models/{name}/example` gives a body to send to `predict`. Where the server needs keys,
press **Authorize** first."""


def create_app(settings: Settings, wakeup: Wakeup | None = None) -> Gateway:
    """`wakeup` is sent for each job that is queued."""
    service = Service(settings, wakeup)
    app = FastAPIOffline(
        title="pincom",
        version=server.VERSION,
        description=_DESCRIPTION,
        redoc_url=None,
        servers=[{"url": settings.path_prefix}] if settings.path_prefix else None,
        dependencies=[Depends(refuse_ignored_input)],
        lifespan=lambda _: _lifespan(service),
        exception_handlers=dict.fromkeys((*EXPECTED, Exception), _refuse),
        swagger_ui_parameters={"validatorUrl": None, "defaultModelsExpandDepth": 0},
        form_limits={"max_files": 12, "max_fields": 1000, "max_part_size": 64 * 1024},
    )
    native = (predict.router, submissions.router, jobs.router, models.router, models.reports)
    for router in (*native, server.router):
        app.include_router(router, responses=openapi.errors(ErrorBody))
    app.include_router(v2.router, responses=openapi.errors(InferenceError))
    mount_page(app)
    openapi.mount_document(app, service)
    return Gateway(app, service)


async def _refuse(request: Request, error: Exception) -> Response:
    return error_response(request.scope, error)


@asynccontextmanager
async def _lifespan(service: Service) -> AsyncIterator[None]:
    """The server starts listening only after this has loaded the active models."""
    refreshers = (service.access.refresh, service.models.refresh)
    for refresh in refreshers:
        await to_thread.run_sync(refresh)
    # Each has a task of its own, so that a slow load never delays a revocation.
    seconds = service.settings.refresh_seconds
    tasks = [asyncio.create_task(_repeat(refresh, seconds)) for refresh in refreshers]
    with service.registry:
        yield
        for task in tasks:
            task.cancel()
        await asyncio.wait(tasks)


async def _repeat(refresh: Callable[[], None], seconds: float) -> None:
    failing = False
    while True:
        await asyncio.sleep(seconds)
        try:
            await asyncio.to_thread(refresh)
            failing = False
        except Exception as error:
            # What is in memory keeps serving, and one line covers a whole outage.
            if not failing:
                code = error.code if isinstance(error, UnavailableError) else "internal_error"
                logger.warning("refresh failed", exc_info=error, extra=fields(code=code))
            failing = True
