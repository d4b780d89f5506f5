"""Reading one release's records, as far as its verdicts need them."""

import re
from collections.abc import Sequence

from gitgen.core.errors import UsageError
from gitgen.core.model import Workload
from gitgen.core.record_paths import VALUES_NAME
from gitgen.core.release_records import Attempt, ReleaseRecords
from gitgen.ledger.recent_runs import RecentRuns
from gitgen.ledger.record_store import RecordStore, StoredRetry
from gitgen.picking.release import Release


def records_of(store: RecordStore, release: Release) -> ReleaseRecords:
    """The release's records among those of its folder."""
    attempts = [_attempt(store, stored, release) for stored in store.retries if stored.record.release == release.name]
    events = [event for event in store.events.values() if event.release == release.name]
    return ReleaseRecords(tuple(attempts), tuple(events))


def _attempt(store: RecordStore, stored: StoredRetry, release: Release) -> Attempt:
    record = stored.record
    layout = release.layout(record.name)
    is_deployed = store.tree.has(layout.manifest)
    scenarios = frozenset(retried.name for retried in record.scenarios)
    if stored.edited:
        file = f"{layout.folder}/{VALUES_NAME}"
        try:
            scenarios |= release.picking.scenarios_in_edited(store.last_values(stored), file, record.supporting)
        except UsageError:
            # Once the retry is removed, nobody can mend its file.
            if is_deployed:
                raise
    return Attempt(record, stored.folder, scenarios, is_deployed, stored.removed.id if stored.removed else None)


def needs_older_runs(recent: RecentRuns, release: Release, workloads: Sequence[Workload]) -> bool:
    """Whether the base is older than the recent runs' records, or a retry from before them is still at work."""
    since = recent.complete_since(release.name)
    if since is None:
        return False
    base_marks = set(release.base.marks)
    old_names: set[str] = set()
    for names in recent.old_retries.values():
        old_names |= {names.name, names.release_name}

    for workload in workloads:
        if workload.created < since and base_marks.intersection(workload.marks):
            return True
        if (workload.active or workload.lingering) and old_names.intersection(map(_name_in, workload.marks)):
            return True
    return False


def _name_in(mark: str) -> str:
    """The name of the release that a mark ends with."""
    return re.split("[:/_]", mark)[-1]
