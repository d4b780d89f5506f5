"""Writing the values that made retries pass into the base."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from typing import Any

from gitgen.checks import copyable
from gitgen.core.errors import Refused, UsageError
from gitgen.core.paths import Path, format_path, get_path, restore_path
from gitgen.core.refusals import RefusalKind
from gitgen.core.scenarios import without_scenarios
from gitgen.core.text import conceal
from gitgen.core.three_way import carry_over
from gitgen.core.values import changes, differences, show
from gitgen.core.verdicts import Judgement
from gitgen.ledger.record_store import RecordStore
from gitgen.manifests.refusal import refusal
from gitgen.picking.release import Release
from gitgen.runs.base_files import EditedBase, edited_bases, is_deployed
from gitgen.runs.passed_retries import NoOriginal, PassedRetry, RunRetries
from gitgen.system import yaml_edit
from gitgen.system.tree import Files

_NO_ENTRY = "the base has no entry of its own for it that gitgen can edit"
_NOT_DEPLOYED = "its entry is in a file that is deployed only with a new version of the chart"
_RUN_ONLY = "it names the indexes or the nodes of one failure"
_NO_ORIGINAL = "the base has changed since, and git does not show which of the differences the retry made"


@dataclass(frozen=True, kw_only=True)
class Promotion:
    """The edits to a base, and a line for each changed value that they hold or could not hold."""

    release: Release  # with the edits
    files: Files
    promoted: Sequence[str] = ()
    not_promoted: Sequence[str] = ()


@dataclass
class _Wanted:
    """The entries that the base is to have, and a line for each change that stays out of them."""

    entries: dict[str, Any] = field(default_factory=dict)
    left_out: list[str] = field(default_factory=list)
    conflicts: list[str] = field(default_factory=list)


def promote_passing_values(release: Release, judgement: Judgement, store: RecordStore) -> Promotion:
    """Give each scenario that passed in a retry the changes that its retries made. Refuse at a conflict."""
    findings = list(copyable.findings(release))
    if findings:
        raise refusal(f"--promote would quote the values of {release.name}.", findings)

    retries = RunRetries(release, judgement, store)
    wanted = _Wanted()
    for retry in retries.passed:
        for name in retry.passed:
            _add_entry(wanted, release, name, retry, retries)
        for name, change in release.picking.changes_outside_values(retries.records, retry.passed):
            wanted.left_out.append(f"{name}: {change} (it changes a manifest, and not the values)")
        wanted.left_out += [line for line in _changes_to_all(release, retry, retries) if line not in wanted.left_out]
    _check_no_conflict(release.name, wanted.conflicts)

    edited, why_unwritten = _write_entries(release, wanted.entries)
    promoted: list[str] = []
    not_promoted = wanted.left_out
    for name, entry in wanted.entries.items():
        lines = [f"{name}: {change}" for change in changes(release.entries[name], entry)]
        if name in why_unwritten:
            not_promoted += [f"{line} ({why_unwritten[name]})" for line in lines]
        else:
            promoted += lines
    return Promotion(release=edited.release, files=edited.files, promoted=promoted, not_promoted=not_promoted)


def _add_entry(wanted: _Wanted, release: Release, name: str, retry: PassedRetry, retries: RunRetries) -> None:
    """Carry what the retries changed in a scenario's entry over to the entry that the base has now."""
    current = release.entries[name]
    passed = retry.values.entries.get(name, current)
    for path in retries.run_only(name):
        without_it = restore_path(passed, current, path)
        wanted.left_out += [f"{name}: {change} ({_RUN_ONLY})" for change in changes(without_it, passed)]
        passed = without_it
    if not any(differences(current, passed)):
        return
    try:
        original = retries.original_entry(name)
    except NoOriginal:
        wanted.left_out += [f"{name}: {change} ({_NO_ORIGINAL})" for change in changes(current, passed)]
        return
    carried = carry_over(original=original, changed=passed, current=current)
    for path in carried.conflicts:
        wanted.conflicts.append(
            f"{name}: {format_path(path)} was {_shown(original, path)}. "
            f"It is {_shown(passed, path)} in {retry.record.name}, and now {_shown(current, path)} in the base."
        )
    if any(differences(current, carried.values)):
        wanted.entries[name] = carried.values


def _shown(entry: Any, path: Path) -> str:
    return show(conceal(entry, path, get_path(entry, path)))


def _check_no_conflict(release_name: str, conflicts: Sequence[str]) -> None:
    if conflicts:
        advice = "Give the base the retry's value, or edit the base as you see fit and start without --promote."
        raise Refused(
            f"--promote would overwrite what has been changed in {release_name} since it was retried.",
            RefusalKind.CONFLICT,
            remedy="\n  ".join([*conflicts, advice]),
        )


def _changes_to_all(release: Release, retry: PassedRetry, retries: RunRetries) -> list[str]:
    """Describe the retry's changes to the root and the chart, which would reach the base's other scenarios too."""
    retried_paths = {change.path for change in changes(retries.original_root(), retry.values.root, "/")}
    base_root = without_scenarios(release.spec, release.base.start)
    described = [str(change) for change in changes(base_root, retry.values.root, "/") if change.path in retried_paths]
    if retry.record.chart:
        described.append(f"chart: {retry.record.chart}")
    return [f"{change} (it is not within one entry)" for change in described]


def _write_entries(release: Release, entries: dict[str, Any]) -> tuple[EditedBase, dict[str, str]]:
    """The base with as many of these entries as can be written, and by name why the rest cannot."""
    base = EditedBase({}, release)
    if not entries:
        return base, {}
    # All at once is quick. If that fails, one at a time finds those that can be written.
    all_at_once = _with_entries(release, entries)
    if all_at_once and is_deployed(release, all_at_once.release):
        return all_at_once, {}
    why_unwritten = {}
    for name, entry in entries.items():
        edited = _with_entries(base.release, {name: entry})
        if edited is None:
            why_unwritten[name] = _NO_ENTRY
        elif not is_deployed(base.release, edited.release):
            why_unwritten[name] = _NOT_DEPLOYED
        else:
            base = EditedBase({**base.files, **edited.files}, edited.release)
    return base, why_unwritten


def _with_entries(release: Release, entries: dict[str, Any]) -> EditedBase | None:
    """The edit of one file that gives the base these entries, and leaves it otherwise as it was."""
    spec = release.spec

    def edit(text: str) -> Iterator[str]:
        return yaml_edit.with_entries_changed(text, spec.at, spec.key, release.entries, entries)

    for edited in edited_bases(release, edit):
        if _differs_only_by(release, edited.release, entries):
            return edited
    return None


def _differs_only_by(before: Release, after: Release, entries: dict[str, Any]) -> bool:
    try:
        if any(differences(after.entries, {**before.entries, **entries})):
            return False
    except UsageError:  # the edit has broken its scenarios
        return False
    old_root = without_scenarios(before.spec, before.base.helm_values)
    new_root = without_scenarios(before.spec, after.base.helm_values)
    return old_root == new_root
