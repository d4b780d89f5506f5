"""The commits of a run: who made each retry, cancel, finish and start, when, and what a reviewer changed in it."""

import logging
from collections.abc import Mapping
from dataclasses import dataclass
from functools import cached_property

from gitgen.config.schema import Environment
from gitgen.core.errors import GitgenError
from gitgen.core.history import EventType, PastEvent, PastRetry, PastScenario
from gitgen.core.model import UNKNOWN, State
from gitgen.core.record_paths import VALUES_NAME
from gitgen.core.records import Attempt, CancelRecord, FinishRecord, ReleaseRecords, Retried, RetryRecord, RunRecord
from gitgen.core.retry_names import branch_key
from gitgen.core.scenarios import without_scenarios
from gitgen.core.values import ValueChange, changes
from gitgen.ledger.record_store import RecordStore, StoredRetry
from gitgen.picking.release import Release, load
from gitgen.workspace.last_values import last_values, retry_values
from gitgen.workspace.releases import Releases

log = logging.getLogger(__name__)


@dataclass(frozen=True)
class _Changes:
    """What a retry changed in the values."""

    by_scenario: Mapping[str, tuple[ValueChange, ...]]  # it has each scenario that the retry ran
    root: tuple[ValueChange, ...]


class PastCommits:
    """Reads the commits behind the records of one folder."""

    def __init__(self, releases: Releases, environment: Environment, store: RecordStore) -> None:
        self._releases = releases
        self._environment = environment
        self._store = store
        self._changes_by_key: dict[tuple[str, int], _Changes] = {}

    def attempt(self, stored: StoredRetry) -> Attempt:
        """A retry with the scenarios that it really ran."""
        removed_by = stored.removed.id if stored.removed else None
        scenarios = frozenset(self._changes(stored).by_scenario)
        return Attempt(stored.record, stored.folder, scenarios, deployed=removed_by is None, removed_by=removed_by)

    def retries(self, records: ReleaseRecords) -> list[PastRetry]:
        """The retries of a run. What became of their scenarios is left unknown, since the Timeline says that."""
        keys = [(attempt.record.release, attempt.record.attempt) for attempt in records.attempts]
        return [self._retry(self._stored[key]) for key in keys]

    def events(self, records: ReleaseRecords) -> list[PastEvent]:
        """The cancels, finishes and starts of a run."""
        return [self._event(self._path_of_event[id(event)], event) for event in records.events]

    @cached_property
    def _stored(self) -> dict[tuple[str, int], StoredRetry]:
        return {stored.key: stored for stored in self._store.retries}

    @cached_property
    def _path_of_event(self) -> dict[int, str]:
        # A record holds maps, so it cannot be a key itself.
        return {id(event): path for path, event in self._store.events.items()}

    @cached_property
    def _merged_pull_requests(self) -> dict[str, str]:
        return self._store.merged_pull_requests()

    def _retry(self, stored: StoredRetry) -> PastRetry:
        record = stored.record
        commit = stored.added
        changed = self._changes(stored)
        recorded = {retried.name: retried for retried in record.scenarios}
        scenarios = []
        for name, own_changes in changed.by_scenario.items():
            why = recorded.get(name) or Retried(name, 0, State.MISSING, reason="added by a reviewer")
            scenarios.append(_scenario(why, own_changes))

        pull_request = commit.pull_request if commit else None
        if pull_request is None:
            pull_request = self._merged_pull_requests.get(branch_key(record.environment, record.name))
        return PastRetry(
            name=record.name,
            environment=self._environment.name,
            release=record.release,
            run=record.run,
            attempt=record.attempt,
            commit=commit.id if commit else None,
            author=commit.author if commit else None,
            date=commit.date if commit else None,
            pull_request=pull_request,
            base_revision=record.base.revision,
            chart=record.chart,
            changes=changed.root,
            differences=record.differences,
            edited=stored.edited,
            removed_in=stored.removed.id if stored.removed else None,
            scenarios=tuple(scenarios),
        )

    def _event(self, path: str, record: RunRecord) -> PastEvent:
        commit = self._store.added(path)
        event_type, detail = _describe(record)
        return PastEvent(
            type=event_type,
            environment=self._environment.name,
            release=record.release,
            run=record.run,
            after_attempt=record.after_attempt,
            commit=commit.id if commit else None,
            author=commit.author if commit else None,
            date=commit.date if commit else None,
            scenarios=record.scenarios if isinstance(record, CancelRecord) else (),
            detail=detail,
        )

    def _changes(self, stored: StoredRetry) -> _Changes:
        """What a retry really changed: as its record says, unless someone edited its values afterwards."""
        if stored.key not in self._changes_by_key:
            edited = self._edited_changes(stored) if stored.edited else None
            self._changes_by_key[stored.key] = edited or _recorded_changes(stored.record)
        return self._changes_by_key[stored.key]

    def _edited_changes(self, stored: StoredRetry) -> _Changes | None:
        """Read the changes from the files, as they were after the last edit. None if the release does not build."""
        last_edit = stored.edits[0] if stored.edits else stored.added
        checkout = self._releases.checkout(self._environment, last_edit.id if last_edit else self._store.commit)
        for config in self._environment.config.releases:
            if config.folder != self._store.folder:
                continue
            try:
                release = load(checkout, config, lambda *_: None)
                if release.name == stored.record.release:
                    return self._changes_in(release, stored.record)
            except GitgenError as error:
                log.debug("%s", error)
        name = stored.record.name
        log.warning("%s was edited after gitgen wrote it; `git log -p -- %s` shows how", name, stored.folder)
        return None

    def _changes_in(self, release: Release, record: RetryRecord) -> _Changes:
        """How a retry's values differ from those that its run had before it."""
        earlier = []
        for stored in self._store.retries:
            is_of_this_run = stored.record.release == record.release and stored.record.run == record.run
            if is_of_this_run and stored.record.attempt < record.attempt:
                is_deployed = release.built.tree.has(f"{stored.folder}/{VALUES_NAME}")
                earlier.append(Attempt(stored.record, stored.folder, frozenset(), is_deployed))
        before = last_values(release, earlier)
        values, entries = retry_values(release, record)
        by_scenario = {name: changes(before.entries.get(name, entry), entry) for name, entry in entries.items()}
        return _Changes(by_scenario, changes(before.root, without_scenarios(release.spec, values), "/"))


def _recorded_changes(record: RetryRecord) -> _Changes:
    return _Changes({retried.name: retried.changes for retried in record.scenarios}, record.changes)


def _scenario(why: Retried, own_changes: tuple[ValueChange, ...]) -> PastScenario:
    return PastScenario(
        name=why.name,
        cause=why.cause,
        reason=why.reason,
        follows=why.attempt,
        rule=why.rule,
        changes=own_changes,
        outcome=UNKNOWN,
        outcome_cause=None,
    )


def _describe(record: RunRecord) -> tuple[EventType, str]:
    """The type of an event, and a few words on it."""
    if isinstance(record, CancelRecord):
        scope = " (for the next run)" if record.for_next_run else ""
        return EventType.CANCEL, record.reason + scope
    if isinstance(record, FinishRecord):
        counts = [f"{len(names)} {verdict.replace('/', ': ')}" for verdict, names in record.verdicts.items()]
        return EventType.FINISH, ", ".join(counts)
    return EventType.START, f"run {record.number} is next"
