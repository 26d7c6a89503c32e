"""Where folds and blocks of rows are computed: in this process, or on a Dask cluster."""

from collections import deque
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager
from functools import partial
from typing import TYPE_CHECKING, Any

import joblib

from pincom.errors import UnavailableError
from pincom.settings import Settings

if TYPE_CHECKING:
    from pincom.model.scorer import Scorer
    from pincom.model.scores import Scores

_WORKER_WAIT_SECONDS = 60


def _score_blocks(client: Any, scorer: Scorer, blocks: Iterable[Any]) -> Iterator[Scores]:
    """The scores of each block, dense or sparse, in order."""
    # As a task's result the scorer is sent once, and made again if its holder dies.
    shared = client.submit(_unbox, _Box(scorer), pure=False)
    ahead = 2 * _threads(client)
    pending: deque[Any] = deque()
    for block in blocks:
        pending.append(client.submit(_score, shared, block, pure=False))
        if len(pending) > ahead:
            yield pending.popleft().result()
    while pending:
        yield pending.popleft().result()


class _Box:
    """Keeps Dask from taking a dataclass apart in search of futures."""

    def __init__(self, scorer: Scorer) -> None:
        self.scorer = scorer


def _unbox(box: _Box) -> Scorer:
    return box.scorer


def _score(scorer: Scorer, block: Any) -> Scores:
    return scorer.score(block)


def _threads(client: Any) -> int:
    return max(1, sum(client.nthreads().values()))


class _SelfContainedTasks(joblib.ParallelBackendBase):  # type: ignore[misc]
    """Sends each joblib task to Dask together with its arguments.

    joblib's own Dask backend scatters arrays to the workers instead, and Dask cannot rebuild
    scattered data when the worker that holds it dies.
    """

    supports_retrieve_callback = True

    def __init__(self, client: Any) -> None:
        super().__init__(nesting_level=0)
        self._client = client
        # Dask cancels a task that nobody refers to.
        self._futures: set[Any] = set()

    def effective_n_jobs(self, n_jobs: int | None) -> int:
        # With one job, joblib would run the tasks here.
        return max(2, _threads(self._client))

    def submit(self, func: Callable[[], Any], callback: Callable[[Any], None]) -> Any:
        future = self._client.submit(func, pure=False)
        self._futures.add(future)
        future.add_done_callback(callback)
        return future

    def retrieve_result_callback(self, future: Any) -> Any:
        self._futures.discard(future)
        return future.result()


@contextmanager
def connect(
    settings: Settings,
) -> Iterator[Callable[[Scorer, Iterable[Any]], Iterator[Scores]] | None]:
    """Give a function that scores blocks on the configured cluster, or None if there is none.

    Inside the block, `joblib.Parallel` runs on the cluster too.
    """
    if (address := settings.dask_address) is None:
        yield None
        return
    try:
        import distributed
    except ImportError as error:
        raise UnavailableError(
            "PINCOM_DASK_ADDRESS is set: install pincom with its `dask` extra, or unset it.",
            "missing_extra",
        ) from error

    def unusable(cause: object) -> UnavailableError:
        return UnavailableError(
            f"The Dask cluster at {address} cannot be used ({cause}). Start its scheduler and "
            "workers, or unset PINCOM_DASK_ADDRESS.",
            "cluster_unavailable",
        )

    try:
        client = distributed.Client(address, timeout=10, set_as_default=False)  # type: ignore[no-untyped-call]
    except (OSError, ValueError) as error:
        raise unusable(error) from error
    with client:
        try:
            client.wait_for_workers(1, timeout=_WORKER_WAIT_SECONDS)
            with joblib.parallel_config(backend=_SelfContainedTasks(client)):
                yield partial(_score_blocks, client)
        except distributed.CancelledError as error:
            raise unusable("the connection to its scheduler was lost") from error
        except distributed.KilledWorker as error:
            raise unusable("one task killed several workers, perhaps for lack of memory") from error
        except TimeoutError as error:
            raise unusable(error) from error
