"""Merging and comparing Helm values."""

import json
from collections.abc import Iterable, Iterator
from typing import Any

from msgspec import field

from gitgen.core.model import Frozen
from gitgen.core.paths import format_path
from gitgen.core.text import conceal, one_line
from gitgen.core.tree_diff import TreeChange, walk

Values = dict[str, Any]


class ValueChange(Frozen, frozen=True):
    """One changed value. The path is within a scenario's entry, or from the root with a leading slash."""

    path: str
    old: Any = field(name="from")
    new: Any = field(name="to")

    def __str__(self) -> str:
        return change_text(self.path, self.old, self.new)


def change_text(path: str, old: Any, new: Any) -> str:
    """A change in words. One that had no value before names none, since a default may have stood in for it."""
    if old is None and new is None:
        return f"{path} changed"
    if old is None:
        return f"{path} set to {show(new)}"
    return f"{path}: {show(old)} -> {show(new)}"


def show(value: Any) -> str:
    """A value as a message gives it."""
    if value is None:
        return "(unset)"
    is_plain_text = isinstance(value, str) and value.strip()
    return one_line(value if is_plain_text else json.dumps(value, ensure_ascii=False, default=str), 120)


def merge(*layers: Values) -> Values:
    """Merge layers as Helm merges values files: maps merge, and anything else replaces."""
    merged: Values = {}
    for layer in layers:
        for key, value in layer.items():
            below = merged.get(key)
            if isinstance(below, dict) and isinstance(value, dict):
                merged[key] = merge(below, value)
            else:
                merged[key] = value
    return merged


def not_overridden(values: Values, *, by: Values) -> Values:
    """What is left of the values once a later layer has been merged over them."""
    left = {}
    for key, value in values.items():
        if key not in by:
            left[key] = value
        elif isinstance(value, dict) and isinstance(by[key], dict):
            left_below = not_overridden(value, by=by[key])
            if left_below:
                left[key] = left_below
    return left


def without_nulls(values: Values) -> Values:
    """The values without the keys that are null, in maps at any depth."""
    kept = {}
    for key, value in values.items():
        if isinstance(value, dict):
            kept[key] = without_nulls(value)
        elif value is not None:
            kept[key] = value
    return kept


def differences(old: Any, new: Any) -> Iterator[TreeChange]:
    """Each leaf that differs. An absent key counts as None, and a list that changes its length is one leaf."""
    return walk(old, new, _split)


def _split(place: TreeChange) -> Iterable[TreeChange] | None:
    if isinstance(place.old, dict | None) and isinstance(place.new, dict | None):
        return place.by_key()
    if isinstance(place.old, list) and isinstance(place.new, list) and len(place.old) == len(place.new):
        return place.by_position()
    return None


def changes(old: Any, new: Any, prefix: str = "") -> tuple[ValueChange, ...]:
    """The differences as people may see them: without secrets."""
    return tuple(
        ValueChange(
            path=prefix + format_path(change.path),
            old=conceal(old, change.path, change.old),
            new=conceal(new, change.path, change.new),
        )
        for change in differences(old, new)
    )
