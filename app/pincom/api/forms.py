"""The multipart forms of jobs: each is a set of options with its files."""

from typing import Any, Self

from fastapi import UploadFile
from pydantic import BaseModel, ConfigDict, Field, model_validator
from starlette.datastructures import UploadFile as ReceivedFile

from pincom.jobs.uploads import SentFile
from pincom.schemas.evaluation import EvaluateOptions
from pincom.schemas.options import BatchOptions, LabelOptions, TrainOptions

FILE_FIELDS = {"file", "upload", "labels", "id_map"}


def sent(file: ReceivedFile, field: str) -> SentFile:
    return SentFile((file.filename or field)[-120:], file.file)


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
