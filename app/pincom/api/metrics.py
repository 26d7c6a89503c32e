"""Prometheus metrics: a server's processes are summed, and the workers' come from the database."""

import os
from collections.abc import Iterator, Mapping
from functools import cache

from prometheus_client import CollectorRegistry, Counter, Histogram, generate_latest
from prometheus_client.core import CounterMetricFamily, GaugeMetricFamily, Metric
from prometheus_client.multiprocess import MultiProcessCollector
from prometheus_client.registry import Collector

from pincom.database import Database
from pincom.errors import UnavailableError
from pincom.jobs import queue

_LATENCY_BUCKETS = (0.00025, 0.0005, 0.001, 0.0025, 0.005, 0.01, 0.025, 0.1, 0.25, 1, 2.5, 10, 60)


class Metrics:
    def __init__(self, database: Database) -> None:
        own = CollectorRegistry()

        def counter(name: str, text: str, *labels: str) -> Counter:
            return Counter(f"pincom_{name}", text, labels, registry=own)

        # `labels` checks and locks on every call, so its results are kept.
        self._requests = cache(counter("http_requests", "Requests.", "route", "status").labels)
        self._rows = cache(counter("rows", "Rows scored in requests.", "model").labels)
        self._accepted = cache(counter("accepted_rows", "Of those, accepted.", "model").labels)
        self._withheld = cache(
            counter("withheld_rows", "Of those, not accepted.", "model", "reason").labels
        )
        latency = Histogram(
            "pincom_http_request_seconds",
            "Time to answer.",
            ["route"],
            buckets=_LATENCY_BUCKETS,
            registry=own,
        )
        self._latency = cache(latency.labels)

        self._exposed = own
        if "PROMETHEUS_MULTIPROC_DIR" in os.environ:
            self._exposed = CollectorRegistry()
            MultiProcessCollector(self._exposed)  # type: ignore[no-untyped-call]
        self._exposed.register(_QueueCollector(database))

    def count_request(self, route: str, status: int, seconds: float) -> None:
        self._requests(route, status).inc()
        self._latency(route).observe(seconds)

    def count_rows(self, model: str, rows: int, accepted: int, reasons: Mapping[str, int]) -> None:
        self._rows(model).inc(rows)
        self._accepted(model).inc(accepted)
        for reason, count in reasons.items():
            self._withheld(model, reason).inc(count)

    def render(self) -> bytes:
        return generate_latest(self._exposed)


class _QueueCollector(Collector):
    def __init__(self, database: Database) -> None:
        self._database = database

    def collect(self) -> Iterator[Metric]:
        up = GaugeMetricFamily("pincom_database_up", "Whether the database answered this scrape.")
        try:
            with self._database.reading() as connection:
                depth, totals = queue.depth(connection), queue.all_totals(connection)
        except UnavailableError:
            up.add_metric([], 0)
            yield up
            return
        up.add_metric([], 1)
        jobs = GaugeMetricFamily("pincom_jobs", "Jobs that have not ended.", labels=["status"])
        for status, count in depth.items():
            jobs.add_metric([status], count)
        yield from (up, jobs, *_batch_counters(totals))


def _batch_counters(totals: list[tuple[str, str, int]]) -> list[Metric]:
    def family(name: str, text: str, *labels: str) -> CounterMetricFamily:
        return CounterMetricFamily(f"pincom_batch_{name}", text, labels=labels)

    plain = {
        "rows": family("rows", "Rows scored in batches, by all workers.", "model"),
        "accepted": family("accepted_rows", "Of those, accepted.", "model"),
    }
    withheld = family("withheld_rows", "Of those, not accepted.", "model", "reason")
    for model, counter, total in totals:
        if counter in plain:
            plain[counter].add_metric([model], total)
        else:
            withheld.add_metric([model, counter], total)
    return [*plain.values(), withheld]
