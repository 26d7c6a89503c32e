"""Requests whose failures are raised as the errors that the server meant, and jobs to follow."""

import time
from collections.abc import Mapping
from contextlib import ExitStack, suppress
from pathlib import Path
from typing import Any
from urllib.parse import quote

import httpx
from pydantic import BaseModel, ValidationError
from tqdm import tqdm

from pincom.errors import InputError, PincomError, UnavailableError
from pincom.schemas.jobs import JobStatus
from pincom.schemas.server import ERRORS_BY_STATUS, ErrorBody

_FIRST_PAUSE, _LONGEST_PAUSE = 0.02, 0.5
# A job outlives a restart of the server, so an outage this long is waited out.
_OUTAGE_SECONDS = 60
_QUIET_SECONDS = 0.5
_BAR = "{desc}: {percentage:3.0f}%|{bar}| {elapsed}"


def job_path(job_id: str) -> str:
    return f"/v1/jobs/{quote(job_id, safe='')}"


class Connection:
    def __init__(self, url: str, key: str | None, timeout: float, progress: bool) -> None:
        # Encoded, as a header cannot hold every character that can be pasted.
        headers = {"Authorization": f"Bearer {quote(key.strip())}"} if key else {}
        self._http = httpx.Client(base_url=_parsed(url), headers=headers, timeout=timeout)
        # Nothing is drawn for work that is over at once.
        self._bar: dict[str, Any] = {
            "disable": not progress,
            "leave": False,
            "delay": _QUIET_SECONDS,
        }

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

    def submit(self, path: str, files: Mapping[str, Path], fields: Mapping[str, Any]) -> JobStatus:
        with ExitStack() as opened:
            streams = []
            for role, file in files.items():
                stream, size = opened.enter_context(file.open("rb")), file.stat().st_size
                counted = tqdm.wrapattr(stream, "read", size, desc="Uploading", **self._bar)
                # A role such as `source=protein` repeats its field, and names the file.
                field, _, name = role.partition("=")
                ending = Path(file.name.removesuffix(".gz")).suffix or ".table"
                called = name + ending if name else file.name
                streams.append((field, (called, opened.enter_context(counted))))
            return self.ask(JobStatus, "POST", path, files=streams, data=fields)

    def finish(self, job: JobStatus) -> JobStatus:
        """Wait for a job that nobody else knows of, so that an interruption should cancel it."""
        try:
            return self.wait(job.id)
        except KeyboardInterrupt:
            with suppress(PincomError):
                self.cancel(job.id)
            raise

    def wait(self, job_id: str) -> JobStatus:
        pause = _FIRST_PAUSE
        with tqdm(total=1.0, bar_format=_BAR, miniters=0, **self._bar) as bar:
            while (job := self._poll(job_id)).finished_at is None:
                bar.set_description_str(job.stage or job.status.capitalize(), refresh=False)
                bar.update(job.progress - bar.n)
                time.sleep(pause)
                pause = min(pause * 1.2, _LONGEST_PAUSE)
        if job.status != "done":
            raise PincomError(job.error or "The job was cancelled.", job.code or job.status)
        return job

    def status(self, job_id: str) -> JobStatus:
        return self.ask(JobStatus, "GET", job_path(job_id))

    def cancel(self, job_id: str) -> JobStatus:
        return self.ask(JobStatus, "POST", f"{job_path(job_id)}/cancel")

    def _poll(self, job_id: str) -> JobStatus:
        deadline = time.monotonic() + _OUTAGE_SECONDS
        while time.monotonic() < deadline:
            with suppress(UnavailableError):
                return self.status(job_id)
            time.sleep(_LONGEST_PAUSE)
        return self.status(job_id)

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
