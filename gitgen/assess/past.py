"""The commits of a run: who made each retry, cancel, finish and start, when, and what a reviewer changed in it."""

import dataclasses
from collections.abc import Sequence
from functools import cached_property

from gitgen.assess.edits import read_edit
from gitgen.assess.people import people_of, pull_request_of
from gitgen.config.schema import Environment
from gitgen.core.causes import CausedChange, Causes, RetryChanges, same_in
from gitgen.core.differences import COMPARED
from gitgen.core.edits import Edit
from gitgen.core.failures import signature_of
from gitgen.core.history import EventType, PastEvent, PastRetry, PastScenario
from gitgen.core.merges import MergedPullRequest, change_names
from gitgen.core.model import UNKNOWN, State
from gitgen.core.records import CancelRecord, FinishRecord, Retried, RunRecord, StartRecord, is_for_next_run
from gitgen.core.release_records import Attempt, ReleaseRecords
from gitgen.core.retry_names import branch_key
from gitgen.core.values import ValueChange
from gitgen.ledger.history import Commit
from gitgen.ledger.record_store import RecordStore, StoredRetry
from gitgen.workspace.releases import Releases


class PastCommits:
    """Reads the commits behind the records of one folder."""

    def __init__(self, releases: Releases, environment: Environment, store: RecordStore) -> None:
        self._releases = releases
        self._environment = environment
        self._store = store
        self._edits: dict[tuple[str, int], Edit | None] = {}

    def attempt(self, stored: StoredRetry) -> Attempt:
        """A retry with the scenarios that it really ran."""
        removed_by = stored.removed.id if stored.removed else None
        scenarios = frozenset(self._changes(stored).by_scenario)
        return Attempt(stored.record, stored.folder, scenarios, deployed=removed_by is None, removed_by=removed_by)

    def retries(self, records: ReleaseRecords, run: str) -> list[PastRetry]:
        """The retries of a run. What became of their scenarios is left unknown, since the Timeline says that."""
        keys = [(attempt.record.release, attempt.record.attempt) for attempt in records.attempts]
        retries: list[PastRetry] = []
        for key in keys:
            inherited = [change for earlier in retries for change in earlier.caused]
            retries.append(self._retry(self._stored[key], run, inherited))
        return retries

    def events(self, records: ReleaseRecords, run: str) -> list[PastEvent]:
        """The cancels, finishes and starts of a run."""
        return [self._event(event, run) for event in records.events]

    @cached_property
    def _stored(self) -> dict[tuple[str, int], StoredRetry]:
        return {stored.key: stored for stored in self._store.retries}

    @cached_property
    def _path_of_event(self) -> dict[int, str]:
        # A record holds maps, so it cannot be a key itself.
        return {id(event): path for path, event in self._store.events.items()}

    @cached_property
    def _merges(self) -> dict[str, Commit]:
        return self._store.merged_pull_requests()

    @cached_property
    def _pulls(self) -> dict[str, MergedPullRequest]:
        """What the records keep of the forge's word, by the name of each change."""
        records = [*(stored.record for stored in self._store.retries), *self._store.events.values()]
        return {pull.name: pull for record in records for pull in record.pull_requests}

    @cached_property
    def _editors(self) -> dict[str, tuple[str, ...]]:
        """By retry, who had edited it, as `finish` recorded that."""
        editors: dict[str, tuple[str, ...]] = {}
        for event in self._store.events.values():
            if isinstance(event, FinishRecord):
                editors |= event.edited_by or {}
        return editors

    @cached_property
    def _change_names(self) -> dict[str, str]:
        return change_names({one.record.name: one.added.id if one.added else None for one in self._store.retries})

    def _retry(self, stored: StoredRetry, run: str, inherited: Sequence[CausedChange]) -> PastRetry:
        """One retry. `inherited` is what the run's earlier ones changed for all their scenarios."""
        record = stored.record
        commit = stored.added
        change_name = self._change_names[record.name]
        merge = self._merges.get(branch_key(record.environment, change_name))
        pull = self._pulls.get(change_name)
        people = people_of(commit, merge, pull)
        edit = self._edit(stored)
        changed = self._changes(stored)

        causes = Causes(record, (people.asked_by,) if people.asked_by else (), inherited)
        shared = _changes_for_all(changed, causes, edit)
        recorded = {retried.name: retried for retried in record.scenarios}
        scenarios = []
        for name, own_changes in changed.by_scenario.items():
            why = recorded.get(name) or Retried(name, 0, State.MISSING, reason="added by a reviewer")
            edits = edit.by_scenario.get(name, ()) if edit else ()
            own = [same_in(edits, change) or causes.in_entry(change, why) for change in own_changes]
            scenarios.append(_scenario(why, own_changes, (*own, *shared)))

        return PastRetry(
            name=record.name,
            environment=self._environment.name,
            release=record.release,
            run=run,
            attempt=record.attempt,
            commit=commit.id if commit else None,
            author=commit.author if commit else None,
            date=commit.date if commit else None,
            pull_request=pull_request_of(commit, merge, pull),
            base_revision=record.base.revision,
            chart=record.chart,
            changes=changed.root,
            differences=record.differences,
            compared=COMPARED in record.checks,
            edited=edit is not None,
            removed_in=stored.removed.id if stored.removed else None,
            scenarios=tuple(scenarios),
            people=people,
            caused=tuple(shared),
            edited_by=edit.authors if edit else (),
        )

    def _event(self, record: RunRecord, run: str) -> PastEvent:
        commit = self._store.added(self._path_of_event[id(record)])
        merge = None
        pull = None
        if isinstance(record, CancelRecord):
            merge = self._merges.get(branch_key(record.environment, record.name))
            pull = self._pulls.get(record.name)
        event_type, detail = _describe(record)
        return PastEvent(
            type=event_type,
            environment=self._environment.name,
            release=record.release,
            run=record.run if is_for_next_run(record) else run,
            after_attempt=record.after_attempt,
            commit=commit.id if commit else None,
            author=commit.author if commit else None,
            date=commit.date if commit else None,
            scenarios=record.scenarios if isinstance(record, CancelRecord) else (),
            detail=detail,
            changes=record.changes if isinstance(record, StartRecord) else (),
            pull_request=pull_request_of(commit, merge, pull),
            people=people_of(commit, merge, pull),
        )

    def _edit(self, stored: StoredRetry) -> Edit | None:
        if stored.key not in self._edits:
            pull = self._pulls.get(self._change_names[stored.record.name])
            squashed = pull.edited_by if pull else ()
            if stored.added is None and stored.record.name in self._editors:  # the clone is shallow
                squashed = self._editors[stored.record.name]
                stored = dataclasses.replace(stored, has_other_manifest=not stored.edited)
            self._edits[stored.key] = read_edit(self._releases, self._environment, self._store, stored, squashed)
        return self._edits[stored.key]

    def _changes(self, stored: StoredRetry) -> RetryChanges:
        """What a retry really changed: as its record says, unless someone edited its values afterwards."""
        edit = self._edit(stored)
        return edit.result if edit else RetryChanges.recorded_in(stored.record)


def _changes_for_all(changed: RetryChanges, causes: Causes, edit: Edit | None) -> list[CausedChange]:
    """What a retry changed outside the entries: in the root of its values, its chart and its other files."""
    edits = edit.root if edit else ()
    shared = [same_in(edits, change) or causes.in_root(change) for change in changed.root]
    if chart := causes.chart():
        shared.append(chart)
    return [*shared, *edit.files] if edit else shared


def _scenario(why: Retried, own_changes: tuple[ValueChange, ...], caused: tuple[CausedChange, ...]) -> PastScenario:
    return PastScenario(
        name=why.name,
        cause=why.cause,
        reason=why.reason,
        follows=why.attempt,
        rule=why.rule,
        changes=own_changes,
        outcome=UNKNOWN,
        outcome_cause=None,
        caused=caused,
        signature=signature_of(why),
    )


def _describe(record: RunRecord) -> tuple[EventType, str]:
    """The type of an event, and a few words on it."""
    if isinstance(record, CancelRecord):
        scope = " (for the next run)" if record.for_next_run else ""
        return EventType.CANCEL, record.reason + scope
    if isinstance(record, FinishRecord):
        counts = [f"{len(names)} {verdict.replace('/', ': ')}" for verdict, names in record.verdicts.items()]
        return EventType.FINISH, ", ".join(counts)
    return EventType.START, "; ".join([f"run {record.number} is next", *map(str, record.changes)])
