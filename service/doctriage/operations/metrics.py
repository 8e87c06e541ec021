"""Prometheus metrics: requests counted in memory, and all else read from the database when scraped."""

import mmap
from bisect import bisect_left
from collections.abc import Iterable, Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass
from threading import Lock

import numpy as np
from prometheus_client import Metric, generate_latest
from prometheus_client.core import CounterMetricFamily, GaugeMetricFamily, HistogramMetricFamily

from doctriage import store
from doctriage.errors import UnavailableError
from doctriage.jobs.handlers import HANDLERS
from doctriage.project import Project
from doctriage.service import Service
from doctriage.store.gauges import Gauges

_SECONDS = (0.0025, 0.005, 0.01, 0.025, 0.05, 0.1, 0.25, 0.5, 1.0, 2.5, 10.0)
# A route's cells: the seconds spent, a count for each bucket, and one for each status at its own number.
_SPENT, _BUCKETS, _CELLS = 0, slice(1, len(_SECONDS) + 2), 600
_MOST_ROUTES = 512


class RequestCounts:
    """Counts in memory that forked workers share, each writing to a row of its own.

    prometheus_client's way to do this maps sparse files, which kills a worker when the disk is full.
    """

    def __init__(self, writers: int = 1) -> None:
        self.writers = writers
        memory = mmap.mmap(-1, writers * _MOST_ROUTES * _CELLS * 8)
        self._rows = np.frombuffer(memory, np.float64).reshape(writers, _MOST_ROUTES, _CELLS)
        self._lock = Lock()
        self.write_as(0)

    def write_as(self, row: int) -> None:
        self._mine = self._rows[row]

    def add(self, route: int, status: int, seconds: float) -> None:
        cells = self._mine[route]
        with self._lock:
            cells[_SPENT] += seconds
            cells[_BUCKETS.start + bisect_left(_SECONDS, seconds)] += 1
            cells[status] += 1

    def families(self, routes: Sequence[str]) -> Iterator[Metric]:
        answers = CounterMetricFamily("doctriage_requests", "Requests answered.", labels=["route", "status"])
        times = HistogramMetricFamily("doctriage_request_seconds", "Time to answer.", labels=["route"])
        bounds = [*map(str, _SECONDS), "+Inf"]
        for route, cells in zip(routes, self._rows[:, : len(routes)].sum(axis=0), strict=True):
            for status in np.flatnonzero(cells[_BUCKETS.stop :]) + _BUCKETS.stop:
                answers.add_metric([route, str(status)], cells[status])
            if cells[_BUCKETS].any():
                times.add_metric(
                    [route], [*zip(bounds, cells[_BUCKETS].cumsum(), strict=True)], cells[_SPENT]
                )
        yield from (answers, times)


def exposition(service: Service, requests: Iterable[Metric], project: Project | None) -> bytes:
    """Totals that name no project and, for one who holds its key, a project's own figures."""
    stored: list[Metric] = []
    with suppress(UnavailableError):
        stored = [*_totals(service), *(_of_project(project) if project else ())]
    up = GaugeMetricFamily("doctriage_database_up", "Whether the database answered.", bool(stored))
    return generate_latest(_Collected([*requests, up, *stored]))


@dataclass(frozen=True)
class _Collected:
    families: Sequence[Metric]

    def collect(self) -> Iterable[Metric]:
        return self.families


def _totals(service: Service) -> Iterator[Metric]:
    with service.read() as tx:
        gauges, counts = store.gauges.of_all(tx), store.gauges.jobs_by_state(tx)
    yield from _gauges("doctriage", gauges, {})
    jobs = GaugeMetricFamily("doctriage_jobs", "Jobs in the table.", labels=["kind", "state"])
    for kind in HANDLERS:
        for state in store.gauges.JOB_STATES:
            jobs.add_metric([kind, state], counts.get((kind, state), 0))
    yield jobs


def _of_project(project: Project) -> Iterator[Metric]:
    with project.read() as tx:
        gauges = store.gauges.of_project(tx)
    labels = {"project": project.name}
    yield from _gauges("doctriage_project", gauges, labels)
    yield _gauge("doctriage_project_threshold", "The threshold in force.", project.threshold, labels)
    yield _gauge(
        "doctriage_project_model_version", "The live model, or 0.", project.model_version or 0, labels
    )


def _gauges(prefix: str, gauges: Gauges, labels: dict[str, str]) -> Iterator[Metric]:
    yield _gauge(f"{prefix}_queue_depth", "Items that wait for people.", gauges.waiting, labels)
    yield _gauge(f"{prefix}_alarms", "Alarms that stand.", gauges.alarms, labels)
    yield _gauge(f"{prefix}_worker_silence_seconds", "Since a worker last ran.", gauges.silence, labels)
    decisions = CounterMetricFamily(f"{prefix}_decisions", "Documents decided.", labels=[*labels, "status"])
    for status in ("accepted", "review"):
        decisions.add_metric([*labels.values(), status], gauges.decided.get(status, 0))
    yield decisions


def _gauge(name: str, meaning: str, value: float, labels: dict[str, str]) -> Metric:
    family = GaugeMetricFamily(name, meaning, labels=list(labels))
    family.add_metric(list(labels.values()), value)
    return family
