"""What people changed in a retry after gitgen had written it."""

from collections.abc import Mapping, Sequence

from gitgen.core.causes import CausedChange, RetryChanges, caused, same_in
from gitgen.core.differences import Origin
from gitgen.core.model import Frozen
from gitgen.core.values import ValueChange


class Version(Frozen, frozen=True):
    """A retry's changes as one commit left them."""

    changes: RetryChanges
    authors: tuple[str, ...]  # empty where git does not say


class Edit(Frozen, frozen=True, kw_only=True):
    """All the edits of one retry. Each change leads from gitgen's value to the edited one."""

    authors: tuple[str, ...]  # empty where git does not say
    result: RetryChanges  # what the retry changes with them
    by_scenario: Mapping[str, tuple[CausedChange, ...]]  # only those whose entries were edited
    root: tuple[CausedChange, ...]
    added: tuple[str, ...]  # scenarios
    removed: tuple[str, ...]
    files: tuple[CausedChange, ...]  # one for each file whose edit cannot be told as values


def edit_of(
    written: RetryChanges, versions: Sequence[Version], files: Mapping[str, Sequence[str]], authors: Sequence[str]
) -> Edit:
    """Compare what gitgen wrote with its later versions, oldest first. `files` has the authors of each other file."""
    result = written
    by_scenario: dict[str, tuple[CausedChange, ...]] = {}
    root: tuple[CausedChange, ...] = ()
    for version in versions:
        result = version.changes
        root = _edits(written.root, result.root, root, version.authors)
        by_scenario = {
            name: _edits(written.by_scenario.get(name, ()), own, by_scenario.get(name, ()), version.authors)
            for name, own in result.by_scenario.items()
        }
    return Edit(
        authors=tuple(authors),
        result=result,
        by_scenario={name: edits for name, edits in by_scenario.items() if edits},
        root=root,
        added=tuple(name for name in result.by_scenario if name not in written.by_scenario),
        removed=tuple(name for name in written.by_scenario if name not in result.by_scenario),
        files=tuple(caused(ValueChange(name, "as written", "edited"), Origin.EDIT, by) for name, by in files.items()),
    )


def _edits(
    written: Sequence[ValueChange], now: Sequence[ValueChange], earlier: Sequence[CausedChange], authors: Sequence[str]
) -> tuple[CausedChange, ...]:
    """What leads from the written changes to those of now. An edit that an earlier version had keeps its author."""
    written_at = {change.path: change for change in written}
    edits = []
    for change in now:
        before = written_at.pop(change.path, None)
        if before is None:
            edits.append(change)
        elif before.new != change.new:
            edits.append(ValueChange(change.path, before.new, change.new))
    edits += [ValueChange(undone.path, undone.new, undone.old) for undone in written_at.values()]
    return tuple(same_in(earlier, edit) or caused(edit, Origin.EDIT, authors) for edit in edits)
