"""Uploads that become jobs. The workers read them; here they only get a quick look."""

from typing import Annotated

from fastapi import APIRouter, Form, UploadFile

from pincom.api.access import require
from pincom.api.forms import (
    BatchForm,
    EvaluationForm,
    FeedbackForm,
    InspectionForm,
    RefitOptions,
    TrainingForm,
    sent,
)
from pincom.api.routes.jobs import find_job, require_done
from pincom.api.service import AnyCaller, Name, Reference, ServiceDep, Trainer
from pincom.api.submitter import Jobs
from pincom.errors import ConflictError
from pincom.jobs import uploads
from pincom.registry import feedback
from pincom.schemas.jobs import JobStatus, Upload
from pincom.schemas.models import check_name

router = APIRouter(tags=["jobs"])

Multipart = Form(media_type="multipart/form-data")


@router.post("/v1/uploads", status_code=201)
def keep_upload(file: UploadFile, service: ServiceDep, caller: AnyCaller) -> Upload:
    """Send a matrix once, and give its id to any number of your jobs within the hour."""
    store, settings = service.registry.store, service.settings
    upload_id, expires_at = uploads.keep(
        store, sent(file, "file"), caller.actor, settings.max_queued_jobs, settings.max_kept_uploads
    )
    return Upload.model_validate({"id": upload_id, "expires_at": expires_at})


@router.post("/v1/models/{name}/batches", status_code=202)
def submit_batch(name: Reference, form: Annotated[BatchForm, Multipart], jobs: Jobs) -> JobStatus:
    """Classify a file. The job's result is the table of calls."""
    return jobs.submit_table("batch", form, jobs.service.registry.resolve(name))


@router.post("/v1/models/{name}/sweeps", status_code=202)
def submit_sweep(name: Reference, form: Annotated[BatchForm, Multipart], jobs: Jobs) -> JobStatus:
    """Classify a file for every precision at once: the JSON behind the web page's slider."""
    return jobs.submit_table("sweep", form, jobs.service.registry.resolve(name))


@router.post("/v1/models/{name}/trainings", status_code=202)
def submit_training(
    name: Name, form: Annotated[TrainingForm, Multipart], jobs: Jobs, caller: Trainer
) -> JobStatus:
    """Train the next version of a model, or its first. `promote` needs an admin key."""
    if form.promote:
        require(caller, "admin")
    return jobs.submit_labelled("training", form, check_name(name))


@router.post("/v1/models/{name}/refits", status_code=202)
def submit_refit(name: Reference, jobs: Jobs, caller: Trainer, promote: bool = False) -> JobStatus:
    """Train a new version from a version's stored data and options."""
    if promote:
        require(caller, "admin")
    return jobs.submit_for("refit", RefitOptions(promote=promote), name)


@router.post("/v1/evaluations", status_code=202)
def submit_evaluation(
    form: Annotated[EvaluationForm, Multipart], jobs: Jobs, _: Trainer
) -> JobStatus:
    """Judge a way of training by double cross-validation. The job has a result and a report."""
    return jobs.submit_labelled("evaluation", form, None)


@router.post("/v1/models/{name}/evaluations", status_code=202)
def submit_model_evaluation(
    name: Reference, form: Annotated[EvaluationForm, Multipart], jobs: Jobs, _: Trainer
) -> JobStatus:
    """Judge a version on a labelled table. The job has a result and a report."""
    return jobs.submit_for("evaluation", form, name)


@router.post("/v1/models/{name}/comparisons", status_code=202)
def submit_comparison(
    name: Reference, form: Annotated[BatchForm, Multipart], jobs: Jobs, _: Trainer
) -> JobStatus:
    """A dry run of promotion: how the calls on a file would change with `name@version` active."""
    return jobs.submit_table("comparison", form, jobs.service.registry.candidate(name))


@router.post("/v1/inspections", status_code=202)
def submit_inspection(
    form: Annotated[InspectionForm, Multipart], jobs: Jobs, _: Trainer
) -> JobStatus:
    """Say how a matrix and its labels would be understood, without training."""
    return jobs.submit("inspection", form, None, None)


@router.post("/v1/jobs/{id}/labels", status_code=202)
def submit_true_labels(id: str, form: Annotated[FeedbackForm, Multipart], jobs: Jobs) -> JobStatus:
    """Send the true classes of a finished batch, to see the precision that it delivered."""
    batch = find_job(id, jobs.service, jobs.caller)
    if batch.kind != "batch":
        raise ConflictError("This job made no calls. Give the id of a batch.", "not_a_batch")
    require_done(batch)
    source = {"id": batch.id, "folder": batch.output_folder, "options": batch.parameters["options"]}
    trusted = jobs.caller.may("train")
    return jobs.submit(
        "feedback", form, batch.model, batch.version, batch=source, sees_training=trusted
    )


@router.delete("/v1/jobs/{id}/labels", status_code=204)
def remove_true_labels(id: str, service: ServiceDep, caller: AnyCaller) -> None:
    """Take a batch's labels out of the record, even after it has expired. Others' need admin."""
    with service.registry.database.writing() as connection:
        feedback.remove(connection, id, None if caller.may("admin") else caller.actor)
