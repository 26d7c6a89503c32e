"""Request bodies, read within their limits."""

import zlib
from collections.abc import Callable
from typing import Any, TypeVar

import jiter
from pydantic import BaseModel
from starlette.requests import ClientDisconnect, Request
from starlette.types import Message, Receive

from pincom.api.service import Service
from pincom.errors import InputError, LimitError

Shape = TypeVar("Shape", bound=BaseModel)

_INLINE_BYTES = 128 * 1024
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


async def parse_json(text: bytes, validate: Callable[[Any], Shape], service: Service) -> Shape:
    if len(text) < _INLINE_BYTES:
        return _parse(text, validate)
    return await service.in_thread(_parse, text, validate)


def json_body(shape: type[BaseModel]) -> dict[str, Any]:
    """The OpenAPI description of a body that a route parses by itself."""
    return {"requestBody": {"required": True, "content": json_content(shape)}}


def json_content(shape: type[BaseModel]) -> dict[str, Any]:
    return {"application/json": {"schema": {"$ref": f"#/components/schemas/{shape.__name__}"}}}


def _parse(text: bytes, validate: Callable[[Any], Shape]) -> Shape:
    if not text:
        raise InputError("The body is empty. Send JSON, as /docs shows.", "empty_body")
    try:
        # Other parsers keep the last of a repeated feature without a word.
        parsed = jiter.from_json(text, cache_mode="keys", catch_duplicate_keys=True)
    except ValueError as error:
        raise InputError(
            f"The body cannot be read as JSON: {str(error)[:200]}. /docs shows an example.",
            "malformed_body",
        ) from None
    return validate(parsed)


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
