"""Uploads that become jobs. The workers read them; here they only get a quick look."""

import shutil
from dataclasses import dataclass
from functools import partial
from typing import Annotated, Any, TypeVar

from fastapi import APIRouter, Depends, Form, Request, UploadFile
from pydantic import BaseModel, ConfigDict, Field, model_validator
from starlette.datastructures import UploadFile as ReceivedFile

from pincom.api.access import require
from pincom.api.routes.jobs import find_job, require_done, status_of
from pincom.api.screening import Check, check_batch, check_labelled, screen
from pincom.api.service import AnyCaller, Name, Reference, ServiceDep, Trainer
from pincom.artifacts.store import new_id
from pincom.datasets.files import InputFiles
from pincom.errors import BusyError, ConflictError
from pincom.jobs import queue
from pincom.jobs.queue import Job
from pincom.registry.versions import Version
from pincom.schemas.evaluation import EvaluateOptions
from pincom.schemas.jobs import JobKind, JobStatus
from pincom.schemas.models import check_name
from pincom.schemas.options import BatchOptions, LabelOptions, TrainOptions
from pincom.settings import MIB

router = APIRouter(tags=["jobs"])

Options = TypeVar("Options", bound=BaseModel)
Multipart = Form(media_type="multipart/form-data")


class _Matrix(BaseModel):
    file: UploadFile = Field(description="The matrix, in any format that pincom reads.")
    id_map: UploadFile | None = Field(None, description="A table from its ids to other ids.")

    @model_validator(mode="before")
    @classmethod
    def _blank_lists_are_unset(cls, fields: Any) -> Any:
        """FastAPI treats other blank fields so, and forms send every field that they show."""
        if not isinstance(fields, dict):
            return fields
        return {name: value for name, value in fields.items() if value != [""]}


class _LabelledMatrix(_Matrix):
    labels: UploadFile | None = Field(
        None, description="A sample sheet, CLS, series matrix, GMT or GAF."
    )


class BatchForm(BatchOptions, _Matrix):
    pass


class TrainingForm(TrainOptions, _LabelledMatrix):
    pass


class EvaluationForm(EvaluateOptions, _LabelledMatrix):
    pass


class InspectionForm(LabelOptions, _LabelledMatrix):
    pass


class FeedbackForm(BaseModel):
    model_config = ConfigDict(extra="forbid")

    file: UploadFile = Field(description="The true class of some or all of the batch's ids.")
    label_column: str | None = Field(None, description="Its column of classes, if not `label`.")


class RefitOptions(BaseModel):
    promote: bool


@dataclass
class Submitter:
    request: Request
    service: ServiceDep
    caller: AnyCaller

    def submit(
        self,
        kind: JobKind,
        form: BaseModel,
        model: str | None,
        version: int | None,
        check: Check | None = None,
        **more: Any,
    ) -> JobStatus:
        """Store the form's files, then queue the job: once answered, it survives any crash."""
        registry, limit = self.service.registry, self.service.settings.max_queued_jobs
        uploads = {role: value for role, value in form if isinstance(value, ReceivedFile)}
        names = {role: (file.filename or role)[-120:] for role, file in uploads.items()}
        parameters = {
            "options": form.model_dump(exclude={"file", "labels", "id_map"}, exclude_unset=True),
            "files": names,
            **more,
        }
        request_id = self.request.scope["request_id"]
        job = Job(new_id(), kind, self.caller.actor, request_id, model, version, parameters)
        with registry.database.reading() as connection:
            queue.check_room(connection, limit)
        with registry.store.publish(job.input_folder) as folder:
            for role, upload in uploads.items():
                with (folder / role).open("wb") as stored:
                    shutil.copyfileobj(upload.file, stored, MIB)
            if check is not None:
                screen(check, InputFiles.uploaded(names, folder.joinpath), self.service.apart)
        try:
            with registry.database.writing() as connection:
                job = queue.enqueue(connection, job, limit)
        except BusyError:
            registry.store.remove(job.folder)
            raise
        return status_of(job, self.service)

    def submit_for(self, kind: JobKind, form: BaseModel, reference: str) -> JobStatus:
        """The job keeps the version that `reference` means now, whatever is promoted later."""
        version = self.service.registry.resolve(reference)
        return self.submit(kind, form, version.name, version.number)

    def submit_table(self, kind: JobKind, form: BatchForm, version: Version) -> JobStatus:
        artifact = self.service.registry.artifact(version)
        check = partial(check_batch, artifact, _options_of(form, BatchOptions))
        return self.submit(kind, form, version.name, version.number, check)

    def submit_labelled(self, kind: JobKind, form: LabelOptions, model: str | None) -> JobStatus:
        check = partial(check_labelled, _options_of(form, LabelOptions))
        return self.submit(kind, form, model, None, check)


def _options_of(form: BaseModel, shape: type[Options]) -> Options:
    """Without the open files, so that they can go to another process."""
    return shape.model_validate(
        form.model_dump(include=set(shape.model_fields), exclude_unset=True)
    )


Jobs = Annotated[Submitter, Depends()]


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
    return jobs.submit("feedback", form, batch.model, batch.version, batch=source)
