"""Which entries of `valuesFrom` with a `targetPath` reach Helm.

helm-controller merges the inline values in before each such entry, sets the path in place, and merges them in once
more at the end. So an entry beats the inline values only where it lands in a map or a list that is still their own,
and not a merged copy. These functions take the same steps, with a mark for each value.
"""

from collections.abc import Sequence
from copy import deepcopy
from dataclasses import dataclass
from typing import Any

from gitgen.core.paths import Path, get_path, set_path
from gitgen.core.values import Values, merge


@dataclass(frozen=True, eq=False)
class Target:
    """An entry with a `targetPath`. It stands for its own value."""

    path: Path


def surviving(entries: Sequence[Values | Target], inline: Values) -> set[Target]:
    """The targets that neither a later entry nor the inline values override."""
    targets = [entry for entry in entries if isinstance(entry, Target)]
    if not targets:
        return set()
    inline = deepcopy(inline)
    values: Values = {}
    for entry in entries:
        if isinstance(entry, Target):
            values = merge(values, inline)
            _set_in_place(values, entry.path, entry)
        else:
            values = merge(values, deepcopy(entry))
    values = merge(values, inline)
    return {target for target in targets if get_path(values, target.path) is target}


def _set_in_place(holder: Any, path: Path, value: Target) -> None:
    """Set a value in the deepest map or list that is there, as Helm's `--set` does. A list that grows is a new list."""
    step, *rest = path
    child = get_path(holder, (step,))
    if rest and _has_room_for(child, rest[0]):
        _set_in_place(child, tuple(rest), value)
    else:
        holder[step] = set_path(child if isinstance(child, list) else None, tuple(rest), value)


def _has_room_for(holder: Any, step: str | int) -> bool:
    if isinstance(step, int):
        return isinstance(holder, list) and step < len(holder)
    return isinstance(holder, dict)
