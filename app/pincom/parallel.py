"""Spread work over threads or joblib's backend, with the same result on any number of cores."""

import warnings
from collections.abc import Callable, Iterable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from functools import cache
from typing import Any

from joblib import Parallel, cpu_count, effective_n_jobs
from threadpoolctl import ThreadpoolController

from pincom.progress import Progress


def in_threads[Item, Result](
    work: Callable[[Item], Result], items: Iterable[Item], threads: int
) -> list[Result]:
    """The results in order. Threads share memory, whichever joblib backend is active."""
    if threads == 1:
        return list(map(work, items))
    with ThreadPoolExecutor(threads) as pool:
        return list(pool.map(work, items))


def in_parallel(
    tasks: Sequence[Any], n_jobs: int, stage: str, progress: Progress, done: int = 0
) -> Iterator[Any]:
    """The results of joblib's delayed `tasks`, in order, after `done` that were finished earlier.

    They run in threads or, inside `cluster.connect`, on Dask.
    """
    total = done + len(tasks)
    progress(stage, done, total)
    results = Parallel(n_jobs, prefer="threads", return_as="generator", batch_size=1)(tasks)
    for count, result in enumerate(results, done + 1):
        yield result
        progress(stage, count, total)


@cache
def _thread_pools() -> ThreadpoolController:
    return ThreadpoolController()


@contextmanager
def fitting_conditions() -> Iterator[None]:
    """BLAS rounds by its thread count, and one seed must give one model on any machine."""
    with _thread_pools().limit(limits=1), warnings.catch_warnings():
        # scikit-learn says this of every fold whose classes are small.
        warnings.filterwarnings("ignore", "The number of unique classes is greater than")
        yield


def one_blas_thread() -> None:
    """For the start of a task: a worker in another process has not had the caller's limit."""
    _thread_pools().limit(limits=1)


def local_threads(n_jobs: int) -> int:
    """How many threads `n_jobs` means in this process; a cluster's count may be far higher."""
    return int(min(effective_n_jobs(n_jobs), cpu_count()))
