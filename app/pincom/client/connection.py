"""HTTP requests whose failures are raised as the errors that the server meant."""

from contextlib import suppress
from typing import Any
from urllib.parse import quote

import httpx
from pydantic import BaseModel, ValidationError

from pincom.errors import InputError, PincomError, UnavailableError
from pincom.schemas.server import ERRORS_BY_STATUS, ErrorBody


class Connection:
    def __init__(self, url: str, key: str | None, timeout: float) -> None:
        # Encoded, as a header cannot hold every character that can be pasted.
        headers = {"Authorization": f"Bearer {quote(key.strip())}"} if key else {}
        self._http = httpx.Client(base_url=_parsed(url), headers=headers, timeout=timeout)

    def close(self) -> None:
        self._http.close()

    def ask[Shape: BaseModel](
        self, shape: type[Shape], method: str, path: str, **request: Any
    ) -> Shape:
        return shape.model_validate_json(self.send(method, path, **request).content)

    def send(self, method: str, path: str, **request: Any) -> httpx.Response:
        try:
            response = self._http.request(method, path, **request)
        except httpx.TransportError as error:
            raise UnavailableError(
                f"No answer from {self._address} ({type(error).__name__}). Check the address, "
                "and that `pincom serve` is running.",
                "no_answer",
            ) from None
        if not response.is_success:
            raise self._refusal(response)
        return response

    @property
    def _address(self) -> httpx.URL:
        return self._http.base_url.copy_with(userinfo=b"")

    def _refusal(self, response: httpx.Response) -> PincomError:
        kind = ERRORS_BY_STATUS.get(response.status_code, PincomError)
        try:
            body = ErrorBody.model_validate_json(response.content)
        except ValidationError:
            return kind(
                f"{self._address} answered {response.status_code} {response.reason_phrase}, and "
                "not as pincom does. Check the address, and any proxy in between.",
                "foreign_answer",
            )
        return kind(body.detail, body.code)


def _parsed(url: str) -> httpx.URL:
    with suppress(httpx.InvalidURL):
        if (parsed := httpx.URL(url)).scheme in ("http", "https"):
            return parsed
    raise InputError(
        f"{url!r} is not a server's address. Write it as http://127.0.0.1:8000.", "bad_url"
    )
