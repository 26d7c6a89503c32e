"""Registered models: what they are, which version is active, and reports of how they do."""

from anyio import to_thread
from fastapi import APIRouter
from fastapi.responses import HTMLResponse

from pincom.api.routes.jobs import find_job
from pincom.api.service import Admin, AnyCaller, Name, Reference, Service, ServiceDep, Trainer
from pincom.errors import NotFoundError
from pincom.registry import feedback
from pincom.schemas.checks import BatchList, DeliveredList
from pincom.schemas.jobs import REPORT_FILE
from pincom.schemas.models import History, ModelDetails, ModelList, ModelSummary
from pincom.workflows.check import delivered, listed

router = APIRouter(tags=["models"])
reports = APIRouter(tags=["reports"])

# A report shows users' labels on the server's own origin, so it may run nothing.
_INERT = {"Content-Security-Policy": "default-src 'none'; img-src data:; style-src 'unsafe-inline'"}


@router.get("/v1/models")
def list_models(service: ServiceDep) -> ModelList:
    return ModelList(models=service.registry.models())


@router.get("/v1/models/{name}")
def show_model(name: Reference, service: ServiceDep, caller: AnyCaller) -> ModelDetails:
    """Versions, features, classes, curves and reachable precision."""
    details = service.registry.details(name)
    if not caller.may("train"):
        # Notes may name training rows.
        details.card.notes = []
    return details


@router.post("/v1/models/{name}/promote")
def promote(name: Reference, service: ServiceDep, caller: Admin) -> ModelSummary:
    """Make a version active on every replica. A bare name means its newest version."""
    return _applied(service, service.registry.promote(name, caller.actor).name)


@router.post("/v1/models/{name}/rollback")
def roll_back(name: Name, service: ServiceDep, caller: Admin) -> ModelSummary:
    """Undo the latest promotion."""
    return _applied(service, service.registry.roll_back(name, caller.actor).name)


@router.delete("/v1/models/{name}", status_code=204)
def delete(name: Reference, service: ServiceDep, caller: Admin) -> None:
    """Delete one version or, given a bare name, the model with all its versions."""
    service.registry.delete(name, caller.actor)
    service.models.refresh()


@router.get("/v1/models/{name}/history")
def history(name: Name, service: ServiceDep, _: Trainer) -> History:
    """Who registered, promoted, rolled back and deleted versions, and when."""
    return History(events=service.registry.history(name))


@router.get("/v1/models/{name}/feedback")
def delivered_precision(name: Name, service: ServiceDep, _: Trainer) -> DeliveredList:
    """Delivered precision against the promise, over all batches whose labels came back."""
    with service.registry.database.reading() as connection:
        batches = feedback.batches_of(connection, name)
    return DeliveredList(delivered=delivered(batches))


@router.get("/v1/models/{name}/labels")
def labelled_batches(name: Name, service: ServiceDep, _: Trainer) -> BatchList:
    """The batches behind the delivered precision."""
    with service.registry.database.reading() as connection:
        return listed(feedback.batches_of(connection, name))


@reports.get("/v1/models/{name}/report", response_class=HTMLResponse)
async def model_report(name: Reference, service: ServiceDep, _: Trainer) -> HTMLResponse:
    """A version's curves and tables, from its held-out predictions."""
    version = await to_thread.run_sync(service.registry.resolve, name)
    page = await service.reports.of(service.registry.artifact(version), str(version))
    return HTMLResponse(page, headers=_INERT)


@reports.get("/v1/jobs/{id}/report", response_class=HTMLResponse)
def evaluation_report(id: str, service: ServiceDep, caller: Trainer) -> HTMLResponse:
    """The report of a finished evaluation."""
    job = find_job(id, service, caller)
    if job.kind != "evaluation":
        raise NotFoundError("Only an evaluation has a report. Give the id of one.", "no_result")
    job.require_done()
    with service.registry.store.open(f"{job.output_folder}/{REPORT_FILE}") as stream:
        return HTMLResponse(stream.read(), headers=_INERT)


def _applied(service: Service, name: str) -> ModelSummary:
    """This process follows at once; the others do at their next refresh."""
    service.models.refresh()
    return service.registry.summary(name)
