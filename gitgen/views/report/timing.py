"""Arithmetic on the times of workloads: how long each stage took, and how many ran at once."""

import math
from collections import Counter
from collections.abc import Iterable
from datetime import datetime
from enum import StrEnum
from typing import NamedTuple

from gitgen.core.model import Output, Span, State, Times
from gitgen.core.records import AttemptMetrics


class Stage(StrEnum):
    """A stretch of a workload's life whose length the report gives."""

    ADMITTED = "admitted"
    SCHEDULED = "scheduled"
    FIRST_RUNNING = "firstRunning"
    ALL_RUNNING = "allRunning"
    RUN_TIME = "runTime"


STAGE_TITLES = {
    Stage.ADMITTED: "Created to admitted",
    Stage.SCHEDULED: "Created to scheduled",
    Stage.FIRST_RUNNING: "Created to first worker running",
    Stage.ALL_RUNNING: "Created to all workers running",
    Stage.RUN_TIME: "Run time",
}


class Spread(Output, frozen=True):
    """How some values are spread."""

    count: int
    p50: float | None
    p95: float | None
    p99: float | None

    @property
    def percentiles(self) -> dict[int, float | None]:
        return {50: self.p50, 95: self.p95, 99: self.p99}


class Level(NamedTuple):
    """How many run from a moment on."""

    since: datetime
    running: int


def spread(values: Iterable[float]) -> Spread:
    """The percentiles by nearest rank, so that each is a value that was measured."""
    ordered = sorted(values)

    def percentile(percent: int) -> float | None:
        rank = math.ceil(len(ordered) * percent / 100)
        return ordered[rank - 1] if ordered else None

    return Spread(len(ordered), percentile(50), percentile(95), percentile(99))


def largest(values: Iterable[float | None]) -> float | None:
    """The largest of the values that are known."""
    return max((value for value in values if value is not None), default=None)


def seconds_between(start: datetime | None, end: datetime | None) -> float | None:
    """The time between two moments, if both are known. Clocks differ, so it is never less than nothing."""
    if start is None or end is None:
        return None
    return max(0.0, (end - start).total_seconds())


def stage_seconds(measurements: Iterable[AttemptMetrics], stage: Stage) -> list[float]:
    """How long a stage took, for each workload that has been through it."""
    lengths = [_length(measurement.times, stage) for measurement in measurements]
    return [length for length in lengths if length is not None]


def _length(times: Times, stage: Stage) -> float | None:
    match stage:
        case Stage.ADMITTED:
            return seconds_between(times.created, times.admitted)
        case Stage.SCHEDULED:
            return seconds_between(times.created, times.scheduled)
        case Stage.FIRST_RUNNING:
            return seconds_between(times.created, times.first_running)
        case Stage.ALL_RUNNING:
            return seconds_between(times.created, times.all_running)
        case Stage.RUN_TIME:
            return seconds_between(times.admitted, times.ended)


def job_spans(measurements: Iterable[AttemptMetrics]) -> list[Span]:
    """When each job ran. One with no known end counts only if it still runs."""
    spans = []
    for job in measurements:
        if job.times.admitted and (job.times.ended or job.state is State.RUNNING):
            spans.append((job.times.admitted, job.times.ended))
    return spans


def worker_spans(measurements: Iterable[AttemptMetrics]) -> list[Span]:
    """When each worker ran. One with no known end ran until its job ended."""
    spans = []
    for job in measurements:
        spans += [(start, end or job.times.ended) for start, end in job.workers or ()]
    return spans


def concurrency(spans: Iterable[Span]) -> list[Level]:
    """How many run at each moment. One that ends as another starts does not overlap it."""
    changes: Counter[datetime] = Counter()
    for start, end in spans:
        changes[start] += 1
        if end:
            changes[max(start, end)] -= 1
    levels = []
    running = 0
    for moment in sorted(changes):
        running += changes[moment]
        levels.append(Level(moment, running))
    return levels


def peak(spans: list[Span]) -> int | None:
    """The most that ran at once. A job that took no time at all still counts as one."""
    if not spans:
        return None
    return max(1, *(level.running for level in concurrency(spans)))
