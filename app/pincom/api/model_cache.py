"""The versions that a server process holds in memory: loaded once, bounded, swapped live."""

import itertools
import logging
import threading
import time
from dataclasses import dataclass

import numpy as np

from pincom.datasets.layout import CallTable
from pincom.errors import PincomError, UnavailableError
from pincom.logs import fields
from pincom.registry.catalog import Registry
from pincom.registry.versions import Version
from pincom.schemas.options import PredictOptions
from pincom.workflows.predict import Predictor

logger = logging.getLogger(__name__)

_RETRY_SECONDS = 5.0


@dataclass
class LoadedModel:
    version: Version
    predictor: Predictor
    example: list[float | None]
    row_seconds: float
    """How long one row takes, which decides whether a request is worth a thread."""
    last_use: int = 0
    warnings: tuple[str, ...] = ()


class ModelCache:
    """`peek` never waits. The rest takes turns, and replaces a model only by a working one."""

    def __init__(self, registry: Registry, capacity: int) -> None:
        self._registry = registry
        self._capacity = capacity
        # Replaced whole and never changed in place, so that readers need no lock.
        self._by_reference: dict[str, LoadedModel] = {}
        self._failures: dict[str, tuple[float, PincomError]] = {}
        self._uses = itertools.count(1)
        self._lock = threading.Lock()

    def peek(self, reference: str) -> LoadedModel | None:
        model = self._by_reference.get(reference)
        if model is not None:
            model.last_use = next(self._uses)
        return model

    def loaded(self) -> list[LoadedModel]:
        return list({id(model): model for model in self._by_reference.values()}.values())

    def load(self, reference: str) -> LoadedModel:
        with self._lock:
            return self.peek(reference) or self._point(reference, self._registry.resolve(reference))

    def refresh(self) -> None:
        """Follow promotions and deletions, and load active versions while there is room."""
        with self._lock:
            versions = self._registry.versions()
            keys = {version.artifact_key for version in versions}
            self._failures = {key: self._failures[key] for key in keys & self._failures.keys()}
            for version in versions:
                if version.active:
                    self._follow(version)
            self._by_reference = {
                reference: model
                for reference, model in self._by_reference.items()
                if model.version.artifact_key in keys
            }
            self._registry.forget_deleted()

    def _follow(self, active: Version) -> None:
        serving = self._by_reference.get(active.name)
        if serving is None and len(self.loaded()) >= self._capacity:
            return
        warnings: tuple[str, ...] = ()
        if serving is None or serving.version.artifact_key != active.artifact_key:
            try:
                self._point(active.name, active)
            except PincomError as error:
                warnings = (
                    f"{serving and serving.version} answered in place of {active}. {error}",
                )
        if serving is not None:
            serving.warnings = warnings

    def _point(self, reference: str, version: Version) -> LoadedModel:
        held = {model.version.artifact_key: model for model in self.loaded()}
        model = held.get(version.artifact_key) or self._open(version)
        model.last_use = next(self._uses)
        references = {**self._by_reference, reference: model, str(version): model}
        replaced = self._by_reference.get(reference)
        # A replaced version goes first, so that a promotion never evicts another model.
        candidates = sorted(
            (other for other in held.values() if other is not model),
            key=lambda other: (other is not replaced, other.last_use),
        )
        evicted = {
            id(other) for other in candidates[: max(0, len(candidates) + 1 - self._capacity)]
        }
        self._by_reference = {
            name: other for name, other in references.items() if id(other) not in evicted
        }
        return model

    def _open(self, version: Version) -> LoadedModel:
        failed_at, failure = self._failures.get(version.artifact_key, (0.0, None))
        if failure is not None and time.monotonic() < failed_at + _RETRY_SECONDS:
            raise failure.with_traceback(None)
        try:
            model = self._warmed(version)
        except Exception as cause:
            # Whatever is wrong with one version, the others must go on serving.
            error = _explained(cause, version)
            self._failures[version.artifact_key] = (time.monotonic(), error)
            if failure is None:
                logger.exception(
                    "model not loaded", extra=fields(model=str(version), code=error.code)
                )
            raise error from cause
        logger.info("model loaded", extra=fields(model=str(version)))
        return model

    def _warmed(self, version: Version) -> LoadedModel:
        artifact = self._registry.artifact(version)
        predictor = Predictor.load(artifact)
        example, timings = artifact.manifest.example, []
        # The first run pages in the arrays.
        for _ in range(4):
            start = time.perf_counter()
            example_calls(predictor, example).records()
            timings.append(time.perf_counter() - start)
        return LoadedModel(version, predictor, example, min(timings))


def example_calls(predictor: Predictor, example: list[float | None]) -> CallTable:
    row = np.array([example], dtype=float)
    [table] = predictor.of_array(row, PredictOptions(allow_other_scale=True)).tables()
    return table


def _explained(cause: Exception, version: Version) -> PincomError:
    if isinstance(cause, UnavailableError):
        return UnavailableError(cause.message, cause.code)
    return UnavailableError(
        f"{version} cannot be loaded ({type(cause).__name__}). Rebuild it with "
        f"`pincom models refit {version}`.",
        "unusable_artifact",
    )
