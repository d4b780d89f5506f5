"""Arithmetic on the times of workloads: how they are spread, and how many ran at once."""

import math
from collections import Counter
from collections.abc import Iterable
from datetime import datetime
from typing import NamedTuple

from gitgen.core.model import Output, Span, State
from gitgen.core.records import AttemptMetrics
from gitgen.core.stages import Stage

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
