"""What the routes of one server process share, and the parameters that hand it to them."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import partial
from typing import Annotated, Any

from anyio import CapacityLimiter, to_thread
from fastapi import Depends, Path, Request

from pincom.api.access import Access, require
from pincom.api.json_scan import find_long_list
from pincom.api.metrics import Metrics
from pincom.api.microbatch import Microbatcher
from pincom.api.model_cache import LoadedModel, ModelCache
from pincom.api.parsing import PIECE_BYTES, Capacity, JsonPath, LongList
from pincom.api.subprocesses import Reports, Subprocesses
from pincom.datasets.layout import CallTable
from pincom.datasets.samples import Samples
from pincom.jobs.wakeup import Wakeup
from pincom.registry.catalog import Registry
from pincom.registry.keys import Caller
from pincom.schemas.options import PredictOptions
from pincom.schemas.predictions import BatchSummary
from pincom.schemas.server import KeyScope
from pincom.settings import MIB, Settings
from pincom.workflows.predict import PairPredictor, Prediction

# Below this, a thread's hand-over costs too large a share of the work itself.
_INLINE_SECONDS = 0.005
_THREAD_BYTES = 16 * MIB
_SCORING_THREADS = 4
# Room for a whole genome's names beside the model's own.
_UNUSED_NAMES = 100_000
_INLINE_NAMES = 1000


class Service:
    def __init__(self, settings: Settings, wakeup: Wakeup | None) -> None:
        self.settings = settings
        self.wakeup = wakeup
        self.registry = Registry.open(settings)
        self.models = ModelCache(self.registry, settings.max_loaded_models)
        self.access = Access(self.registry.database, settings.require_key)
        self.metrics = Metrics(self.registry.database)
        self.subprocesses = Subprocesses()
        self.reports = Reports(self.subprocesses)
        self._scoring = CapacityLimiter(_SCORING_THREADS)
        self._microbatcher = Microbatcher()

    async def model(self, reference: str) -> LoadedModel:
        return self.models.peek(reference) or await to_thread.run_sync(self.models.load, reference)

    async def in_thread[T](self, work: Callable[..., T], *arguments: Any) -> T:
        """Heavy work has threads of its own, so that it cannot starve the other routes."""
        return await to_thread.run_sync(work, *arguments, limiter=self._scoring)

    def _capacity(self, model: LoadedModel) -> Capacity:
        # Rows of few values must not stand for a larger matrix than a body could spell out.
        spelt_out = max(1, self.settings.max_body_bytes // (2 * len(model.example)))
        rows = min(self.settings.max_request_rows, spelt_out)
        names = max(len(model.example), len(model.predictor.finder.folded_names))
        return Capacity(model.version.name, len(model.example), rows, names + _UNUSED_NAMES)

    async def parse[T](
        self,
        parser: Callable[[Capacity, LongList | None], T],
        model: LoadedModel,
        content: bytes,
        json_bytes: int,
        rows_at: JsonPath,
    ) -> T:
        """A parser holds the GIL while it runs, so a thread is not enough for a large body."""
        capacity = self._capacity(model)
        if json_bytes < PIECE_BYTES:
            return parser(capacity, None)
        scan = partial(find_long_list, content, json_bytes, rows_at, capacity)
        if json_bytes < _THREAD_BYTES:
            return await self.in_thread(lambda: parser(capacity, scan()))
        return await self.subprocesses.run(partial(parser, capacity, await self.in_thread(scan)))

    async def answer[T](
        self,
        model: LoadedModel,
        samples: Samples,
        options: PredictOptions,
        reply: Callable[[Any, BatchSummary, list[str]], T],
    ) -> T:
        """Predict, and write out the calls: here if that is quick, else in a thread."""

        def replied(prediction: Prediction, table: CallTable) -> T:
            summary, withheld = prediction.summary(), prediction.totals.withheld()
            content = reply(table.asked_for(), summary, [*model.warnings, *prediction.warnings()])
            self.metrics.count_rows(model.version.name, summary.rows, summary.accepted, withheld)
            return content

        def alone() -> T:
            prediction = model.predictor.of_samples(samples, options)
            [table] = prediction.tables()
            return replied(prediction, table)

        unused = sum(group.values.shape[1] for group in samples.groups) - len(model.example)
        slow = len(samples.ids) * model.row_seconds >= _INLINE_SECONDS or unused > _INLINE_NAMES
        # A pair model needs each row's id, which requests that are scored together would lose.
        slow |= isinstance(model.predictor, PairPredictor)
        if slow or options.align_cohort or model.predictor.may_be_study(options, len(samples.ids)):
            return await self.in_thread(alone)
        prediction = model.predictor.of_samples(samples, options)
        [values] = prediction.checked_values()
        scores = await self._microbatcher.score(prediction.scorer, values)
        return replied(prediction, prediction.accept(scores))


async def _service(request: Request) -> Service:
    service: Service = request.scope["service"]
    return service


@dataclass(frozen=True)
class CallerWith:
    scope: KeyScope

    async def __call__(self, request: Request) -> Caller:
        found: Caller = request.scope["caller"]
        require(found, self.scope)
        return found


ServiceDep = Annotated[Service, Depends(_service)]
AnyCaller = Annotated[Caller, Depends(CallerWith("predict"))]
Trainer = Annotated[Caller, Depends(CallerWith("train"))]
Admin = Annotated[Caller, Depends(CallerWith("admin"))]
Reference = Annotated[str, Path(description="A model's name, or `name@version`.")]
Name = Annotated[str, Path(description="A model's name.")]
