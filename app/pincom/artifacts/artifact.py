"""One version's files: written together, and each checked before it is opened.

The registry holds the manifest's checksum, and the manifest holds those of the other files.
"""

import hashlib
import json
import math
import platform
from functools import cached_property, lru_cache
from importlib import metadata
from pathlib import Path
from typing import TYPE_CHECKING, Any, Self

import joblib

from pincom.artifacts.content import FORMAT, Manifest, VersionContent
from pincom.artifacts.store import Store
from pincom.errors import UnavailableError
from pincom.schemas.card import ModelCard
from pincom.schemas.options import FeatureRecipe

if TYPE_CHECKING:
    from pincom.scoring.scorer import Scorer

MANIFEST = "manifest.json"
_CARD = "card.json"
_RECIPE = "recipe.json"
_SCORER = "scorer.joblib"
_HELD_OUT = "held_out.joblib"
_TRAINING_DATA = "training_data.joblib"
_ESTIMATORS = "estimators.joblib"
_TEMPLATE = "template.joblib"

_SCORERS_KEPT = 2
_RECORDED_LIBRARIES = ("pincom", "scikit-learn", "numpy", "scipy", "numba", "joblib")
# scikit-learn promises nothing about pickles from another release.
_PICKLED_BY = "scikit-learn"


class Artifact:
    def __init__(self, store: Store, key: str, checksum: str, label: str) -> None:
        self.key = key
        self.checksum = checksum
        self._store = store
        self._label = label

    @classmethod
    def write(cls, store: Store, key: str, content: VersionContent) -> Self:
        with store.publish(key) as folder:
            _write_parts(folder, content)
            checksums = {file.name: _sha256(file) for file in sorted(folder.iterdir())}
            manifest = _describe(content, checksums)
            (folder / MANIFEST).write_bytes(manifest.model_dump_json().encode())
            checksum = _sha256(folder / MANIFEST)
        return cls(store, key, checksum, "the new version")

    @cached_property
    def manifest(self) -> Manifest:
        stored = json.loads(self._checked(MANIFEST, self.checksum).read_bytes())
        if stored["format"] > FORMAT:
            raise UnavailableError(
                f"{self._label} is stored in format {stored['format']}, and this pincom reads "
                f"up to {FORMAT}. Upgrade pincom.",
                "newer_artifact",
            )
        return Manifest.model_validate(stored)

    def files(self) -> list[Path]:
        """Every file of the artifact, checked."""
        return [self._checked(MANIFEST, self.checksum), *map(self._part, self.manifest.checksums)]

    def card(self) -> ModelCard:
        return ModelCard.model_validate_json(self._part(_CARD).read_bytes())

    def recipe(self) -> FeatureRecipe:
        return FeatureRecipe.model_validate_json(self._part(_RECIPE).read_bytes())

    def scorer(self) -> Scorer:
        """Mapped from disk, so that all processes that serve it share one copy."""
        file = self._part(_SCORER)
        scorer = _mapped_scorer(file, file.stat().st_ino, self.checksum)
        return scorer.with_estimators(self.estimators()) if scorer.foreign_members else scorer

    def held_out(self) -> Any:
        return joblib.load(self._part(_HELD_OUT))

    def training_data(self) -> Any:
        return joblib.load(self._part(_TRAINING_DATA))

    def estimators(self) -> dict[str, Any]:
        """The fitted scikit-learn estimators by member name."""
        file = self._part(_ESTIMATORS)
        stored, installed = self.manifest.libraries[_PICKLED_BY], metadata.version(_PICKLED_BY)
        if stored != installed:
            raise UnavailableError(
                f"The estimators of {self._label} were pickled by {_PICKLED_BY} {stored}, and "
                f"{installed} is installed. Rebuild it with `pincom models refit {self._label}`.",
                "library_mismatch",
            )
        return dict(self._unpickle(file))

    def template(self) -> Any:
        """Holds parameters and no fitted state, so `refit` may open it under any release."""
        if _TEMPLATE not in self.manifest.checksums:
            return None
        return self._unpickle(self._part(_TEMPLATE))

    def _unpickle(self, file: Path) -> Any:
        try:
            return joblib.load(file)
        except (ImportError, AttributeError) as error:
            raise UnavailableError(
                f"{self._label} has a member whose code is not installed here ({error}). "
                "Install the package that defines it.",
                "library_mismatch",
            ) from error

    def _part(self, name: str) -> Path:
        return self._checked(name, self.manifest.checksums[name])

    def _checked(self, name: str, checksum: str) -> Path:
        file = self._store.fetch(f"{self.key}/{name}")
        try:
            if _sha256(file) == checksum:
                return file
            fault = "does not match its checksum"
        except OSError as error:
            fault = f"cannot be read ({error.strerror})"
        # The fault may lie in this machine's copy alone.
        self._store.forget(self.key)
        raise UnavailableError(
            f"The artifact of {self._label} is corrupt: {name} {fault}. Restore {self.key} from "
            "a backup, or use another version.",
            "corrupt_artifact",
        )


@lru_cache(_SCORERS_KEPT)
def _mapped_scorer(file: Path, _inode: int, _checksum: str) -> Scorer:
    """Kept for the next job or upload, unless the file was replaced meanwhile."""
    # Imported here, as numba is slow to load and most registry commands never score.
    from pincom.scoring.scorer import Scorer
    from pincom.scoring.state import from_state

    return from_state(Scorer, joblib.load(file, mmap_mode="r"))


def _write_parts(folder: Path, content: VersionContent) -> None:
    from pincom.scoring.state import to_state

    (folder / _CARD).write_bytes(content.card.model_dump_json().encode())
    (folder / _RECIPE).write_bytes(content.recipe.model_dump_json().encode())
    parts = {
        _SCORER: to_state(content.scorer),
        _HELD_OUT: content.held_out,
        _TRAINING_DATA: content.training_data,
        _ESTIMATORS: content.estimators,
        _TEMPLATE: content.template,
    }
    for name, part in parts.items():
        if part is not None:
            joblib.dump(part, folder / name)


def _describe(content: VersionContent, checksums: dict[str, str]) -> Manifest:
    libraries = {name: metadata.version(name) for name in _RECORDED_LIBRARIES}
    return Manifest(
        format=FORMAT,
        options=content.options,
        libraries={"python": platform.python_version(), **libraries},
        features=list(content.scorer.features),
        classes=list(content.scorer.classes),
        members=list(content.scorer.member_names),
        example=[float(f"{x:.4g}") if math.isfinite(x) else None for x in content.example],
        checksums=checksums,
    )


def _sha256(file: Path) -> str:
    with file.open("rb") as stream:
        return hashlib.file_digest(stream, "sha256").hexdigest()
