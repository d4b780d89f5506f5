"""Durations as Kubernetes people write them: 90s, 10m, 1h30m, 2d."""

import re
from datetime import timedelta
from functools import cache

from gitgen.core.errors import UsageError

_WHOLE_UNITS = {"d": 86400, "h": 3600, "m": 60, "s": 1}
_UNITS = {**_WHOLE_UNITS, "ms": 0.001}
_PART = r"([0-9]{1,6}(?:\.[0-9]{1,9})?)(ms|d|h|m|s)"


@cache
def parse_duration(text: str) -> timedelta:
    """Read a duration. Only 0 needs no unit."""
    if text != "0" and not re.fullmatch(f"(?:{_PART}){{1,5}}", text):
        raise UsageError(f'"{text}" is not a duration; write it with a unit, like 90s, 10m or 1h30m')
    seconds = sum(float(number) * _UNITS[unit] for number, unit in re.findall(_PART, text))
    return timedelta(seconds=seconds)


def format_duration(seconds: float) -> str:
    """Write a duration in its largest unit and the one below that."""
    left = max(0, round(seconds))
    parts: list[tuple[int, str]] = []
    for unit, size in _WHOLE_UNITS.items():
        count, left = divmod(left, size)
        if count or parts:
            parts.append((count, unit))
    return "".join(f"{count}{unit}" for count, unit in parts[:2] if count) or "0s"
