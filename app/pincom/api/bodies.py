"""Request bodies, read within their limits."""

import zlib
from collections.abc import Callable
from typing import Any

from pydantic import BaseModel
from python_multipart.multipart import parse_options_header
from starlette.exceptions import HTTPException
from starlette.requests import ClientDisconnect, Request
from starlette.types import Message, Receive, Scope

from pincom.api.service import Service
from pincom.errors import InputError, LimitError

_GZIP_OR_DEFLATE = zlib.MAX_WBITS | 32


def checked_upload(scope: Scope, receive: Receive, limit: int) -> Receive:
    """`receive`, refusing a body larger than `limit`, and a form that is encoded or cut short."""
    headers, receive = scope["header_map"], _limited(scope, receive, limit, _upload_too_large)
    kind, options = parse_options_header(headers.get(b"content-type"))
    # The form's parser drops an unfinished part without a word.
    closing = b"\r\n--%s--" % options.get(b"boundary", b"")
    tail, closed = b"\r\n", kind != b"multipart/form-data"

    async def checked() -> Message:
        nonlocal tail, closed
        # Routing is over by the time that a body is read.
        is_form = getattr(scope.get("route"), "body_field", None) is not None
        if is_form and _is_encoded(headers):
            raise InputError(
                "A form cannot have a Content-Encoding. Compress the file inside it instead.",
                "malformed_body",
            )
        message = await receive()
        if is_form and not closed and message["type"] == "http.request":
            tail = tail[-len(closing) :] + message.get("body", b"")
            closed = closing in tail
            if not (closed or message.get("more_body")):
                raise HTTPException(400, "The form ends before its closing boundary. Send it whole")
        return message

    return checked


async def read_body(request: Request, service: Service) -> bytes:
    """The whole body, decompressed. Its Content-Type is ignored, as V2 clients misstate it."""
    scope, limit = request.scope, service.settings.max_body_bytes
    receive, parts, more = _limited(scope, request.receive, limit, _too_large), [], True
    while more:
        if (message := await receive())["type"] == "http.disconnect":
            raise ClientDisconnect
        parts.append(message.get("body", b""))
        more = message.get("more_body", False)
    body = b"".join(parts)
    encoded = _is_encoded(scope["header_map"])
    return await service.in_thread(_decompress, body, limit) if encoded else body


def _limited(
    scope: Scope, receive: Receive, limit: int, refusal: Callable[[int], LimitError]
) -> Receive:
    declared, received = int(scope["header_map"].get(b"content-length", 0)), 0

    async def limited() -> Message:
        nonlocal received
        if declared > limit:
            raise refusal(limit)
        message = await receive()
        if (received := received + len(message.get("body", b""))) > limit:
            raise refusal(limit)
        return message

    return limited


def json_body(shape: type[BaseModel]) -> dict[str, Any]:
    """The OpenAPI description of a body that a route parses by itself."""
    return {"requestBody": {"required": True, "content": json_content(shape)}}


def json_content(shape: type[BaseModel]) -> dict[str, Any]:
    return {"application/json": {"schema": {"$ref": f"#/components/schemas/{shape.__name__}"}}}


def _is_encoded(headers: dict[bytes, bytes]) -> bool:
    return headers.get(b"content-encoding", b"").lower() not in (b"", b"identity")


def _decompress(body: bytes, limit: int) -> bytes:
    stream = zlib.decompressobj(_GZIP_OR_DEFLATE)
    try:
        plain = stream.decompress(body, limit + 1)
    except zlib.error:
        raise InputError(
            "The body is neither gzip nor deflate. Use one, or drop Content-Encoding.",
            "malformed_body",
        ) from None
    if len(plain) > limit:
        raise _too_large(limit)
    if stream.unused_data or not stream.eof:
        fault = "has data after its end" if stream.eof else "is cut short"
        raise InputError(
            f"The compressed body {fault}. Send it whole, as one stream.", "malformed_body"
        )
    return plain


def _upload_too_large(limit: int) -> LimitError:
    return LimitError(
        f"The upload is larger than {limit:,} bytes, the limit set by PINCOM_MAX_UPLOAD_BYTES. "
        "Compress it with gzip, or split it.",
        "upload_too_large",
    )


def _too_large(limit: int) -> LimitError:
    return LimitError(
        f"The body is larger than {limit:,} bytes, the limit set by PINCOM_MAX_BODY_BYTES. "
        "Upload the rows as a file to /v1/models/{name}/batches.",
        "body_too_large",
    )
