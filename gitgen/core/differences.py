"""How two manifests differ, field by field."""

import re
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, replace
from enum import Enum, StrEnum, auto
from typing import Any

from msgspec import field

from gitgen.core.disclosure import disclosed
from gitgen.core.model import Frozen
from gitgen.core.paths import Path, dig, format_path
from gitgen.core.redaction import WITHHELD
from gitgen.core.text import conceal, some
from gitgen.core.tree_diff import TreeChange, is_same, walk
from gitgen.core.values import change_text

COMPARED = "it was compared with the workloads that failed"  # the check that finds a retry's differences
_POD_SPEC = re.compile(r"^spec\.(template\.spec\.)?")


class Origin(StrEnum):
    """Who or what caused a difference."""

    UNEXPLAINED = "unexplained"
    RULE = "rule"
    SET = "--set"
    RETRY_VALUES = "retryValues"
    EARLIER_RETRY = "earlier retry"
    CHART = "--chart"
    EDIT = "edit"  # a commit on the retry's files, which no record can hold


class Difference(Frozen, frozen=True):
    """One difference between a workload that failed and its retry. It holds no secret."""

    path: str
    old: Any = field(name="from")
    new: Any = field(name="to")
    source: Origin
    scenarios: tuple[str, ...]

    @property
    def short_path(self) -> str:
        """The path, from the pod's spec on if it lies in that."""
        return _POD_SPEC.sub("", self.path)

    @property
    def line(self) -> str:
        """The field and its two values."""
        return change_text(self.short_path, self.old, self.new)

    def describe(self, total: int) -> str:
        """The line, with its cause and the scenarios that have it, out of `total` in the retry."""
        return f"{self.line} ({self.source}; {whose(self.scenarios, total)})"


def whose(scenarios: tuple[str, ...], total: int) -> str:
    """Name the scenarios that have a change, out of `total` in the retry."""
    is_everywhere = total > 1 and len(scenarios) == total
    return f"all {total} scenarios" if is_everywhere else some(scenarios, 3)


class Side(Enum):
    """One of the two manifests that are compared."""

    OLD = auto()
    NEW = auto()


@dataclass(frozen=True, kw_only=True)
class Field:
    """One field that differs. An item of a list of named things is written `[name]`."""

    path: str
    steps: Path  # the same path, with each such name as its index
    old: Any
    new: Any
    shown_old: Any  # `old`, without what looks like a credential
    shown_new: Any
    summed_up_by: str | None = None  # for a whole item of a list, its key whose values `old` and `new` are
    is_order: bool = False  # `old` and `new` are the names that both lists have, each in its own order

    @staticmethod
    def at_top(key: str, old: Any, new: Any) -> "Field":
        """A top-level field whose values are no secret, such as `kind`."""
        return Field(path=key, steps=(key,), old=old, new=new, shown_old=old, shown_new=new)

    def with_live_side(self, side: Side, *, in_git: bool) -> "Field":
        """This field as others may see it, given that one side was read from the cluster."""
        live_value = self.old if side is Side.OLD else self.new
        place = (*self.steps, self.summed_up_by) if self.summed_up_by else self.steps
        if disclosed(place, live_value, in_git=in_git or self.is_order) != WITHHELD:
            return self
        if side is Side.OLD:
            return replace(self, shown_old=WITHHELD)
        return replace(self, shown_new=WITHHELD)

    @property
    def is_withheld(self) -> bool:
        return WITHHELD in (self.shown_old, self.shown_new)

    def overlaps(self, path: str) -> bool:
        """Whether the path is this field's, or one above or below it."""
        shorter, longer = sorted((self.path, path), key=len)
        return longer == shorter or longer.startswith((f"{shorter}.", f"{shorter}["))

    def matches(self, patterns: Iterable[str]) -> bool:
        """Whether a pattern names this field or one above it. `*` stands for any one key, name or index."""
        by_index = format_path(self.steps)
        if self.is_order:
            by_index += "[order]"
        spellings = (self.path, by_index, _POD_SPEC.sub("", self.path), _POD_SPEC.sub("", by_index))
        for pattern in patterns:
            expression = _expression_for(pattern)
            if any(expression.match(spelling) for spelling in spellings):
                return True
        return False


def _expression_for(pattern: str) -> re.Pattern[str]:
    any_item = r"\[[^]]*\]"
    any_key = r"(?:[^.[\\]|\\.)*"
    end_of_step = r"(?:[.[]|$)"
    expression = re.escape(pattern).replace(r"\[\*\]", any_item).replace(r"\*", any_key)
    return re.compile(expression + end_of_step)


def fields_that_differ(old: Any, new: Any) -> Iterator[Field]:
    """Each field that differs. In a list of named things, such as containers, an item is compared with its namesake."""
    for change in walk(old, new, _split):
        yield _as_field(change, old, new)


class _Item(str):
    """A step into a list of named things: the name of the item."""


class _LoneItem(_Item):
    """A step to an item that only one list has, and that is told as one line and not as one for each of its fields."""


class _Order(str):
    """A step to the order of the names that two lists share."""


def _split(place: TreeChange) -> Iterable[TreeChange] | None:
    old = place.old
    new = place.new
    if is_same(old, new):
        return ()
    if place.path and isinstance(place.path[-1], _LoneItem | _Order):
        return None
    if isinstance(old, dict | None) and isinstance(new, dict | None):
        return place.by_key() if old or new else None
    if _has_named_items(old) and _has_named_items(new):
        return _by_name(place)
    if isinstance(old, list) and isinstance(new, list) and len(old) == len(new):
        return place.by_position()
    return None


def _has_named_items(items: Any) -> bool:
    """Whether it is a list in which each item has a name of its own. An absent list counts as an empty one."""
    if not isinstance(items, list):
        return items is None
    is_named = all(isinstance(item, dict) and item.get("name") for item in items)
    return is_named and len(_named(items)) == len(items)


def _named(items: list[Any] | None) -> dict[str, Any]:
    return {str(item["name"]): item for item in items or ()}


def _by_name(place: TreeChange) -> Iterator[TreeChange]:
    old = _named(place.old)
    new = _named(place.new)
    for name, item in {**old, **new}.items():
        if name in old and name in new:
            yield place.below(_Item(name), old[name], new[name])
        elif "image" in item or len(item) == 1:
            yield place.below(_LoneItem(name), old.get(name), new.get(name))
        else:
            only_its_name = {"name": item["name"]}
            yield place.below(_Item(name), old.get(name, only_its_name), new.get(name, only_its_name))
    old_order = [name for name in old if name in new]
    new_order = [name for name in new if name in old]
    yield place.below(_Order("order"), old_order, new_order)


def _as_field(change: TreeChange, old_root: Any, new_root: Any) -> Field:
    path = _spelled(change.path)
    steps = _with_indexes(change.path, old_root, new_root)
    last_step = change.path[-1] if change.path else ""
    old = change.old
    new = change.new
    if isinstance(last_step, _Order):
        return Field(path=path, steps=steps, old=old, new=new, shown_old=old, shown_new=new, is_order=True)
    if isinstance(last_step, _LoneItem):
        key = "image" if dig(old or new, "image") else "name"
        old = dig(old, key)
        new = dig(new, key)
        return Field(path=path, steps=steps, old=old, new=new, shown_old=old, shown_new=new, summed_up_by=key)
    shown_old = conceal(_holder(old_root, change.path), (last_step,), old)
    shown_new = conceal(_holder(new_root, change.path), (last_step,), new)
    return Field(path=path, steps=steps, old=old, new=new, shown_old=shown_old, shown_new=shown_new)


def _spelled(path: Path) -> str:
    text = ""
    for step in path:
        if isinstance(step, int | _Item | _Order):
            text += f"[{step}]"
        else:
            text += f".{format_path((step,))}"
    return text.removeprefix(".")


def _with_indexes(path: Path, old: Any, new: Any) -> Path:
    """The path with each item's index for its name: that in the old list, if the old list has it."""
    steps: list[str | int] = []
    for step in path:
        if isinstance(step, _Order):
            break
        if isinstance(step, _Item):
            names = _named(old) if step in _named(old) else _named(new)
            steps.append(list(names).index(step))
        else:
            steps.append(step)
        old = _child(old, step)
        new = _child(new, step)
    return tuple(steps)


def _holder(tree: Any, path: Path) -> Any:
    """The map or list that holds the end of the path. A name or a flag there can show a value to be a secret."""
    for step in path[:-1]:
        tree = _child(tree, step)
    return tree


def _child(tree: Any, step: str | int) -> Any:
    if isinstance(step, _Item):
        return _named(tree).get(step)
    return dig(tree, step)
