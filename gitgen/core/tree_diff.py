"""The one walk over two trees of maps and lists.

Values, manifests and patches differ in which parts they compare with which, so each gives the walk its own rule.
"""

from collections.abc import Callable, Iterable, Iterator
from typing import Any

from msgspec import Struct

from gitgen.core.paths import Path


class TreeChange(Struct, frozen=True):
    """What two trees hold at one path."""

    path: Path
    old: Any
    new: Any

    def below(self, step: str | int, old: Any, new: Any) -> "TreeChange":
        """What they hold one step further down."""
        return TreeChange((*self.path, step), old, new)

    def by_key(self) -> Iterator["TreeChange"]:
        """Pair the values of two maps, the old one's keys first. An absent map or key counts as None."""
        old = self.old or {}
        new = self.new or {}
        for key in {**old, **new}:
            yield self.below(key, old.get(key), new.get(key))

    def by_position(self) -> Iterator["TreeChange"]:
        """Pair the items of two lists, as far as the shorter one goes."""
        for index, (old, new) in enumerate(zip(self.old, self.new, strict=False)):
            yield self.below(index, old, new)


# Gives the parts to compare one by one, or None where the two sides are compared as wholes.
Split = Callable[[TreeChange], Iterable[TreeChange] | None]


def is_same(old: Any, new: Any) -> bool:
    """Whether two values are equal. Python alone would take `true` for 1."""
    return bool(old == new) and isinstance(old, bool) == isinstance(new, bool)


def walk(old: Any, new: Any, split: Split, same: Callable[[Any, Any], bool] = is_same) -> Iterator[TreeChange]:
    """Yield each place where two trees differ, going down for as long as `split` gives parts."""

    def visit(place: TreeChange) -> Iterator[TreeChange]:
        parts = split(place)
        if parts is not None:
            for part in parts:
                yield from visit(part)
        elif not same(place.old, place.new):
            yield place

    return visit(TreeChange((), old, new))
