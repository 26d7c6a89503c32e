"""Following, cancelling and collecting jobs."""

from collections.abc import Iterator
from typing import Annotated, BinaryIO

from fastapi import APIRouter, Query
from fastapi.responses import StreamingResponse

from pincom.api.service import AnyCaller, Service, ServiceDep
from pincom.errors import NotFoundError
from pincom.jobs import queue
from pincom.jobs.queue import Job
from pincom.registry.keys import Caller
from pincom.schemas.jobs import JobList, JobStatus
from pincom.settings import MIB

router = APIRouter(tags=["jobs"])

_ANY_FILE = {"description": "The file.", "content": {"*/*": {}}}


@router.get("/v1/jobs")
def list_jobs(
    service: ServiceDep, caller: AnyCaller, limit: Annotated[int, Query(ge=1, le=1000)] = 50
) -> JobList:
    """Your jobs; with an admin key, everybody's."""
    with service.registry.database.reading() as connection:
        jobs = queue.newest(connection, caller.restricted_to, limit)
    return JobList(jobs=[status_of(job, service) for job in jobs])


@router.get("/v1/jobs/{id}")
def show_job(id: str, service: ServiceDep, caller: AnyCaller) -> JobStatus:
    return status_of(find_job(id, service, caller), service)


@router.post("/v1/jobs/{id}/cancel")
def cancel_job(id: str, service: ServiceDep, caller: AnyCaller) -> JobStatus:
    """Stop a queued or running job. It leaves no version and no result."""
    with service.registry.database.writing() as connection:
        job = queue.cancel(connection, id, caller.restricted_to)
    service.registry.store.remove(job.folder)
    return status_of(job, service)


@router.get("/v1/jobs/{id}/result", response_class=StreamingResponse, responses={200: _ANY_FILE})
def download_result(id: str, service: ServiceDep, caller: AnyCaller) -> StreamingResponse:
    """For a batch, the same file as `pincom predict` writes."""
    job = find_job(id, service, caller)
    result = job.require_done().result
    if result is None:
        raise NotFoundError(
            f"A job of kind {job.kind} has no file; its outcome is at /v1/jobs/{job.id}.",
            "no_result",
        )
    stream = service.registry.store.open(f"{job.output_folder}/{result.name}")
    headers = {
        "Content-Length": str(result.size),
        "Content-Disposition": f'attachment; filename="{result.name}"',
    }
    return StreamingResponse(_chunks(stream), media_type=result.media_type, headers=headers)


def find_job(job_id: str, service: Service, caller: Caller) -> Job:
    with service.registry.database.reading() as connection:
        return queue.get(connection, job_id, caller.restricted_to)


def status_of(job: Job, service: Service) -> JobStatus:
    expires_at = job.finished_at and job.finished_at + service.settings.job_retention_seconds
    return JobStatus.model_validate({**vars(job), **(job.outcome or {}), "expires_at": expires_at})


def _chunks(stream: BinaryIO) -> Iterator[bytes]:
    with stream:
        while chunk := stream.read(MIB):
            yield chunk
