"""Durations as Kubernetes people write them: 90s, 10m, 1h30m, 2d."""

import re
from datetime import timedelta
from functools import cache

from gitgen.core.errors import UsageError

_UNITS = {"d": 86400, "h": 3600, "m": 60, "s": 1, "ms": 0.001}
_PART = r"([0-9]{1,6}(?:\.[0-9]{1,9})?)(ms|d|h|m|s)"


@cache
def parse_duration(text: str) -> timedelta:
    if text != "0" and not re.fullmatch(f"(?:{_PART}){{1,5}}", text):
        raise UsageError(f'"{text}" is not a duration; write it with a unit, like 90s, 10m or 1h30m')
    return timedelta(seconds=sum(float(number) * _UNITS[unit] for number, unit in re.findall(_PART, text)))


def format_duration(seconds: float) -> str:
    """The two largest units."""
    left = max(0, round(seconds))
    parts: list[tuple[int, str]] = []
    for unit in "dhms":
        count, left = divmod(left, int(_UNITS[unit]))
        if count or parts:
            parts.append((count, unit))
    return "".join(f"{count}{unit}" for count, unit in parts[:2] if count) or "0s"
