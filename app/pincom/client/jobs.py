"""Submit a job and follow it, with a progress bar."""

import time
from collections.abc import Mapping
from contextlib import ExitStack, suppress
from pathlib import Path
from typing import Any
from urllib.parse import quote

from tqdm import tqdm

from pincom.client.connection import Connection
from pincom.errors import PincomError, UnavailableError
from pincom.schemas.jobs import JobStatus

_FIRST_PAUSE, _LONGEST_PAUSE = 0.02, 0.5
# A job outlives a restart of the server, so an outage this long is waited out.
_OUTAGE_SECONDS = 60
_QUIET_SECONDS = 0.5
_BAR = "{desc}: {percentage:3.0f}%|{bar}| {elapsed}"


def job_path(job_id: str) -> str:
    return f"/v1/jobs/{quote(job_id, safe='')}"


class Jobs:
    def __init__(self, connection: Connection, progress: bool) -> None:
        self._connection = connection
        # Nothing is drawn for work that is over at once.
        self._bar: dict[str, Any] = {
            "disable": not progress,
            "leave": False,
            "delay": _QUIET_SECONDS,
        }

    def submit(self, path: str, files: Mapping[str, Path], fields: Mapping[str, Any]) -> JobStatus:
        with ExitStack() as opened:
            streams = {}
            for role, file in files.items():
                stream, size = opened.enter_context(file.open("rb")), file.stat().st_size
                counted = tqdm.wrapattr(stream, "read", size, desc="Uploading", **self._bar)
                streams[role] = (file.name, opened.enter_context(counted))
            return self._connection.ask(JobStatus, "POST", path, files=streams, data=fields)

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
        return self._connection.ask(JobStatus, "GET", job_path(job_id))

    def cancel(self, job_id: str) -> JobStatus:
        return self._connection.ask(JobStatus, "POST", f"{job_path(job_id)}/cancel")

    def _poll(self, job_id: str) -> JobStatus:
        deadline = time.monotonic() + _OUTAGE_SECONDS
        while time.monotonic() < deadline:
            with suppress(UnavailableError):
                return self.status(job_id)
            time.sleep(_LONGEST_PAUSE)
        return self.status(job_id)
