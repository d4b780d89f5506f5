"""Comparing times that may not be known."""

from collections.abc import Iterable
from datetime import UTC, datetime

LONG_AGO = datetime.min.replace(tzinfo=UTC)  # sorts an unknown time first
FAR_AHEAD = datetime.max.replace(tzinfo=UTC)  # sorts an unknown time last


def earliest(times: Iterable[datetime | None]) -> datetime | None:
    """The first of the times that are known."""
    return min(filter(None, times), default=None)


def latest(times: Iterable[datetime | None]) -> datetime | None:
    """The last of the times that are known."""
    return max(filter(None, times), default=None)
