"""Versions' reports, drawn in another process: plotting holds the GIL for seconds."""

from functools import partial

from anyio import Lock

from pincom.api.apart import Apart
from pincom.artifacts.artifact import Artifact

_PAGES_KEPT = 8


class Reports:
    def __init__(self, apart: Apart) -> None:
        self._apart = apart
        self._pages: dict[str, str] = {}
        self._drawing = Lock()

    async def of(self, artifact: Artifact, title: str) -> str:
        if (page := self._pages.get(artifact.key)) is not None:
            return page
        async with self._drawing:
            if artifact.key not in self._pages:
                self._pages[artifact.key] = await self._apart.run(partial(_draw, artifact, title))
                if len(self._pages) > _PAGES_KEPT:
                    del self._pages[next(iter(self._pages))]
            return self._pages[artifact.key]


def _draw(artifact: Artifact, title: str) -> str:
    from pincom.training.reporting import model_report

    return model_report(artifact, title)
