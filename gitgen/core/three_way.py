"""Carrying a change over to values that have themselves changed since, as a merge in git does."""

from typing import Any

from gitgen.core.model import Frozen
from gitgen.core.paths import Path
from gitgen.core.values import differences


class Carried(Frozen, frozen=True):
    """The values with the change, and the paths at which both sides changed them in different ways."""

    values: Any
    conflicts: tuple[Path, ...] = ()


def carry_over(*, original: Any, changed: Any, current: Any, at: Path = ()) -> Carried:
    """Change `current` wherever `changed` differs from `original`. A list is one value, since its items can move."""
    if not any(differences(original, changed)) or not any(differences(current, changed)):
        return Carried(current)
    if not any(differences(original, current)):
        return Carried(changed)
    if not all(isinstance(side, dict | None) for side in (original, changed, current)):
        return Carried(current, (at,))

    original, changed, current = (side or {} for side in (original, changed, current))
    values = dict(current)
    conflicts: list[Path] = []
    for key in {**original, **changed}:
        below = carry_over(
            original=original.get(key), changed=changed.get(key), current=current.get(key), at=(*at, key)
        )
        conflicts += below.conflicts
        if below.values is not None:
            values[key] = below.values
        elif current.get(key) is not None:
            del values[key]
    return Carried(values, tuple(conflicts))
