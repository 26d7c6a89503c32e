"""A job as the code that does it sees it. A task writes files and returns; it changes no job."""

from contextlib import AbstractContextManager
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from pincom.artifacts.artifact import Artifact
from pincom.datasets.files import InputFiles
from pincom.jobs.queue import Job
from pincom.progress import Progress
from pincom.registry.catalog import Registry
from pincom.registry.versions import Version
from pincom.schemas.jobs import ResultFile
from pincom.settings import Settings


@dataclass(frozen=True)
class Task:
    job: Job
    settings: Settings
    registry: Registry
    progress: Progress

    @property
    def options(self) -> Any:
        return self.job.parameters["options"]

    def version(self) -> Version:
        return self.registry.resolve(f"{self.job.model}@{self.job.version}")

    def artifact(self) -> Artifact:
        return self.registry.artifact(self.version())

    def output(self) -> AbstractContextManager[Path]:
        """The folder for this attempt's result, published when the block ends."""
        return self.registry.store.publish(self.job.output_folder)

    def files(self) -> InputFiles:
        names: dict[str, str] = self.job.parameters["files"]
        store = self.registry.store
        return InputFiles.uploaded(
            names, lambda role: store.fetch(f"{self.job.input_folder}/{role}")
        )


def described(file: Path, media_type: str) -> ResultFile:
    return ResultFile(name=file.name, media_type=media_type, size=file.stat().st_size)
