"""Prometheus metrics, by route and by stage."""

import os
import tempfile
from collections.abc import Iterator, Mapping
from contextlib import contextmanager

from prometheus_client import CollectorRegistry, Counter, Histogram, generate_latest, values
from prometheus_client.multiprocess import MultiProcessCollector

_FOLDER = "PROMETHEUS_MULTIPROC_DIR"
_SECONDS = (0.001, 0.0025, 0.005, 0.01, 0.025, 0.05, 0.1, 0.25, 0.5, 1, 2.5, 10)


class Metrics:
    def __init__(self) -> None:
        own = self._registry = CollectorRegistry()
        self._requests = Counter(
            "facewright_requests", "Requests answered", ["method", "route", "status"], registry=own
        )
        self._routes, self._stages = (
            Histogram(f"facewright_{name}_seconds", text, labels, registry=own, buckets=_SECONDS)
            for name, text, labels in (
                ("request", "Time from a request's headers to its answer", ["route"]),
                ("stage", "A request's time in one stage", ["route", "stage"]),
            )
        )
        if _FOLDER in os.environ:
            self._registry = CollectorRegistry()
            MultiProcessCollector(self._registry)

    def count(
        self, method: str, route: str, status: int, seconds: float, stages: Mapping[str, float]
    ) -> None:
        self._requests.labels(method, route, status).inc()
        self._routes.labels(route).observe(seconds)
        for stage, spent in stages.items():
            self._stages.labels(route, stage).observe(spent)

    def text(self) -> bytes:
        return generate_latest(self._registry)


@contextmanager
def shared_between_processes() -> Iterator[None]:
    """This process and those that it starts count into files, which each of them adds up."""
    with tempfile.TemporaryDirectory() as os.environ[_FOLDER]:
        values.ValueClass = values.get_value_class()
        yield
