"""What the routes of one server process share, and the parameters that hand it to them."""

from collections.abc import Callable
from typing import Annotated, Any

from anyio import CapacityLimiter, to_thread
from fastapi import Depends, Path, Request

from pincom.api.access import Access, require
from pincom.api.apart import Apart
from pincom.api.gathering import Gatherer
from pincom.api.metrics import Metrics
from pincom.api.parsing import Capacity
from pincom.api.reports import Reports
from pincom.jobs.bell import Bell
from pincom.prediction.cache import LoadedModel, ModelCache
from pincom.prediction.predictor import Answer, Question
from pincom.registry.catalog import Registry
from pincom.registry.keys import Caller
from pincom.schemas.server import KeyScope
from pincom.settings import MIB, Settings

# Below this, a thread's hand-over costs too large a share of the work itself.
_INLINE_SECONDS = 0.005
_INLINE_BYTES, _THREAD_BYTES = MIB // 8, 16 * MIB
_SCORING_THREADS = 4


class Service:
    def __init__(self, settings: Settings, bell: Bell | None) -> None:
        self.settings = settings
        self.bell = bell
        self.registry = Registry.open(settings)
        self.models = ModelCache(self.registry, settings.max_loaded_models)
        self.access = Access(self.registry.database, settings.require_key)
        self.metrics = Metrics(self.registry.database)
        self.apart = Apart()
        self.reports = Reports(self.apart)
        self._scoring = CapacityLimiter(_SCORING_THREADS)
        self._gatherer = Gatherer()

    async def model(self, reference: str) -> LoadedModel:
        return self.models.peek(reference) or await to_thread.run_sync(self.models.load, reference)

    async def in_thread[T](self, work: Callable[..., T], *arguments: Any) -> T:
        """Heavy work has threads of its own, so that it cannot starve the other routes."""
        return await to_thread.run_sync(work, *arguments, limiter=self._scoring)

    def capacity(self, model: LoadedModel) -> Capacity:
        # Rows of few values must not stand for a larger matrix than a body could spell out.
        spelt_out = max(1, self.settings.max_body_bytes // (2 * len(model.example)))
        rows = min(self.settings.max_request_rows, spelt_out)
        return Capacity(model.version.name, len(model.example), rows)

    async def parse[T](self, work: Callable[[], T], json_bytes: int) -> T:
        """A parser holds the GIL until it is done, so a thread is not enough for a large body."""
        if json_bytes < _INLINE_BYTES:
            return work()
        return await (self.in_thread(work) if json_bytes < _THREAD_BYTES else self.apart.run(work))

    async def answer[T](
        self,
        model: LoadedModel,
        rows: int,
        ask: Callable[[], Question],
        reply: Callable[[Answer], T],
    ) -> T:
        """Check, score and write out `rows` rows: here if that is quick, else in a thread."""

        def counted(calls: Answer) -> T:
            replied, summary = reply(calls), calls.summary
            self.metrics.count_rows(
                model.version.name, summary.rows, summary.accepted, calls.reasons
            )
            return replied

        if rows * model.row_seconds >= _INLINE_SECONDS:
            return await self.in_thread(lambda: counted(ask().answer()))
        question = ask()
        scores = await self._gatherer.score(model.predictor.scorer, question.values)
        return counted(question.answer(scores))


async def _service(request: Request) -> Service:
    service: Service = request.scope["service"]
    return service


def _caller_with(scope: KeyScope) -> Any:
    async def caller(request: Request) -> Caller:
        found: Caller = request.scope["caller"]
        require(found, scope)
        return found

    return Depends(caller)


ServiceDep = Annotated[Service, Depends(_service)]
AnyCaller = Annotated[Caller, _caller_with("predict")]
Trainer = Annotated[Caller, _caller_with("train")]
Admin = Annotated[Caller, _caller_with("admin")]
Reference = Annotated[str, Path(description="A model's name, or `name@version`.")]
Name = Annotated[str, Path(description="A model's name.")]
