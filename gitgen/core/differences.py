"""How two manifests differ, field by field."""

import json
import re
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import KW_ONLY, dataclass, replace
from enum import Enum, StrEnum, auto
from typing import Any

from msgspec import field

from gitgen.core.disclosure import disclosed
from gitgen.core.model import Frozen
from gitgen.core.paths import Path, format_path
from gitgen.core.redaction import WITHHELD
from gitgen.core.text import conceal, one_line, some

_POD_SPEC = re.compile(r"^spec\.(template\.spec\.)?")


class Origin(StrEnum):
    """Who or what caused a difference."""

    UNEXPLAINED = "unexplained"
    RULE = "rule"
    SET = "--set"
    RETRY_VALUES = "retryValues"
    EARLIER_RETRY = "earlier retry"
    CHART = "--chart"


class Difference(Frozen, frozen=True):
    """Between a workload that failed and its retry. It holds no secret."""

    path: str
    old: Any = field(name="from")
    new: Any = field(name="to")
    source: Origin
    scenarios: tuple[str, ...]

    @property
    def line(self) -> str:
        return f"{_POD_SPEC.sub('', self.path)}: {_shown(self.old)} -> {_shown(self.new)}"

    def describe(self, total: int) -> str:
        whose = f"all {total} scenarios" if len(self.scenarios) == total > 1 else some(self.scenarios, 3)
        return f"{self.line} ({self.source}; {whose})"


def _shown(value: Any) -> str:
    return "(none)" if value is None else one_line(value if isinstance(value, str) else json.dumps(value), 120)


class Side(Enum):
    OLD = auto()
    NEW = auto()


@dataclass(frozen=True)
class Field:
    """One field that differs. An item of a list of named things is written `[name]`."""

    path: str
    steps: Path  # the same path, with each such name as its index
    old: Any
    new: Any
    shown: tuple[Any, Any]  # the two, without what looks like a credential
    _: KW_ONLY
    summed_up_by: str | None = None  # for a whole item of a list, its key whose values `old` and `new` are
    is_order: bool = False  # `old` and `new` are the names that both lists have, each in its own order

    def with_live_side(self, side: Side, *, in_git: bool) -> "Field":
        """This field as others may see it, given that one side was read from the cluster."""
        value = self.old if side is Side.OLD else self.new
        place = (*self.steps, self.summed_up_by) if self.summed_up_by else self.steps
        if disclosed(place, value, in_git=in_git or self.is_order) != WITHHELD:
            return self
        old, new = self.shown
        return replace(self, shown=(WITHHELD, new) if side is Side.OLD else (old, WITHHELD))

    @property
    def is_withheld(self) -> bool:
        return WITHHELD in self.shown

    def overlaps(self, path: str) -> bool:
        short, long = sorted((self.path, path), key=len)
        return long == short or long.startswith((f"{short}.", f"{short}["))

    def matches(self, patterns: Iterable[str]) -> bool:
        """A pattern covers all that is below it. `*` stands for any one key, name or index."""
        by_index = format_path(self.steps) + ("[order]" if self.is_order else "")
        forms = [form for path in (self.path, by_index) for form in (path, _POD_SPEC.sub("", path))]
        expressions = (
            re.escape(p).replace(r"\[\*\]", r"\[[^]]*\]").replace(r"\*", r"(?:[^.[\\]|\\.)*") for p in patterns
        )
        return any(re.match(rf"{expression}(?:[.[]|$)", form) for expression in expressions for form in forms)


def _names(items: Sequence[Any]) -> list[str] | None:
    names = [item.get("name") if isinstance(item, dict) else None for item in items]
    return [str(name) for name in names] if all(names) and len(set(map(str, names))) == len(names) else None


def fields_that_differ(old: Any, new: Any) -> Iterator[Field]:
    return _walk({"": old}, {"": new}, "", "", ())


def _walk(old_holder: Any, new_holder: Any, key: Any, path: str, steps: Path) -> Iterator[Field]:
    old, new = (holder.get(key) if isinstance(holder, dict) else holder[key] for holder in (old_holder, new_holder))
    if old == new and isinstance(old, bool) == isinstance(new, bool):
        return
    if isinstance(old, dict | None) and isinstance(new, dict | None) and (old or new):
        for name in {**(old or {}), **(new or {})}:
            step = ("." if path else "") + format_path((name,))
            yield from _walk(old or {}, new or {}, name, path + step, (*steps, name))
        return
    if isinstance(old, list | None) and isinstance(new, list | None):
        before, after = _names(old or ()), _names(new or ())
        if before is not None and after is not None:
            yield from _named(
                dict(zip(before, old or (), strict=True)), dict(zip(after, new or (), strict=True)), path, steps
            )
            return
        if old and new and len(old) == len(new):
            for index in range(len(old)):
                yield from _walk(old, new, index, f"{path}[{index}]", (*steps, index))
            return
    yield Field(path, steps, old, new, (conceal(old_holder, (key,), old), conceal(new_holder, (key,), new)))


def _named(old: dict[str, Any], new: dict[str, Any], path: str, steps: Path) -> Iterator[Field]:
    for name in {**old, **new}:
        here = f"{path}[{name}]"
        item_steps = (*steps, list(old if name in old else new).index(name))
        sides = [side.get(name) for side in (old, new)]
        lone = old.get(name) or new[name]
        if None in sides and ("image" in lone or len(lone) == 1):
            # A whole container is one line, and not one for each of its fields.
            key = "image" if lone.get("image") else "name"
            before, after = (side and side[key] for side in sides)
            yield Field(here, item_steps, before, after, (before, after), summed_up_by=key)
        else:
            filled = [{name: side or {"name": lone["name"]}} for side in sides]
            yield from _walk(filled[0], filled[1], name, here, item_steps)
    order = [name for name in old if name in new], [name for name in new if name in old]
    if order[0] != order[1]:
        yield Field(f"{path}[order]", steps, *order, order, is_order=True)
