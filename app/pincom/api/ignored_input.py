"""Refuse a request of which its route would read only a part.

FastAPI drops unknown query parameters, a body that is not expected, and all but the last of a
repeated name. `DELETE /v1/models/z?version=2` must not act as if it had no query.
"""

from collections import Counter
from collections.abc import Collection, Iterator
from typing import get_args, get_origin

from fastapi import Request
from fastapi.dependencies.models import Dependant
from fastapi.dependencies.utils import get_flat_params
from fastapi.params import Form, Query
from fastapi.routing import APIRoute
from starlette.datastructures import FormData, QueryParams
from starlette.types import Scope

from pincom.api.access import require
from pincom.api.service import CallerWith
from pincom.errors import InputError

_SINGLE_HEADERS = (
    b"authorization",
    b"content-encoding",
    b"content-type",
    b"inference-header-content-length",
    b"origin",
)
_VERSION = "To mean one version of a model, write it in the path, as in `name@2`."
_DRY_RUN = "To see what a promotion would change, use POST /v1/models/{name}/comparisons."
_REMEDIES = {"version": _VERSION, "dry_run": _DRY_RUN, "dry-run": _DRY_RUN}
_EMPTY_BODY_BYTES = 16


async def refuse_ignored_input(request: Request) -> None:
    """A dependency of the whole application, so it runs before those of every route."""
    scope = request.scope
    route: APIRoute = scope["route"]
    if route.path == "/docs":
        return
    for needed in _callers(route.dependant):
        require(scope["caller"], needed.scope)
    takes_body = bool(route.body_field) or "requestBody" in (route.openapi_extra or {})
    if scope["query_string"]:
        fields = get_flat_params(route.dependant)
        known = [field.alias for field in fields if isinstance(field.field_info, Query)]
        check_query(scope, known, takes_body)
    if not takes_body:
        await _check_no_body(request)
    elif route.body_field and isinstance(route.body_field.field_info, Form):
        _check_form(await request.form(), route)


def check_headers(scope: Scope) -> None:
    for name in _SINGLE_HEADERS:
        values = [value for key, value in scope["headers"] if key == name]
        # Saying a thing twice is harmless, but two encodings mean compressed twice.
        if len(values if name == b"content-encoding" else set(values)) > 1:
            raise _repeated("header", name.decode().title())


def check_query(scope: Scope, known: Collection[str], takes_body: bool) -> None:
    query = QueryParams(scope["query_string"])
    for name, count in Counter(name for name, _ in query.multi_items()).items():
        if name not in known:
            remedy = "Options go in the body, as /docs shows." if takes_body else "Leave it out."
            takes = f"only {', '.join(known)}" if known else "none"
            raise InputError(
                f"The query parameter {name[:80]!r} is unknown: this route takes {takes}. "
                f"{_REMEDIES.get(name, remedy)}",
                "unknown_parameter",
            )
        if count > 1:
            raise _repeated("query parameter", name)


def _callers(dependant: Dependant) -> Iterator[CallerWith]:
    if isinstance(dependant.call, CallerWith):
        yield dependant.call
    for inner in dependant.dependencies:
        yield from _callers(inner)


async def _check_no_body(request: Request) -> None:
    body = b""
    async for chunk in request.stream():
        if len(body := body + chunk) > _EMPTY_BODY_BYTES:
            break
    if len(body) > _EMPTY_BODY_BYTES or b"".join(body.split()) not in (b"", b"{}", b"null"):
        hints = [remedy for name, remedy in _REMEDIES.items() if name.encode() in body]
        raise InputError(
            "This route takes no body. Send none; /docs lists any options, which go in the query. "
            f"{' '.join(hints)}".strip(),
            "unexpected_body",
        )


def _check_form(form: FormData, route: APIRoute) -> None:
    assert route.body_field is not None
    fields = route.body_field.field_info.annotation.model_fields  # type: ignore[union-attr]
    for name, count in Counter(name for name, _ in form.multi_items()).items():
        if name not in fields:
            raise InputError(
                f"{name[:80]} is not a known field; /docs lists them.", "invalid_request"
            )
        if count > 1 and not _is_list(fields[name].annotation):
            raise _repeated("field", name)


def _is_list(annotation: object) -> bool:
    return get_origin(annotation) is list or any(map(_is_list, get_args(annotation)))


def _repeated(kind: str, name: str) -> InputError:
    return InputError(
        f"The {kind} {name!r} is given more than once, and only one could count. Send it once.",
        "repeated_parameter",
    )
