"""Comparing times that may not be known, or may be from two clocks."""

from collections.abc import Iterable
from datetime import UTC, datetime, timedelta
from enum import Enum, auto

LONG_AGO = datetime.min.replace(tzinfo=UTC)  # sorts an unknown time first
FAR_AHEAD = datetime.max.replace(tzinfo=UTC)  # sorts an unknown time last
CLOCK_MARGIN = timedelta(seconds=5)  # times from two clocks that are this close may be in either order


class Clock(Enum):
    """Whose clock gave a time."""

    NODE = auto()  # a container's times, and all else that the kubelet writes
    CONTROL_PLANE = auto()
    UNKNOWN = auto()  # an event's, which a program anywhere may have written


def earliest(times: Iterable[datetime | None]) -> datetime | None:
    """The first of the times that are known."""
    return min(filter(None, times), default=None)


def latest(times: Iterable[datetime | None]) -> datetime | None:
    """The last of the times that are known."""
    return max(filter(None, times), default=None)
