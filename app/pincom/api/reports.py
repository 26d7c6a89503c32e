"""Versions' reports, drawn in another process: plotting holds the GIL for seconds."""

from anyio import BrokenWorkerProcess, Lock, to_process

from pincom.artifacts.artifact import Artifact
from pincom.errors import UnavailableError

_PAGES_KEPT = 8


class Reports:
    def __init__(self) -> None:
        self._pages: dict[str, str] = {}
        self._drawing = Lock()

    async def of(self, artifact: Artifact, title: str) -> str:
        if (page := self._pages.get(artifact.key)) is not None:
            return page
        async with self._drawing:
            if artifact.key not in self._pages:
                self._pages[artifact.key] = await _draw_apart(artifact, title)
                if len(self._pages) > _PAGES_KEPT:
                    del self._pages[next(iter(self._pages))]
            return self._pages[artifact.key]


async def _draw_apart(artifact: Artifact, title: str) -> str:
    try:
        return await to_process.run_sync(_draw, artifact, title)
    except BrokenWorkerProcess as error:
        raise UnavailableError(
            "The process that draws reports died, most likely for lack of memory. Try again, or "
            "run `pincom report` on a larger machine.",
            "worker_died",
        ) from error


def _draw(artifact: Artifact, title: str) -> str:
    from pincom.training.reporting import model_report

    return model_report(artifact, title)
