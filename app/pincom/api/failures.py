"""From an exception to a status and a body that names cause and remedy."""

from fastapi.exceptions import RequestValidationError
from pydantic import ValidationError
from starlette.exceptions import HTTPException
from starlette.requests import ClientDisconnect
from starlette.responses import JSONResponse, Response
from starlette.types import Scope

from pincom.api.parsing import invalid_request
from pincom.artifacts.store import storage_error
from pincom.errors import PincomError
from pincom.schemas.server import ERRORS_BY_STATUS

EXPECTED = (PincomError, ValidationError, RequestValidationError, HTTPException, ClientDisconnect)

_HEADERS = {
    401: {"WWW-Authenticate": "Bearer"},
    429: {"Retry-After": "5"},
    503: {"Retry-After": "5"},
}
_ROUTING_CODES = {404: "unknown_route", 405: "method_not_allowed"}


def error_response(scope: Scope, exception: BaseException) -> Response:
    status, error = _classify(exception, scope["request_id"])
    scope["error_code"] = error.code
    if scope["path"].startswith("/v2"):
        body = {"error": error.message}
    else:
        body = {"detail": error.message, "code": error.code}
    return JSONResponse(body, status, getattr(exception, "headers", None) or _HEADERS.get(status))


def _classify(exception: BaseException, request_id: str) -> tuple[int, PincomError]:
    if isinstance(exception, HTTPException):
        # FastAPI hides whatever interrupts the reading of a form behind a 400.
        cause = exception.__cause__
        if isinstance(cause, PincomError | OSError):
            return _classify(storage_error(cause) if isinstance(cause, OSError) else cause, "")
        code = _ROUTING_CODES.get(exception.status_code, "malformed_body")
        detail = f"{exception.detail.rstrip('.')}. /docs lists the routes and what they take."
        return exception.status_code, PincomError(detail, code)
    if isinstance(exception, ValidationError | RequestValidationError):
        return 422, invalid_request(exception.errors())
    if isinstance(exception, ClientDisconnect):
        return 400, PincomError("The connection closed before the body ended.", "malformed_body")
    if isinstance(exception, PincomError):
        found = (status for status, kind in ERRORS_BY_STATUS.items() if isinstance(exception, kind))
        return next(found, 422), exception
    detail = f"A fault in pincom. Please report it, with the log lines of request {request_id}."
    return 500, PincomError(detail, "internal_error")
