"""Work that would hold the GIL for long, or could crash, done in a process beside the server."""

from collections.abc import Callable
from functools import partial

from anyio import BrokenWorkerProcess, CapacityLimiter, Lock, to_process

from pincom.artifacts.artifact import Artifact
from pincom.errors import UnavailableError

_PROCESSES = 2
_PAGES_KEPT = 8


class Subprocesses:
    def __init__(self) -> None:
        self._limiter = CapacityLimiter(_PROCESSES)

    async def run[T](self, work: Callable[[], T]) -> T:
        """`work` must be picklable. Cancelling the call kills its process."""
        try:
            return await to_process.run_sync(work, cancellable=True, limiter=self._limiter)
        except BrokenWorkerProcess as error:
            raise UnavailableError(
                "The process that did this work died, most likely for lack of memory. Try again, "
                "or use the command line on a larger machine.",
                "worker_died",
            ) from error


class Reports:
    def __init__(self, subprocesses: Subprocesses) -> None:
        self._subprocesses = subprocesses
        self._pages: dict[str, str] = {}
        self._drawing = Lock()

    async def of(self, artifact: Artifact, title: str) -> str:
        if (page := self._pages.get(artifact.key)) is not None:
            return page
        async with self._drawing:
            if artifact.key not in self._pages:
                self._pages[artifact.key] = await self._subprocesses.run(
                    partial(_draw, artifact, title)
                )
                if len(self._pages) > _PAGES_KEPT:
                    del self._pages[next(iter(self._pages))]
            return self._pages[artifact.key]


def _draw(artifact: Artifact, title: str) -> str:
    from pincom.workflows.report import model_report

    return model_report(artifact, title)
