"""A rule's `grow`: more memory, time or heap for the next attempt."""

import math
import re
from collections.abc import Callable, Sequence
from fractions import Fraction
from typing import Any

from gitgen.core.errors import UsageError
from gitgen.core.model import Frozen
from gitgen.core.paths import Path, get_path, parse_path, set_path
from gitgen.core.quantities import format_jvm_size, format_quantity, parse_jvm_size, parse_quantity, round_up
from gitgen.core.rules import Grow

_MIB = 2**20


class Grown(Frozen, frozen=True):
    entry: Any
    notes: tuple[str, ...]
    capped: str | None  # set when there was something to grow, and all of it is at its cap


def _grow_quantity(value: Any, step: Grow) -> Any:
    amount = parse_quantity(value)
    wanted = min(round_up(amount * Fraction(str(step.factor)), value), parse_quantity(step.max))
    return format_quantity(wanted, value) if wanted > amount else value


def _flag(flags: Sequence[str]) -> re.Pattern[str]:
    return re.compile(rf"(?<![\w-])({'|'.join(map(re.escape, flags))})(=?)([0-9]{{1,20}}[kKmMgGtT]?)\b")


def _resize(value: Any, flags: Sequence[str], size: Callable[[Fraction], Fraction]) -> Any:
    def resized(match: re.Match[str]) -> str:
        old = parse_jvm_size(match[3])
        new = size(old)
        return match[0] if new == old else f"{match[1]}{match[2]}{format_jvm_size(new, match[3])}"

    if isinstance(value, list):
        return [_resize(item, flags, size) for item in value]
    if isinstance(value, dict):
        return {key: _resize(item, flags, size) for key, item in value.items()}
    return _flag(flags).sub(resized, value) if isinstance(value, str) else value


def _sizes(value: Any, flags: Sequence[str]) -> list[Fraction]:
    return [parse_jvm_size(match[3]) for match in _flag(flags).finditer(str(value).replace("\\n", " "))]


def _grow_flags(value: Any, step: Grow) -> Any:
    if not _sizes(value, step.flags):
        raise UsageError(f"it holds none of {', '.join(step.flags)}")
    cap = parse_quantity(step.max) // _MIB * _MIB
    factor = Fraction(str(step.factor))
    return _resize(value, step.flags, lambda old: max(old, Fraction(min(math.ceil(old * factor / _MIB) * _MIB, cap))))


def _within_limit(entry: Any, path: Path, step: Grow) -> Any:
    """A request may not pass its limit, nor a starting heap the largest."""
    value = get_path(entry, path)
    if step.flags:
        heaps = _sizes(value, ["-Xmx"])
        return set_path(entry, path, _resize(value, ["-Xms"], lambda old: min(old, heaps[-1]))) if heaps else entry
    limit = get_path(entry, (*path[:-2], "limits", path[-1])) if path[-2:-1] == ("requests",) else None
    try:
        return set_path(entry, path, limit) if parse_quantity(value) > parse_quantity(limit) else entry
    except UsageError:  # there is no limit to pass
        return entry


def grow(entry: Any, steps: Sequence[Grow]) -> Grown:
    start, notes, applied = entry, [], []
    for step in steps:
        path = parse_path(step.path)
        value = get_path(entry, path)
        value = step.default if value is None else value
        try:
            if value is None:
                raise UsageError("the entry has no such value; mend the path, or give the step a default")
            grown = _grow_flags(value, step) if step.flags else _grow_quantity(value, step)
            entry = entry if grown == value else set_path(entry, path, grown)
            applied.append((path, step))
        except UsageError as error:
            notes.append(f"{step.path} was not grown: {error}")
    for path, step in applied:
        entry = _within_limit(entry, path, step)
    caps = ", ".join(f"{step.path} (max {step.max})" for _, step in applied)
    return Grown(entry, tuple(notes), caps if applied and entry == start else None)
