"""The stages of a workload's life, and how long each took."""

from collections.abc import Iterable
from datetime import datetime
from enum import StrEnum
from operator import attrgetter

from gitgen.core.records import AttemptMetrics


class Stage(StrEnum):
    """A stretch of a workload's life whose length the report gives."""

    ADMITTED = "admitted"
    SCHEDULED = "scheduled"
    FIRST_RUNNING = "firstRunning"
    ALL_RUNNING = "allRunning"
    RUN_TIME = "runTime"


# The two of a workload's times between which each stage lies.
_ENDS = {
    Stage.ADMITTED: attrgetter("created", "admitted"),
    Stage.SCHEDULED: attrgetter("created", "scheduled"),
    Stage.FIRST_RUNNING: attrgetter("created", "first_running"),
    Stage.ALL_RUNNING: attrgetter("created", "all_running"),
    Stage.RUN_TIME: attrgetter("admitted", "ended"),
}


def seconds_between(start: datetime | None, end: datetime | None) -> float | None:
    """The time between two moments, if both are known. Clocks differ, so it is never less than nothing."""
    if start is None or end is None:
        return None
    return max(0.0, (end - start).total_seconds())


def stage_seconds(measurements: Iterable[AttemptMetrics], stage: Stage) -> list[float]:
    """How long a stage took, for each workload that has been through it."""
    ends_of = _ENDS[stage]
    lengths = [seconds_between(*ends_of(measurement.times)) for measurement in measurements]
    return [length for length in lengths if length is not None]
