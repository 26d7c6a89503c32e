"""Reports, as self-contained HTML pages."""

from anyio import to_thread
from fastapi import APIRouter
from fastapi.responses import HTMLResponse

from pincom.api.routes.jobs import find_job, require_done
from pincom.api.service import Reference, ServiceDep, Trainer
from pincom.errors import NotFoundError
from pincom.schemas.jobs import REPORT_FILE

router = APIRouter(tags=["reports"])

# A report shows users' labels on the server's own origin, so it may run nothing.
_INERT = {"Content-Security-Policy": "default-src 'none'; img-src data:; style-src 'unsafe-inline'"}


@router.get("/v1/models/{name}/report", response_class=HTMLResponse)
async def model_report(name: Reference, service: ServiceDep, _: Trainer) -> HTMLResponse:
    """A version's curves and tables, from its held-out predictions."""
    version = await to_thread.run_sync(service.registry.resolve, name)
    page = await service.reports.of(service.registry.artifact(version), str(version))
    return HTMLResponse(page, headers=_INERT)


@router.get("/v1/jobs/{id}/report", response_class=HTMLResponse)
def evaluation_report(id: str, service: ServiceDep, caller: Trainer) -> HTMLResponse:
    """The report of a finished evaluation."""
    job = find_job(id, service, caller)
    if job.kind != "evaluation":
        raise NotFoundError("Only an evaluation has a report. Give the id of one.", "no_result")
    require_done(job)
    with service.registry.store.open(f"{job.output_folder}/{REPORT_FILE}") as stream:
        return HTMLResponse(stream.read(), headers=_INERT)
