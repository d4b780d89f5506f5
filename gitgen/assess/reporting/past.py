"""Past retries and run events, from the records alone. `history` and `report` share them."""

import logging
from collections import defaultdict
from collections.abc import Iterator, Mapping
from dataclasses import dataclass

from gitgen.config.schema import Environment
from gitgen.core.errors import GitgenError
from gitgen.core.history import PastEvent, PastRetry, PastScenario
from gitgen.core.model import UNDER_WAY, State
from gitgen.core.record_paths import VALUES_NAME
from gitgen.core.records import Attempt, CancelRecord, FinishRecord, ReleaseRecords, Retried, RunRecord
from gitgen.core.scenarios import without_scenarios
from gitgen.core.values import ValueChange, changes
from gitgen.engines.release import load
from gitgen.ledger.record_store import RecordStore, StoredRetry
from gitgen.system.background import in_background
from gitgen.workspace.last_values import last_values, retry_values
from gitgen.workspace.workspace import Workspace

log = logging.getLogger(__name__)


@dataclass(frozen=True)
class Edit:
    """What really ran, where someone changed the values after gitgen wrote the record."""

    scenarios: dict[str, tuple[ValueChange, ...]]
    root: tuple[ValueChange, ...]


def records_by_run(
    store: RecordStore, edited: Mapping[str, Edit] | None = None
) -> dict[tuple[str, str], ReleaseRecords]:
    """By release and run, from the records alone."""
    attempts, events = defaultdict(list), defaultdict(list)
    for stored in store.retries:
        record = stored.record
        edit = (edited or {}).get(stored.folder)
        names = frozenset(edit.scenarios if edit else (retried.name for retried in record.scenarios))
        removed_by = stored.removed.id if stored.removed else None
        attempts[record.release, record.run].append(Attempt(record, stored.folder, names, not removed_by, removed_by))
    for event in store.events.values():
        events[event.release, event.run].append(event)
    return {
        key: ReleaseRecords(tuple(attempts[key]), tuple(events[key])) for key in dict.fromkeys([*attempts, *events])
    }


def _retries(
    environment: Environment,
    stored_retries: list[StoredRetry],
    records: ReleaseRecords,
    edited: Mapping[str, Edit],
    merged: dict[str, str],
) -> Iterator[PastRetry]:
    known = records.remembered()
    verdicts = records.verdicts()
    cancels = (event for event in records.events if isinstance(event, CancelRecord) and not event.for_next_run)
    cancelled = {name: event.after_attempt for event in cancels for name in event.scenarios}
    for stored in stored_retries:
        record, commit, edit, scenarios = stored.record, stored.added, edited.get(stored.folder), []
        recorded = {retried.name: retried for retried in record.scenarios}
        ran = edit.scenarios if edit else {retried.name: retried.changes for retried in record.scenarios}
        for name, changed in ran.items():
            why = recorded.get(name) or Retried(name, 0, State.MISSING, reason="added by a reviewer")
            state, cause = known.get((name, record.attempt), (None, None))
            if name in verdicts and verdicts[name][0] == record.attempt:
                _, state, cause = verdicts[name]
            if state is None or state in UNDER_WAY:
                state = State.CANCELLED if cancelled.get(name, -1) >= record.attempt else None
            scenarios.append(
                PastScenario(
                    name=name,
                    cause=why.cause,
                    reason=why.reason,
                    follows=why.attempt,
                    rule=why.rule,
                    changes=changed,
                    outcome=str(state or "unknown"),
                    outcome_cause=cause,
                )
            )
        branch = f"{record.environment}/{record.name}"
        yield PastRetry(
            name=record.name,
            environment=environment.name,
            release=record.release,
            run=record.run,
            attempt=record.attempt,
            commit=commit.id if commit else None,
            author=commit.author if commit else None,
            date=commit.date if commit else None,
            pull_request=(commit and commit.pull_request) or merged.get(branch),
            base_revision=record.base.revision,
            chart=record.chart,
            changes=edit.root if edit else record.changes,
            differences=record.differences,
            edited=stored.edited,
            removed_in=stored.removed.id if stored.removed else None,
            scenarios=tuple(scenarios),
        )


def _edit(workspace: Workspace, environment: Environment, store: RecordStore, stored: StoredRetry) -> Edit | None:
    record, commit = stored.record, stored.edits[0] if stored.edits else stored.added
    checkout = workspace.releases.checkout(environment, commit.id if commit else store.commit)
    earlier = [
        Attempt(f.record, f.folder, frozenset(), checkout.tree.has(f"{f.folder}/{VALUES_NAME}"))
        for f in store.retries
        if (f.record.release, f.record.run) == (record.release, record.run) and f.record.attempt < record.attempt
    ]
    for config in (config for config in environment.config.releases if config.folder == store.folder):
        try:
            release = load(checkout, config, lambda *_: None)
            if release.name == record.release:
                start, (values, entries) = last_values(release, earlier), retry_values(release, record)
                each = {name: changes(start.entries.get(name, entry), entry) for name, entry in entries.items()}
                return Edit(each, changes(start.root, without_scenarios(release.spec, values), "/"))
        except GitgenError as error:
            log.debug("%s", error)
    log.warning("%s was edited after gitgen wrote it; `git log -p -- %s` shows how", record.name, stored.folder)
    return None


def _event(environment: Environment, store: RecordStore, path: str, record: RunRecord) -> PastEvent:
    commit, names = store.added(path), record.scenarios if isinstance(record, CancelRecord) else ()
    if isinstance(record, CancelRecord):
        kind, detail = "cancel", record.reason + " (for the next run)" * record.for_next_run
    elif isinstance(record, FinishRecord):
        kind, detail = (
            "finish",
            ", ".join(
                f"{len(scenarios)} {verdict.replace('/', ': ')}" for verdict, scenarios in record.verdicts.items()
            ),
        )
    else:
        kind, detail = "start", f"run {record.number} is next"
    made, author, date = (commit.id, commit.author, commit.date) if commit else (None, None, None)
    return PastEvent(
        type=kind,
        environment=environment.name,
        release=record.release,
        run=record.run,
        after_attempt=record.after_attempt,
        commit=made,
        author=author,
        date=date,
        scenarios=names,
        detail=detail,
    )


def read_past(
    workspace: Workspace, environment: Environment, store: RecordStore, release: str | None
) -> tuple[list[PastRetry], list[PastEvent]]:
    merged, by_run = in_background(store.merged_pull_requests), defaultdict(list)
    for stored in (stored for stored in store.retries if release in (None, stored.record.release)):
        by_run[stored.record.release, stored.record.run].append(stored)
    changed = (f for stored_retries in by_run.values() for f in stored_retries if f.edited)
    edited = {stored.folder: edit for stored in changed if (edit := _edit(workspace, environment, store, stored))}
    runs = records_by_run(store, edited)
    retries = [
        past
        for key, stored_retries in by_run.items()
        for past in _retries(environment, stored_retries, runs[key], edited, merged.result())
    ]
    events = [_event(environment, store, path, e) for path, e in store.events.items() if release in (None, e.release)]
    return sorted(retries, key=lambda past: (past.release, past.attempt)), events
