"""Merging and comparing Helm values."""

from collections.abc import Iterator
from typing import Any

from msgspec import field

from gitgen.core.model import Frozen
from gitgen.core.paths import Path, format_path
from gitgen.core.text import conceal, one_line

Values = dict[str, Any]


class ValueChange(Frozen, frozen=True):
    """One changed value. The path is within a scenario's entry, or from the root with a leading slash."""

    path: str
    old: Any = field(name="from")
    new: Any = field(name="to")

    def __str__(self) -> str:
        return f"{self.path}: {_show(self.old)} -> {_show(self.new)}"


def _show(value: Any) -> str:
    if isinstance(value, bool):
        return str(value).lower()
    return "(none)" if value is None else one_line(str(value), 120)


def merge(*layers: Values) -> Values:
    """As Helm merges values files: maps merge, and anything else replaces."""
    merged: Values = {}
    for layer in layers:
        for key, value in layer.items():
            below = merged.get(key)
            merged[key] = merge(below, value) if isinstance(below, dict) and isinstance(value, dict) else value
    return merged


def not_overridden(values: Values, *, by: Values) -> Values:
    """What is left of the values once a later layer has been merged over them."""
    left = {}
    for key, value in values.items():
        if key not in by:
            left[key] = value
        elif isinstance(value, dict) and isinstance(by[key], dict) and (rest := not_overridden(value, by=by[key])):
            left[key] = rest
    return left


def without_nulls(values: Values) -> Values:
    return {k: without_nulls(v) if isinstance(v, dict) else v for k, v in values.items() if v is not None}


def differences(old: Any, new: Any, at: Path = ()) -> Iterator[tuple[Path, Any, Any]]:
    """Each leaf that differs. An absent key counts as None."""
    if (isinstance(old, dict) or old is None) and (isinstance(new, dict) or new is None):
        for key in {**(old or {}), **(new or {})}:
            yield from differences((old or {}).get(key), (new or {}).get(key), (*at, key))
    elif isinstance(old, list) and isinstance(new, list) and len(old) == len(new):
        for index, (before, after) in enumerate(zip(old, new, strict=True)):
            yield from differences(before, after, (*at, index))
    elif old != new or isinstance(old, bool) != isinstance(new, bool):
        yield at, old, new


def changes(old: Any, new: Any, prefix: str = "") -> tuple[ValueChange, ...]:
    """The differences as people may see them: without secrets."""
    return tuple(
        ValueChange(prefix + format_path(path), conceal(old, path, before), conceal(new, path, after))
        for path, before, after in differences(old, new)
    )
