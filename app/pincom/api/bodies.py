"""Request bodies, read within their limits."""

import zlib
from typing import Any

from pydantic import BaseModel
from starlette.requests import ClientDisconnect, Request
from starlette.types import Message, Receive

from pincom.api.service import Service
from pincom.errors import InputError, LimitError

_GZIP_OR_DEFLATE = zlib.MAX_WBITS | 32


def limit_upload(receive: Receive, declared: bytes | None, limit: int) -> Receive:
    """`receive`, refusing a body that is declared as or turns out larger than `limit`."""
    received = 0

    async def limited() -> Message:
        nonlocal received
        if int(declared or 0) <= limit:
            message = await receive()
            received += len(message.get("body", b""))
            if received <= limit:
                return message
        raise LimitError(
            f"The upload is larger than {limit:,} bytes, the limit set by "
            "PINCOM_MAX_UPLOAD_BYTES. Compress it with gzip, or split it.",
            "upload_too_large",
        )

    return limited


async def read_body(request: Request, service: Service) -> bytes:
    """The whole body, decompressed. Its Content-Type is ignored, as V2 clients misstate it."""
    limit, headers = service.settings.max_body_bytes, request.scope["header_map"]
    if int(headers.get(b"content-length", 0)) > limit:
        raise _too_large(limit)
    chunks, size, more = [], 0, True
    while more:
        message = await request.receive()
        if message["type"] == "http.disconnect":
            raise ClientDisconnect
        chunks.append(message.get("body", b""))
        size, more = size + len(chunks[-1]), message.get("more_body", False)
        if size > limit:
            raise _too_large(limit)
    body = b"".join(chunks)
    if headers.get(b"content-encoding", b"identity").lower() == b"identity":
        return body
    return await service.in_thread(_decompress, body, limit)


def json_body(shape: type[BaseModel]) -> dict[str, Any]:
    """The OpenAPI description of a body that a route parses by itself."""
    return {"requestBody": {"required": True, "content": json_content(shape)}}


def json_content(shape: type[BaseModel]) -> dict[str, Any]:
    return {"application/json": {"schema": {"$ref": f"#/components/schemas/{shape.__name__}"}}}


def _decompress(body: bytes, limit: int) -> bytes:
    try:
        plain = zlib.decompressobj(_GZIP_OR_DEFLATE).decompress(body, limit + 1)
    except zlib.error:
        raise InputError(
            "The body is neither gzip nor deflate. Use one, or drop Content-Encoding.",
            "malformed_body",
        ) from None
    if len(plain) > limit:
        raise _too_large(limit)
    return plain


def _too_large(limit: int) -> LimitError:
    return LimitError(
        f"The body is larger than {limit:,} bytes, the limit set by PINCOM_MAX_BODY_BYTES. "
        "Upload the rows as a file to /v1/models/{name}/batches.",
        "body_too_large",
    )
