"""Keep the finished steps of a long run on disk, so that the same run can resume."""

import shutil
import zipfile
from importlib import metadata
from pathlib import Path
from typing import Any

import joblib
import numpy as np
from numpy.typing import NDArray

from pincom.outputs import writing

Arrays = dict[str, NDArray[Any]]


class Checkpoints:
    """The steps of one run, in a folder named after everything that its results depend on."""

    def __init__(self, home: Path, *inputs: object) -> None:
        versions = [metadata.version(name) for name in ("pincom", "scikit-learn", "numpy")]
        self._folder = home / joblib.hash((versions, inputs), "sha1")

    def load(self, step: str) -> Arrays | None:
        """None for a step that was not finished, or whose file is damaged."""
        try:
            with (self._folder / f"{step}.npz").open("rb") as file:
                return dict(np.load(file))
        except FileNotFoundError, EOFError, ValueError, zipfile.BadZipFile:
            return None

    def save(self, step: str, arrays: Arrays) -> None:
        self._folder.mkdir(parents=True, exist_ok=True)
        with writing(self._folder / f"{step}.npz") as path, path.open("wb") as file:
            np.savez(file, allow_pickle=False, **arrays)

    def clear(self) -> None:
        shutil.rmtree(self._folder, ignore_errors=True)
