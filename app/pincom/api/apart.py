"""Work that would hold the GIL for long, or could crash, done in a process beside the server."""

from collections.abc import Callable

from anyio import BrokenWorkerProcess, CapacityLimiter, to_process

from pincom.errors import UnavailableError

_PROCESSES = 2


class Apart:
    def __init__(self) -> None:
        self._limiter = CapacityLimiter(_PROCESSES)

    async def run[T](self, work: Callable[[], T]) -> T:
        """`work` must be picklable. Cancelling the call kills its process."""
        try:
            return await to_process.run_sync(work, cancellable=True, limiter=self._limiter)
        except BrokenWorkerProcess as error:
            raise UnavailableError(
                "The process that did this work died, most likely for lack of memory. Try again, "
                "or use the command line on a larger machine.",
                "worker_died",
            ) from error
