"""What a server says about itself, and about a request that it refuses."""

from typing import Literal

from pydantic import BaseModel, Field

from pincom import errors

KeyScope = Literal["predict", "train", "admin"]

# The server answers with the first status that fits. The last two come from proxies.
ERRORS_BY_STATUS: dict[int, type[errors.PincomError]] = {
    401: errors.AuthenticationError,
    403: errors.ForbiddenError,
    404: errors.NotFoundError,
    409: errors.ConflictError,
    413: errors.LimitError,
    422: errors.InputError,
    429: errors.BusyError,
    503: errors.UnavailableError,
    502: errors.UnavailableError,
    504: errors.UnavailableError,
}


class ErrorBody(BaseModel):
    detail: str = Field(description="The cause and the remedy.")
    code: str = Field(description="A stable name for the cause, such as `unknown_features`.")


class Health(BaseModel):
    status: Literal["ok"] = "ok"


class Limits(BaseModel):
    max_body_bytes: int
    max_upload_bytes: int
    max_request_rows: int
    max_queued_jobs: int
    job_retention_days: float


class ServerInfo(BaseModel):
    version: str
    caller: str = Field(description="The name under which the history records you.")
    scope: KeyScope
    limits: Limits
