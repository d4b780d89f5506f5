"""Writing the values that made retries pass into the base."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import Any

from gitgen.checks import copyable
from gitgen.core.errors import UsageError
from gitgen.core.model import State
from gitgen.core.record_paths import VALUES_NAME
from gitgen.core.records import RetryRecord
from gitgen.core.scenarios import without_scenarios
from gitgen.core.values import Values, changes, differences
from gitgen.core.verdicts import Judgement
from gitgen.ledger.record_store import RecordStore
from gitgen.manifests.refusal import refusal
from gitgen.picking.release import Release
from gitgen.runs.base_files import EditedBase, edited_bases
from gitgen.system import yaml_edit
from gitgen.system.tree import Files
from gitgen.system.yaml_read import load_map


@dataclass(frozen=True, kw_only=True)
class Promotion:
    """The edits to a base, and a line for each changed value that they hold or could not hold."""

    release: Release  # with the edits
    files: Files
    promoted: Sequence[str] = ()
    not_promoted: Sequence[str] = ()


@dataclass(frozen=True, kw_only=True)
class _PassedRetry:
    """A retry in which some scenarios passed, with its values as they last were."""

    record: RetryRecord
    passed: list[str]
    root: Values
    entries: dict[str, Any]


def promote_passing_values(release: Release, judgement: Judgement, store: RecordStore) -> Promotion:
    """Give each scenario that passed in a retry the entry that it passed with."""
    findings = list(copyable.findings(release))
    if findings:
        raise refusal(f"--promote would quote the values of {release.name}.", findings)

    run_records = [attempt.record for attempt in judgement.run.records.attempts]
    wanted: dict[str, Any] = {}
    outside_entries: list[str] = []
    for retry in _passed_retries(release, judgement, store):
        wanted.update(_changed_entries(release, retry))
        for name, change in release.picking.changes_outside_values(run_records, retry.passed):
            outside_entries.append(f"{name}: {change} (it changes a manifest, and not the values)")
        outside_entries += [line for line in _changes_to_all(release, retry) if line not in outside_entries]

    edited, unwritten = _write_entries(release, wanted)
    promoted: list[str] = []
    not_promoted = outside_entries
    for name, entry in wanted.items():
        lines = [f"{name}: {change}" for change in changes(release.entries[name], entry)]
        if name in unwritten:
            not_promoted += [f"{line} (the base has no entry of its own for it that gitgen can edit)" for line in lines]
        else:
            promoted += lines
    return Promotion(release=edited.release, files=edited.files, promoted=promoted, not_promoted=not_promoted)


def _passed_retries(release: Release, judgement: Judgement, store: RecordStore) -> Iterator[_PassedRetry]:
    """This run's retries that made a scenario pass. `finish` has usually removed them, so this reads git's history."""
    run_records = [attempt.record for attempt in judgement.run.records.attempts]
    passed_verdicts = [verdict for verdict in judgement.verdicts if verdict.outcome.state is State.PASSED]
    for stored in store.retries:
        record = stored.record
        if record not in run_records:
            continue
        passed = [verdict.name for verdict in passed_verdicts if verdict.attempt == record.attempt]
        if not passed:
            continue
        file = f"{release.layout(record.name).folder}/{VALUES_NAME}"
        values = load_map(store.last_values(stored), file)
        yield _PassedRetry(
            record=record,
            passed=passed,
            root=without_scenarios(release.spec, values),
            entries=release.picking.entries_in_values(values, file, record.supporting),
        )


def _changed_entries(release: Release, retry: _PassedRetry) -> dict[str, Any]:
    """The entries that passed in the retry, and that differ from the base's."""
    passed = {name: retry.entries[name] for name in retry.passed if name in retry.entries}
    return {name: entry for name, entry in passed.items() if any(differences(release.entries[name], entry))}


def _changes_to_all(release: Release, retry: _PassedRetry) -> list[str]:
    """Describe the retry's changes to the root and the chart, which would reach the base's other scenarios too."""
    base_root = without_scenarios(release.spec, release.base.start)
    described = [str(change) for change in changes(base_root, retry.root, "/")]
    if retry.record.chart:
        described.append(f"chart: {retry.record.chart}")
    return [f"{change} (it is not within one entry)" for change in described]


def _write_entries(release: Release, entries: dict[str, Any]) -> tuple[EditedBase, set[str]]:
    """The base with as many of these entries as can be written, and the names of the rest."""
    base = EditedBase({}, release)
    if not entries:
        return base, set()
    # All at once is quick. If that fails, one at a time finds those that can be written.
    all_at_once = _with_entries(release, entries)
    if all_at_once:
        return all_at_once, set()
    unwritten = set()
    for name, entry in entries.items():
        edited = _with_entries(base.release, {name: entry})
        if edited:
            base = EditedBase({**base.files, **edited.files}, edited.release)
        else:
            unwritten.add(name)
    return base, unwritten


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
