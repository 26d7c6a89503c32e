"""From a form to a queued job."""

import os
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from functools import partial
from typing import Annotated, Any

from fastapi import Depends, Request
from pydantic import BaseModel
from starlette.datastructures import UploadFile as ReceivedFile

from pincom.api.forms import FILE_FIELDS, BatchForm, EvaluationForm, TrainingForm, sent
from pincom.api.routes.jobs import status_of
from pincom.api.screening import Check, check_batch, check_labelled, screen
from pincom.api.service import AnyCaller, ServiceDep
from pincom.artifacts.store import new_id
from pincom.datasets.files import InputFiles
from pincom.errors import BusyError
from pincom.jobs import queue, uploads
from pincom.jobs.queue import Job
from pincom.jobs.uploads import SentFile
from pincom.registry.versions import Version
from pincom.schemas.jobs import JobKind, JobStatus
from pincom.schemas.members import check_members
from pincom.schemas.options import BatchOptions, LabelOptions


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
        registry, request_id = self.service.registry, self.request.scope["request_id"]
        if model is not None:
            more["deleted_through"] = registry.deleted_through(model)
        with self._files_of(form) as files:
            names = {field: file.name for field, file in files.items()}
            options = form.model_dump(exclude=FILE_FIELDS, exclude_unset=True)
            parameters = {"options": options, "files": names, **more}
            size = queue.short_size(kind, sum(map(_size_of, files.values())))
            actor = self.caller.actor
            job = Job(new_id(), kind, actor, request_id, model, version, parameters, size=size)
            with registry.database.reading() as connection:
                queue.check_room(connection, job, self.service.settings.max_queued_jobs)
            with registry.store.publish(job.input_folder) as folder:
                for field, file in files.items():
                    file.save(folder / field)
                if check is not None:
                    screen(
                        check,
                        InputFiles.uploaded(names, folder.joinpath),
                        self.service.subprocesses,
                    )
        return status_of(self._enqueue(job), self.service)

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
        check = partial(check_labelled, _options_of(form, LabelOptions))
        return self.submit(kind, form, model, None, check)

    @contextmanager
    def _files_of(self, form: BaseModel) -> Iterator[dict[str, SentFile]]:
        files = {name: sent(file, name) for name, file in form if isinstance(file, ReceivedFile)}
        if (upload_id := getattr(form, "upload", None)) is None:
            yield files
            return
        kept = uploads.reopen(self.service.registry.store, upload_id, self.caller.actor)
        with kept.stream:
            yield {"file": kept, **files}

    def _enqueue(self, job: Job) -> Job:
        service = self.service
        try:
            with service.registry.database.writing() as connection:
                job = queue.enqueue(connection, job, service.settings.max_queued_jobs)
        except BusyError:
            service.registry.store.remove(job.folder)
            raise
        if service.wakeup is not None:
            service.wakeup.send()
        return job


def _size_of(file: SentFile) -> int:
    size = file.stream.seek(0, os.SEEK_END)
    file.stream.seek(0)
    return size


def _options_of[Options: BaseModel](form: BaseModel, shape: type[Options]) -> Options:
    """Without the open files, so that they can go to another process."""
    return shape.model_validate(
        form.model_dump(include=set(shape.model_fields), exclude_unset=True)
    )


Jobs = Annotated[Submitter, Depends()]
