"""A background job as its owner sees it."""

from datetime import datetime
from typing import Literal

from pydantic import BaseModel, Field

from pincom.schemas.checks import Comparison, DeliveredPrecision
from pincom.schemas.inspection import Inspection
from pincom.schemas.predictions import BatchSummary

JobKind = Literal[
    "batch",
    "sweep",
    "training",
    "refit",
    "adaptation",
    "evaluation",
    "inspection",
    "comparison",
    "feedback",
]
Status = Literal["queued", "running", "done", "failed", "cancelled"]

REPORT_FILE = "report.html"


class ResultFile(BaseModel):
    name: str
    media_type: str
    size: int = Field(description="In bytes.")


class JobOutcome(BaseModel):
    """What a job leaves behind. Each kind fills its own fields."""

    warnings: list[str] = []
    error: str | None = Field(None, description="Why the job failed, and the remedy.")
    code: str | None = Field(None, description="The error's code.")
    result: ResultFile | None = Field(None, description="Download it from `/v1/jobs/{id}/result`.")
    summary: BatchSummary | None = Field(None, description="Of a batch.")
    active: bool | None = Field(None, description="Whether the trained version became active.")
    inspection: Inspection | None = None
    comparison: Comparison | None = None
    feedback: DeliveredPrecision | None = None


class _JobState(BaseModel):
    id: str
    status: Status
    kind: JobKind
    model: str | None
    version: int | None = Field(description="The version that the job uses, or that it made.")
    stage: str | None = Field(description="What a running job is doing.")
    progress: float = Field(description="The finished share of the stage, from 0 to 1.")
    attempts: int
    created_at: datetime
    started_at: datetime | None
    finished_at: datetime | None
    expires_at: datetime | None = Field(description="When the job and its files will be removed.")


class JobStatus(JobOutcome, _JobState):
    """A job's state and, once it has ended, its outcome."""


class Upload(BaseModel):
    id: str = Field(description="Give it as `upload`, in place of `file`.")
    expires_at: datetime = Field(
        description="At the latest; your own newer uploads may displace it."
    )


class JobList(BaseModel):
    jobs: list[JobStatus] = Field(description="Newest first.")
