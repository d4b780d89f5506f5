"""One release's records, as the assess step needs them."""

import re

import msgspec

from gitgen.core.errors import UsageError
from gitgen.core.judge import Judgement
from gitgen.core.model import Observation, State
from gitgen.core.record_paths import RECORD_NAME, VALUES_NAME
from gitgen.core.records import Attempt, ReleaseRecords, StartRecord
from gitgen.engines.release import Release
from gitgen.ledger.record_store import RecordStore
from gitgen.system.tree import Tree
from gitgen.workspace.last_values import retry_values


def records_of(store: RecordStore, release: Release) -> ReleaseRecords:
    attempts = []
    for stored in (stored for stored in store.retries if stored.record.release == release.name):
        record = stored.record
        deployed = store.tree.has(release.layout(record.name).manifest)
        names = {retried.name for retried in record.scenarios}
        if stored.edited and not release.spec.by_workload:
            last = Tree.of({f"{release.layout(record.name).folder}/{VALUES_NAME}": store.last_values(stored).encode()})
            try:
                names |= retry_values(release, record, last)[1].keys()
            except UsageError:  # once it is removed, nobody can mend it
                if deployed:
                    raise
        attempts.append(
            Attempt(record, stored.folder, frozenset(names), deployed, stored.removed.id if stored.removed else None)
        )
    return ReleaseRecords(
        tuple(attempts), tuple(event for event in store.events.values() if event.release == release.name)
    )


def with_landing_times(store: RecordStore, records: ReleaseRecords, judgement: Judgement) -> ReleaseRecords:
    """Only what seems not to be applied is worth asking git about."""
    waiting = {v.attempt for v in judgement.verdicts if v.outcome.state is State.WAITING and not v.workloads}
    attempts = tuple(
        msgspec.structs.replace(a, landed=store.landed(f"{a.folder}/{RECORD_NAME}"))
        if a.record.attempt in waiting
        else a
        for a in records.attempts
    )
    starts = [
        path for path, e in store.events.items() if isinstance(e, StartRecord) and e in judgement.run.records.events
    ]
    return ReleaseRecords(attempts, records.events, store.landed(starts[0]) if starts else None)


def needs_older_runs(store: RecordStore, release: str, seen: Observation, judgement: Judgement) -> bool:
    """The base is older than the records that were read, or a retry from before them is still at work."""
    if (since := store.recent.complete_since(release)) is None:
        return False
    old = {name for names in store.recent.old_retries.values() for name in names}
    at_work = (re.split("[:/_]", mark)[-1] for w in seen.workloads if w.active or w.lingering for mark in w.marks)
    return any(w.created < since for w in judgement.workloads.get(0, ())) or not old.isdisjoint(at_work)
