"""What the retries of a run changed in order to pass, told apart from what the base has changed since."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any

from gitgen.core.errors import UsageError
from gitgen.core.model import State
from gitgen.core.paths import Path, drop_path, parse_path, set_path
from gitgen.core.record_paths import VALUES_NAME
from gitgen.core.records import RetryRecord
from gitgen.core.redaction import HIDDEN
from gitgen.core.scenarios import without_scenarios
from gitgen.core.values import ValueChange, Values
from gitgen.core.verdicts import Judgement
from gitgen.ledger.record_store import RecordStore
from gitgen.picking.release import Release
from gitgen.system.yaml_read import load_map


class NoOriginal(Exception):
    """Git does not show what a scenario's entry was before it was retried."""


@dataclass(frozen=True)
class RetryValues:
    """One state of a retry's values file."""

    root: Values  # without the scenarios
    entries: dict[str, Any]


@dataclass(frozen=True)
class PassedRetry:
    """A retry in which some scenarios passed, with its values as they last were."""

    record: RetryRecord
    passed: list[str]
    values: RetryValues


class RunRetries:
    """The retries of one run. `finish` has usually removed them, so this reads git's history."""

    def __init__(self, release: Release, judgement: Judgement, store: RecordStore) -> None:
        self._release = release
        self._judgement = judgement
        self._store = store
        self._attempts = sorted(judgement.run.records.attempts, key=lambda attempt: attempt.record.attempt)
        self.records = [attempt.record for attempt in self._attempts]

    @cached_property
    def passed(self) -> list[PassedRetry]:
        """Those that made a scenario pass."""
        verdicts = [verdict for verdict in self._judgement.verdicts if verdict.outcome.state is State.PASSED]
        retries = []
        for stored in self._store.retries:
            names = [verdict.name for verdict in verdicts if verdict.attempt == stored.record.attempt]
            if names and stored.record in self.records:
                values = self._parsed(stored.record, self._store.last_values(stored))
                retries.append(PassedRetry(stored.record, names, values))
        return retries

    def original_entry(self, name: str) -> Any:
        """A scenario's entry as the base had it before its first retry."""
        record = next(attempt.record for attempt in self._attempts if name in attempt.scenarios)
        written = self._as_written.get(record.attempt)
        recorded = self._recorded_changes.get((record.attempt, name))
        if written and recorded is not None and not _hides_a_value(recorded):
            return _undone(written.entries.get(name), recorded)
        if self._knew_this_base(record):
            return self._release.entries[name]
        raise NoOriginal(name)

    def run_only(self, name: str) -> list[Path]:
        """The paths in a scenario's entry whose changes fitted only one failure."""
        own = [retried for record in self.records for retried in record.scenarios if retried.name == name]
        return [parse_path(path) for retried in own for path in retried.run_only]

    def original_root(self) -> Values:
        """The base's other values before the first retry, or as they are now if git does not show those."""
        record = self.records[0]
        if written := self._as_written.get(record.attempt):
            root: Values = _undone(written.root, record.changes)
            return root
        return without_scenarios(self._release.spec, self._release.base.start)

    def _knew_this_base(self, record: RetryRecord) -> bool:
        # The digest of a generator does not cover the files of values that it names.
        return not self._release.definition.is_generator and record.base.digest == self._digest

    @cached_property
    def _digest(self) -> str:
        return self._release.digest

    @cached_property
    def _recorded_changes(self) -> dict[tuple[int, str], tuple[ValueChange, ...]]:
        """By attempt and scenario. One that a reviewer added has none."""
        return {(record.attempt, own.name): own.changes for record in self.records for own in record.scenarios}

    @cached_property
    def _as_written(self) -> dict[int, RetryValues]:
        """By attempt, the values that gitgen wrote. A squash or a shallow clone may have lost those."""
        written = {}
        for record in self.records:
            try:
                (content,) = self._store.repo.blobs([record.values_blob]).values()
            except UsageError:
                continue
            written[record.attempt] = self._parsed(record, content.decode())
        return written

    def _parsed(self, record: RetryRecord, text: str) -> RetryValues:
        release = self._release
        file = f"{release.layout(record.name).folder}/{VALUES_NAME}"
        values = load_map(text, file)
        entries = release.picking.entries_in_values(values, file, record.supporting)
        return RetryValues(without_scenarios(release.spec, values), entries)


def _hides_a_value(changes: Sequence[ValueChange]) -> bool:
    return any(HIDDEN in repr(change.old) for change in changes)


def _undone(values: Any, changes: Sequence[ValueChange]) -> Any:
    """The values as they were before these changes."""
    for change in changes:
        written_path = change.path.removeprefix("/")
        path = parse_path(written_path) if written_path else ()
        values = drop_path(values, path) if change.old is None else set_path(values, path, change.old)
    return values
