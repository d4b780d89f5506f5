"""A rule's `grow`: more memory, time or heap for the next attempt."""

import math
import re
from collections.abc import Callable, Sequence
from fractions import Fraction
from typing import Any

from gitgen.core.errors import UsageError
from gitgen.core.model import Frozen
from gitgen.core.paths import get_path, parse_path, set_path
from gitgen.core.quantities import format_jvm_size, format_quantity, parse_jvm_size, parse_quantity, round_up
from gitgen.core.rules import Grow

_MIB = 2**20
_POD_IS_FULL = "the pod's own resources allow no more, so grow those too"


class Grown(Frozen, frozen=True):
    """A scenario's entry after a rule's `grow` steps."""

    entry: Any
    before: Any  # the entry as it was, with the amounts that the workload really had
    notes: tuple[str, ...]  # one for each step that could not be taken
    capped: str | None  # the caps, if there was something to grow and all of it is at its cap


def grow(
    entry: Any,
    steps: Sequence[Grow],
    had: Callable[[Grow], Any] = lambda _: None,
    excess_of: Callable[[Any, Grow], Fraction] = lambda entry, step: Fraction(),
) -> Grown:
    """Apply each step to the entry.

    `had` gives the amount that the workload really had for a step, or None. `excess_of` gives how far an entry's
    amount for a step is above what its pod's own resources allow.
    """
    before = entry
    notes = []
    applied = []
    for step in steps:
        path = parse_path(step.path)
        try:
            written = get_path(entry, path)
            actual = had(step)
            start = _starting_value(written, actual, step)
            grown = _grow_flags(start, step) if step.flags else _grow_quantity(start, step)
            # Even at its cap, the entry must not ask for less than the workload had.
            entry_says_less = written is not None and start != written
            if grown != start or entry_says_less:
                entry = set_path(entry, path, grown)
                if actual is not None:
                    before = set_path(before, path, start)
            applied.append(step)
        except UsageError as error:
            notes.append(f"{step.path} was not grown: {error}")
    # A later step may raise the limit of an earlier one, so limits are applied last.
    entry = _within_limits(entry, applied)
    caps = []
    for step in applied:
        lowered = _lowered(entry, before, step, excess_of(entry, step))
        if lowered == entry:
            caps.append(f"{step.path} (max {step.max})")
            continue
        entry = _within_limits(lowered, applied)
        caps.append(f"{step.path} ({_POD_IS_FULL})")
        notes.append(f"{step.path} stops at {get_path(entry, parse_path(step.path))}: {_POD_IS_FULL}")
    capped = ", ".join(caps) if applied and entry == before else None
    return Grown(entry, before, tuple(notes), capped)


def _starting_value(written: Any, actual: Any, step: Grow) -> Any:
    """The larger of what the entry says and what the workload had, in the entry's own units."""
    if written is None:
        if actual is not None:
            return actual
        if step.default is None:
            raise UsageError("the entry has no such value; mend the path, or give the step a default")
        return step.default
    if actual is None or step.flags:
        return written
    actual_amount = parse_quantity(actual)
    if actual_amount > parse_quantity(written):
        return format_quantity(actual_amount, written)
    return written


def _grow_quantity(value: Any, step: Grow) -> Any:
    """Multiply a quantity or a number, up to the cap. One that is over the cap does not shrink."""
    amount = parse_quantity(value)
    multiplied = round_up(amount * _factor(step), value)
    wanted = min(multiplied, parse_quantity(step.max))
    return format_quantity(wanted, value) if wanted > amount else value


def _grow_flags(value: Any, step: Grow) -> Any:
    """Multiply the size of each of the step's JVM flags, in whole mebibytes, up to the cap. None shrinks."""
    if not _flag_sizes(value, step.flags):
        raise UsageError(f"it holds none of {', '.join(step.flags)}")
    cap = parse_quantity(step.max) // _MIB * _MIB

    def grown(size: Fraction) -> Fraction:
        multiplied = math.ceil(size * _factor(step) / _MIB) * _MIB
        return max(size, Fraction(min(multiplied, cap)))

    return _resize_flags(value, step.flags, grown)


def _factor(step: Grow) -> Fraction:
    """The factor as it was written, without a float's error."""
    return Fraction(str(step.factor))


def _lowered(entry: Any, before: Any, step: Grow, excess: Fraction) -> Any:
    """Take an excess off a step's amount, which never goes below what it was before."""
    path = parse_path(step.path)
    value = get_path(entry, path)
    old_value = get_path(before, path)
    if not excess or value == old_value:
        return entry
    amount = parse_quantity(value) - round_up(excess, value)
    if old_value is not None and amount <= parse_quantity(old_value):
        return set_path(entry, path, old_value)
    return set_path(entry, path, format_quantity(amount, value)) if amount > 0 else entry


def _within_limits(entry: Any, steps: Sequence[Grow]) -> Any:
    """Keep what the steps have grown within the limits that the entry itself holds."""
    for step in steps:
        entry = _within_largest_heap(entry, step) if step.flags else _within_limit(entry, step)
    return entry


def _within_limit(entry: Any, step: Grow) -> Any:
    """Lower a resource request that has passed its limit."""
    path = parse_path(step.path)
    if len(path) < 2:
        return entry
    *resources, section, resource = path
    if section != "requests":
        return entry
    request = get_path(entry, path)
    limit = get_path(entry, (*resources, "limits", resource))
    try:
        return set_path(entry, path, limit) if parse_quantity(request) > parse_quantity(limit) else entry
    except UsageError:  # there is no limit to pass
        return entry


def _within_largest_heap(entry: Any, step: Grow) -> Any:
    """Lower a starting heap that has passed the largest, since the JVM would not start."""
    path = parse_path(step.path)
    value = get_path(entry, path)
    heaps = _flag_sizes(value, ["-Xmx"])
    if not heaps:
        return entry
    largest = heaps[-1]  # the JVM goes by the last
    return set_path(entry, path, _resize_flags(value, ["-Xms"], lambda size: min(size, largest)))


def _flag_pattern(flags: Sequence[str]) -> re.Pattern[str]:
    """Matches any of the flags with its size, as in -Xmx512m or -XX:MaxMetaspaceSize=300m."""
    names = "|".join(map(re.escape, flags))
    return re.compile(rf"(?<![\w-])(?P<flag>(?:{names})=?)(?P<size>[0-9]{{1,20}}[kKmMgGtT]?)\b")


def _flag_sizes(value: Any, flags: Sequence[str]) -> list[Fraction]:
    """The sizes of these flags anywhere in a text, a list or a map, in order."""
    # As text, a list shows a line end as a backslash and an n, which would join the flag after it.
    text = str(value).replace("\\n", " ")
    return [parse_jvm_size(match["size"]) for match in _flag_pattern(flags).finditer(text)]


def _resize_flags(value: Any, flags: Sequence[str], resize: Callable[[Fraction], Fraction]) -> Any:
    """Change the size of these flags anywhere in a text, a list or a map."""

    def resized(match: re.Match[str]) -> str:
        old = parse_jvm_size(match["size"])
        new = resize(old)
        if new == old:
            return match.group()
        return match["flag"] + format_jvm_size(new, match["size"])

    if isinstance(value, list):
        return [_resize_flags(item, flags, resize) for item in value]
    if isinstance(value, dict):
        return {key: _resize_flags(item, flags, resize) for key, item in value.items()}
    if isinstance(value, str):
        return _flag_pattern(flags).sub(resized, value)
    return value
