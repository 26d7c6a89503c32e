"""Forms that become jobs: each is a set of options with its files, which a worker reads."""

from collections.abc import Callable
from contextlib import ExitStack, suppress
from dataclasses import dataclass
from functools import partial
from typing import Annotated, Any, Self

from anyio import from_thread, move_on_after
from fastapi import APIRouter, Depends, Form, Request, UploadFile
from pydantic import BaseModel, ConfigDict, Field, model_validator
from starlette.datastructures import UploadFile as ReceivedFile

from pincom.api.access import require
from pincom.api.routes.jobs import find_job, status_of
from pincom.api.service import AnyCaller, Name, Reference, ServiceDep, Trainer
from pincom.artifacts.store import new_id
from pincom.errors import UnavailableError
from pincom.jobs import uploads
from pincom.jobs.queue import Job
from pincom.jobs.uploads import SentFile
from pincom.registry import feedback
from pincom.registry.versions import Version
from pincom.schemas.evaluation import EvaluateOptions
from pincom.schemas.jobs import JobKind, JobStatus, Upload
from pincom.schemas.members import check_members
from pincom.schemas.models import check_name
from pincom.schemas.options import AdaptationRequest, BatchOptions, LabelOptions, TrainOptions
from pincom.schemas.pairs import MOST_SOURCES, NOT_ADAPTED
from pincom.workflows.check import check_parameters
from pincom.workflows.jobs import submit
from pincom.workflows.precheck import Check, check_batch, check_labelled, precheck

router = APIRouter(tags=["jobs"])

Multipart = Form(media_type="multipart/form-data")

_FILE_FIELDS = {"file", "upload", "labels", "id_map", "hierarchy", "network", "source"}
_PRECHECK_SECONDS = 20


class _Matrix(BaseModel):
    file: UploadFile | None = Field(
        None, description="The matrix, in any format that pincom reads."
    )
    upload: str | None = Field(None, description="In place of `file`, an id from `/v1/uploads`.")
    id_map: UploadFile | None = Field(None, description="A table from its ids to other ids.")

    @model_validator(mode="before")
    @classmethod
    def _blank_lists_are_unset(cls, fields: Any) -> Any:
        """FastAPI treats other blank fields so, and forms send every field that they show."""
        if not isinstance(fields, dict):
            return fields
        return {name: value for name, value in fields.items() if value != [""]}

    @model_validator(mode="after")
    def _one_matrix(self) -> Self:
        if (self.file is None) == (self.upload is None):
            raise ValueError("give the matrix once, as `file` or as `upload`")
        return self


class _LabelledMatrix(_Matrix):
    labels: UploadFile | None = Field(
        None, description="A sample sheet, CLS, series matrix, GMT or GAF."
    )
    hierarchy: UploadFile | None = Field(
        None,
        description="The classes' parents: `parent` and `child` columns, OBO, or a dotted GMT.",
    )
    network: UploadFile | None = Field(
        None, description="Links between genes: two ids and an optional weight."
    )
    source: list[UploadFile] = Field(
        [],
        max_length=MOST_SOURCES,
        description="Another matrix of the same genes, named as its file is, less the ending; "
        "repeat for each.",
    )


class BatchForm(BatchOptions, _Matrix):
    pass


class AdaptationForm(AdaptationRequest, _Matrix):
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
        service, actor = self.service, self.caller.actor
        options = form.model_dump(exclude=_FILE_FIELDS, exclude_unset=True)
        request_id, parameters = self.request.scope["request_id"], {"options": options, **more}
        job = Job(new_id(), kind, actor, request_id, model, version, parameters)
        files = {name: _sent(file, name) for name, file in form if isinstance(file, ReceivedFile)}
        for number, file in enumerate(getattr(form, "source", ()), 1):
            files[f"source{number}"] = _sent(file, f"source{number}")
        with ExitStack() as opened:
            if (upload_id := getattr(form, "upload", None)) is not None:
                files["file"] = uploads.reopen(service.registry.store, upload_id, actor)
                opened.enter_context(files["file"].stream)
            checker = partial(precheck, check, self._isolated) if check else None
            job = submit(service.registry, job, files, service.settings.max_queued_jobs, checker)
        if service.wakeup is not None:
            service.wakeup.send()
        return status_of(job, service)

    def submit_for(self, kind: JobKind, form: BaseModel, reference: str) -> JobStatus:
        """The job keeps the version that `reference` means now, whatever is promoted later."""
        version = self.service.registry.resolve(reference)
        return self.submit(kind, form, version.name, version.number)

    def submit_table(self, kind: JobKind, form: BatchForm, version: Version) -> JobStatus:
        artifact = self.service.registry.artifact(version)
        check = partial(check_batch, artifact, _options_of(form, BatchOptions))
        return self.submit(kind, form, version.name, version.number, check)

    def submit_labelled(
        self, kind: JobKind, form: TrainingForm | EvaluationForm, model: str | None
    ) -> JobStatus:
        if form.members is not None:
            check_members(form.members)
        options = _options_of(form, LabelOptions)
        options.exclusive |= form.preset == "paper"
        check = partial(check_labelled, options)
        return self.submit(kind, form, model, None, check)

    def _isolated(self, check: Callable[[], None]) -> None:
        async def run() -> None:
            with suppress(UnavailableError), move_on_after(_PRECHECK_SECONDS):
                await self.service.subprocesses.run(check)

        from_thread.run(run)


def _sent(file: ReceivedFile, field: str) -> SentFile:
    return SentFile((file.filename or field)[-120:], file.file)


def _options_of[Options: BaseModel](form: BaseModel, shape: type[Options]) -> Options:
    """Without the open files, so that they can go to another process."""
    return shape.model_validate(
        form.model_dump(include=set(shape.model_fields), exclude_unset=True)
    )


Jobs = Annotated[Submitter, Depends()]


@router.post("/v1/uploads", status_code=201)
def keep_upload(file: UploadFile, service: ServiceDep, caller: AnyCaller) -> Upload:
    """Send a matrix once, and give its id to any number of your jobs within the hour."""
    store, settings = service.registry.store, service.settings
    upload_id, expires_at = uploads.keep(
        store,
        _sent(file, "file"),
        caller.actor,
        settings.max_queued_jobs,
        settings.max_kept_uploads,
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


@router.post("/v1/models/{name}/adaptations", status_code=202)
def submit_adaptation(
    name: Reference, form: Annotated[AdaptationForm, Multipart], jobs: Jobs, caller: Trainer
) -> JobStatus:
    """Adapt a version to a cohort, and store it as the next version of the form's `name`."""
    if form.promote:
        require(caller, "admin")
    source = jobs.service.registry.resolve(name)
    artifact = jobs.service.registry.artifact(source)
    artifact.refuse_pairs(NOT_ADAPTED)
    check = partial(check_batch, artifact, _options_of(form, BatchOptions))
    return jobs.submit("adaptation", form, check_name(form.name), None, check, source=str(source))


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
    parameters = check_parameters(batch, sees_training=jobs.caller.may("train"))
    return jobs.submit("feedback", form, batch.model, batch.version, **parameters)


@router.delete("/v1/jobs/{id}/labels", status_code=204)
def remove_true_labels(id: str, service: ServiceDep, caller: AnyCaller) -> None:
    """Take a batch's labels out of the record, even after it has expired. Others' need admin."""
    with service.registry.database.writing() as connection:
        feedback.remove(connection, id, caller.restricted_to)
