"""Each change of a retry in one line, which names the value and the fields of the workloads that it reaches."""

import re
from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass

from gitgen.core.differences import Difference, Origin, whose
from gitgen.core.records import Retried, RetryRecord
from gitgen.core.text import some
from gitgen.core.values import ValueChange, show


@dataclass(frozen=True)
class _Line:
    change: str
    source: str | None
    scenarios: tuple[str, ...]


def change_lines(record: RetryRecord) -> list[str]:
    """Say every changed value, and every difference that something explains, once."""
    total = len(record.scenarios)
    by_name = {retried.name: retried for retried in record.scenarios}
    fields: dict[_Line, list[str]] = defaultdict(list)
    said: set[tuple[str, str]] = set()  # by scenario and path
    other_differences = []
    for difference in record.differences:
        if difference.source is Origin.UNEXPLAINED:
            continue
        scenarios = [by_name[name] for name in difference.scenarios if name in by_name]
        change = _behind(difference, scenarios, record.changes)
        if change is None:
            other_differences.append(difference.describe(total))
            continue
        line = _Line(str(change), _source_of(difference, scenarios), difference.scenarios)
        fields[line].append(difference.short_path)
        said.update((name, change.path) for name in difference.scenarios)

    lines = [f"{_in_words(line, total)}, in {some(reached, 3)}" for line, reached in fields.items()]
    lines += [_in_words(line, total) for line in _other_changes(record, said)]
    if record.chart:
        lines.append(f"chart: {record.chart}")
    return lines + other_differences


def _behind(difference: Difference, scenarios: Sequence[Retried], of_all: Sequence[ValueChange]) -> ValueChange | None:
    """The one changed value that gives a difference in all its scenarios. None if there is none, or several could."""
    if not scenarios:
        return None
    shared = [change for change in scenarios[0].changes if _all_have(scenarios, change)]
    fitting = [fitted for change in (*shared, *of_all) if (fitted := _fitted(change, difference))]
    if len(fitting) > 1:
        fitting = [change for change in fitting if _last_key(change) in difference.path]
    return fitting[0] if len(fitting) == 1 else None


def _all_have(scenarios: Sequence[Retried], change: ValueChange) -> bool:
    return all(change in retried.changes for retried in scenarios)


def _last_key(change: ValueChange) -> str:
    _, _, key = change.path.removeprefix("/").rpartition(".")
    return key


def _fitted(change: ValueChange, difference: Difference) -> ValueChange | None:
    """The change, if it turns the field's old value into its new one. An unset one gets its old value from there."""
    before = show(difference.old)
    after = show(difference.new)
    if change.old is not None:
        is_the_same = before.replace(show(change.old), show(change.new)) == after
        return change if is_the_same and before != after else None
    # It may be a part of the field, as a tag is of an image.
    around = re.fullmatch(rf"(.*[:=/ ]|){re.escape(show(change.new))}([@ ].*|)", after)
    if around is None:
        return None
    if difference.old is None:
        return change if after == show(change.new) else None
    start, end = map(re.escape, around.groups())
    old = re.fullmatch(f"{start}(?P<value>.+){end}", before)
    return ValueChange(change.path, old["value"], change.new) if old else None


def _source_of(difference: Difference, scenarios: Sequence[Retried]) -> str:
    rules = {retried.rule for retried in scenarios}
    if difference.source is Origin.RULE and len(rules) == 1:
        return rules.pop() or difference.source
    return difference.source


def _other_changes(record: RetryRecord, said: set[tuple[str, str]]) -> Iterator[_Line]:
    """The changed values that no difference shows, as when they reach a ConfigMap, or nothing was compared."""
    names_by_change = defaultdict(list)
    for retried in record.scenarios:
        for change in (*retried.changes, *record.changes):
            if (retried.name, change.path) not in said:
                names_by_change[str(change)].append(retried.name)
    for text, names in names_by_change.items():
        yield _Line(text, None, tuple(names))


def _in_words(line: _Line, total: int) -> str:
    names = whose(line.scenarios, total)
    return f"{line.change} ({line.source}; {names})" if line.source else f"{line.change} ({names})"
