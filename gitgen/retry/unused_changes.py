"""Finding the changes that change nothing, such as a misspelt path: undo each in turn, and compare the renders."""

from collections.abc import Iterator
from dataclasses import dataclass
from itertools import islice

from gitgen.checks.affected import SortedRender, affected_scenarios, sorted_render
from gitgen.checks.candidate import Candidate, Stage
from gitgen.core.errors import UsageError
from gitgen.core.paths import Path, format_path, restore_path
from gitgen.core.values import Values, differences
from gitgen.retry.build import Retry
from gitgen.workspace.last_values import LastValues

MOST_RENDERS = 8


@dataclass(frozen=True)
class UnusedChange:
    """A changed value that the chart makes nothing of."""

    path: str
    scenario: str | None  # None for the root of the values

    def __str__(self) -> str:
        return f"changing {self.path} changes nothing in the render; check that path"


@dataclass(frozen=True, kw_only=True)
class _Undone:
    """A retry's values with one changed path put back."""

    path: str
    scenarios: list[str]  # those that it was changed in; none for the root
    root: Values
    entries: Values


def unused_changes(candidate: Candidate, last: LastValues, retry: Retry) -> list[UnusedChange]:
    """The retry's changes since the last attempt that leave its render as it is. Only the first few are tried."""
    unused = []
    for undone in islice(_each_undone(last, retry), MOST_RENDERS):
        try:
            with_change = _render(candidate, retry, retry.root, retry.entries)
            without_change = _render(candidate, retry, undone.root, undone.entries)
        except UsageError:
            continue
        affected = affected_scenarios(with_change, without_change, candidate.after.spec.naming_label)
        if affected is None:
            continue
        unused += [UnusedChange(undone.path, name) for name in undone.scenarios if name not in affected]
        if not undone.scenarios and not affected:
            unused.append(UnusedChange(undone.path, None))
    return unused


def _each_undone(last: LastValues, retry: Retry) -> Iterator[_Undone]:
    """Undo each path that was changed in an entry, in all entries at once. Then each that was changed in the root."""
    scenarios_by_path: dict[Path, list[str]] = {}
    for name, entry in retry.entries.items():
        for change in differences(last.entries[name], entry):
            scenarios_by_path.setdefault(change.path, []).append(name)
    for path, scenarios in scenarios_by_path.items():
        restored = {name: restore_path(retry.entries[name], last.entries[name], path) for name in scenarios}
        yield _Undone(path=format_path(path), scenarios=scenarios, root=retry.root, entries=retry.entries | restored)
    for change in differences(last.root, retry.root):
        root = restore_path(retry.root, last.root, change.path)
        yield _Undone(path=f"/{format_path(change.path)}", scenarios=[], root=root, entries=retry.entries)


def _render(candidate: Candidate, retry: Retry, root: Values, entries: Values) -> SortedRender:
    stage = Stage(None, retry.values_with(root, entries), entries)
    candidate.need_render()
    return sorted_render(candidate.after, candidate.variant(stage), entries)
