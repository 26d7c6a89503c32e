"""The one timer for pincom and for the peers."""

import statistics
import time


def median_seconds(work, at_least=2.0):
    """The median over `at_least` seconds of calls. A longer first call is the only one."""
    times = []
    while sum(times) < at_least:
        start = time.perf_counter()
        work()
        times.append(time.perf_counter() - start)
    return statistics.median(times[1:] or times)
