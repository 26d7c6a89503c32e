"""The conditions under which members are fitted."""

import warnings
from collections.abc import Iterator
from contextlib import contextmanager
from functools import cache

from joblib import cpu_count, effective_n_jobs
from threadpoolctl import ThreadpoolController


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
