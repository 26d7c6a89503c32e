"""One version's files: written together, and used only as they were checked.

The registry holds the manifest's checksum, and the manifest holds those of the other files.
"""

import hashlib
import io
import json
import math
import platform
import sys
from collections.abc import Callable, Iterator
from contextlib import suppress
from dataclasses import dataclass, field
from functools import cached_property, lru_cache
from importlib import metadata
from pathlib import Path
from typing import IO, TYPE_CHECKING, Any, Self

import joblib
import numpy as np
from joblib.numpy_pickle import NumpyUnpickler

from pincom.artifacts.content import FORMAT, Manifest, TrainingData, VersionContent
from pincom.artifacts.state import STORED_NAMES, from_state, to_state
from pincom.artifacts.store import Store
from pincom.errors import InputError, UnavailableError
from pincom.schemas.card import ModelCard
from pincom.schemas.options import FeatureRecipe
from pincom.settings import MIB

if TYPE_CHECKING:
    from pincom.adaptation.cohort import Cohort
    from pincom.adaptation.reference import Reference
    from pincom.datasets.labelled import Dataset
    from pincom.fit.held_out import HeldOut
    from pincom.model.pairs.data import PairData
    from pincom.model.pairs.scorer import PairScorer
    from pincom.model.scorer import Scorer

MANIFEST = "manifest.json"
_CARD = "card.json"
_RECIPE = "recipe.json"
_SCORER = "scorer.joblib"
_HELD_OUT = "held_out.joblib"
_TRAINING_DATA = "training_data.joblib"
_ESTIMATORS = "estimators.joblib"
_TEMPLATE = "template.joblib"
_REFERENCE = "reference.joblib"
_COHORT = "cohort.joblib"
_PAIRS = "pairs.joblib"

_SCORERS_KEPT = 2
_RECORDED_LIBRARIES = ("pincom", "scikit-learn", "numpy", "scipy", "numba", "joblib")
# scikit-learn promises nothing about pickles from another release.
_PICKLED_BY = "scikit-learn"


@dataclass(frozen=True)
class Artifact:
    _store: Store = field(compare=False)
    key: str
    checksum: str
    _label: str = field(compare=False)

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
        stored = json.loads(self._read(MANIFEST))
        if stored["format"] > FORMAT:
            raise UnavailableError(
                f"{self._label} is stored in format {stored['format']}, and this pincom reads "
                f"up to {FORMAT}. Upgrade pincom.",
                "newer_artifact",
            )
        return Manifest.model_validate(stored)

    def files(self) -> list[str]:
        """The name of every file of the artifact, once all are checked."""
        names = [MANIFEST, *self.manifest.checksums]
        for name in names:
            self._retrying(name, lambda chunks: sum(map(len, chunks)))
        return names

    def copy(self, name: str, target: IO[bytes]) -> None:
        """Raises, at the latest when it ends, unless what it wrote is sound."""
        target.writelines(self._chunks(name))

    def card(self) -> ModelCard:
        return ModelCard.model_validate_json(self._read(_CARD))

    def recipe(self) -> FeatureRecipe:
        return FeatureRecipe.model_validate_json(self._read(_RECIPE))

    @property
    def holds_pairs(self) -> bool:
        """Whether this is a model of (row, class) pairs."""
        return _PAIRS in self.manifest.checksums

    def refuse_pairs(self, why: str) -> None:
        if self.holds_pairs:
            raise InputError(f"{self._label} gives a row many classes. {why}", "many_classes_a_row")

    def pair_scorer(self) -> PairScorer:
        found: PairScorer = self._shared_scorer()
        return found

    def pairs(self) -> PairData:
        from pincom.model.pairs.data import PairData

        found: PairData = from_state(PairData, self._unpickle(_PAIRS))
        return found

    def scorer(self, shared: bool = True) -> Scorer:
        """`shared` keeps it for the next caller, in one copy for all processes of a server."""
        self.refuse_pairs("This needs a model of one class a row.")
        scorer: Scorer = (
            self._shared_scorer() if shared else self._scorer_of(self._unpickle(_SCORER))
        )
        return scorer.with_estimators(self.estimators()) if scorer.estimators else scorer

    def held_out(self) -> HeldOut:
        """The predictions of training, or those of a double cross-validation."""
        from pincom.evaluation.predictions import Predictions
        from pincom.fit.held_out import HeldOut

        found: HeldOut = from_state(HeldOut | Predictions, self._unpickle(_HELD_OUT))
        return found

    def dataset(self) -> Dataset:
        """What the version was trained on."""
        stored: TrainingData = from_state(TrainingData, self._unpickle(_TRAINING_DATA))
        return stored.dataset(self.recipe())

    def reference(self) -> Reference:
        """The training rows that a study is adapted to, made anew if the version keeps none."""
        from pincom.adaptation.reference import Reference

        if _REFERENCE not in self.manifest.checksums:
            dataset = self.dataset()
            return Reference.of_labels(dataset.values, dataset.labels, self.manifest.classes)
        found: Reference = from_state(Reference, self._unpickle(_REFERENCE))
        return found

    def cohort(self) -> Cohort | None:
        """The adaptation that `pincom adapt` stored."""
        from pincom.adaptation.cohort import Cohort

        stored = _COHORT in self.manifest.checksums
        found: Cohort | None = from_state(Cohort, self._unpickle(_COHORT)) if stored else None
        return found

    def content(self) -> VersionContent:
        """All that the version was written from."""
        manifest, example = self.manifest, np.array(self.manifest.example, dtype=float)
        parts = self.held_out(), self.dataset(), self.template(), self.cohort()
        return VersionContent(self.scorer(), self.card(), manifest.options, example, *parts)

    def estimators(self) -> dict[str, Any]:
        """The fitted scikit-learn estimators by member name."""
        stored, installed = self.manifest.libraries[_PICKLED_BY], metadata.version(_PICKLED_BY)
        if stored != installed:
            raise UnavailableError(
                f"The estimators of {self._label} were pickled by {_PICKLED_BY} {stored}, and "
                f"{installed} is installed. Rebuild it with `pincom models refit {self._label}`.",
                "library_mismatch",
            )
        return dict(self._unpickle(_ESTIMATORS))

    def template(self) -> Any:
        """Holds parameters and no fitted state, so `refit` may open it under any release."""
        return self._unpickle(_TEMPLATE) if _TEMPLATE in self.manifest.checksums else None

    @lru_cache(_SCORERS_KEPT)  # noqa: B019
    def _shared_scorer(self) -> Any:
        if sys.platform == "linux":
            from pincom.artifacts.sealed import sealed_copy

            key, checksum = f"{self.key}/{_SCORER}", self.manifest.checksums[_SCORER]
            with suppress(OSError), sealed_copy(self._store.fetch(key), key, checksum) as path:
                return self._scorer_of(joblib.load(path, mmap_mode="r"))
        # A copy of its own will do, and reading one says what is wrong with the file.
        return self._scorer_of(self._unpickle(_SCORER))

    def _scorer_of(self, state: Any) -> Any:
        # Imported here, as numba is slow to load and most registry commands never score.
        from pincom.artifacts.consistency import check_scorer
        from pincom.model.pairs.scorer import PairScorer
        from pincom.model.scorer import Scorer

        try:
            scorer: Scorer | PairScorer = from_state(
                PairScorer if self.holds_pairs else Scorer, state
            )
            check_scorer(scorer)
        except (ValueError, TypeError, LookupError, AttributeError) as error:
            raise UnavailableError(
                f"The artifact of {self._label} is corrupt: its arrays do not agree ({error}). "
                f"Rebuild it with `pincom models refit {self._label}`, or use another version.",
                "corrupt_artifact",
            ) from error
        return scorer

    def _unpickle(self, name: str) -> Any:
        content = io.BytesIO(self._read(name))
        try:
            return _Unpickler("", content, ensure_native_byte_order=True).load()
        except (ImportError, AttributeError) as error:
            raise UnavailableError(
                f"{self._label} has a member whose code is not installed here ({error}). "
                "Install the package that defines it.",
                "library_mismatch",
            ) from error

    def _read(self, name: str) -> bytes:
        return self._retrying(name, b"".join)

    def _retrying[T](self, name: str, consume: Callable[[Iterator[bytes]], T]) -> T:
        """The fault may lie in this machine's copy alone, so a second try fetches the file anew."""
        try:
            return consume(self._chunks(name))
        except UnavailableError as error:
            if error.code != "corrupt_artifact":
                raise
        return consume(self._chunks(name))

    def _chunks(self, name: str) -> Iterator[bytes]:
        """A file's content. It ends in an error unless these very bytes have the checksum."""
        checksum = self.checksum if name == MANIFEST else self.manifest.checksums[name]
        digest, fault = hashlib.sha256(), "does not match its checksum"
        try:
            with self._store.fetch(f"{self.key}/{name}").open("rb") as file:
                while chunk := file.read(MIB):
                    digest.update(chunk)
                    yield chunk
            if digest.hexdigest() == checksum:
                return
        except OSError as error:
            fault = f"cannot be read ({error.strerror})"
        self._store.forget(self.key)
        raise UnavailableError(
            f"The artifact of {self._label} is corrupt: {name} {fault}. Restore {self.key} from "
            "a backup, or use another version.",
            "corrupt_artifact",
        )


class _Unpickler(NumpyUnpickler):  # type: ignore[misc]
    def find_class(self, module: str, name: str) -> Any:
        moved = {stored: present for present, stored in STORED_NAMES.items()}
        return super().find_class(moved.get(module, module), name)


def _write_parts(folder: Path, content: VersionContent) -> None:
    (folder / _CARD).write_bytes(content.card.model_dump_json().encode())
    (folder / _RECIPE).write_bytes(content.dataset.recipe.model_dump_json().encode())
    parts = {
        _SCORER: to_state(content.scorer),
        _HELD_OUT: to_state(content.held_out),
        _TRAINING_DATA: to_state(TrainingData.of(content.dataset)),
        _ESTIMATORS: getattr(content.scorer, "estimators", None),
        _TEMPLATE: content.template,
        _REFERENCE: to_state(_reference(content)),
        _COHORT: to_state(content.cohort),
        _PAIRS: to_state(content.pairs),
    }
    for name, part in parts.items():
        if part is not None:
            joblib.dump(part, folder / name)


def _reference(content: VersionContent) -> Reference | None:
    """Kept apart, so that adapting need not load a large training table."""
    from pincom.adaptation.difference import can_adapt
    from pincom.adaptation.reference import Reference
    from pincom.model.scorer import Scorer

    dataset, scorer = content.dataset, content.scorer
    if not isinstance(scorer, Scorer) or not can_adapt(scorer):
        return None
    return Reference.of_labels(dataset.values, dataset.labels, scorer.classes)


def _describe(content: VersionContent, checksums: dict[str, str]) -> Manifest:
    libraries = {name: metadata.version(name) for name in _RECORDED_LIBRARIES}
    return Manifest(
        format=content.format,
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
