"""The stages of a workload's life, and how long each took."""

from collections.abc import Iterable
from datetime import datetime
from enum import StrEnum

from gitgen.core.model import Times
from gitgen.core.records import AttemptMetrics


class Stage(StrEnum):
    """A stretch of a workload's life whose length the report gives."""

    ADMITTED = "admitted"
    SCHEDULED = "scheduled"
    FIRST_RUNNING = "firstRunning"
    ALL_RUNNING = "allRunning"
    RUN_TIME = "runTime"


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
