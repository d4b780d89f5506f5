"""Each quarantine that was made, renewed or lifted, from the log of its file."""

import logging
import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass

from msgspec.structs import replace

from gitgen.assess.people import people_of
from gitgen.core.errors import UsageError
from gitgen.core.history import EventType, PastEvent
from gitgen.core.quarantines import LIFT_REASON, QUARANTINE_FILE, Quarantine
from gitgen.core.record_paths import RUN_ID
from gitgen.core.timeline import Subject
from gitgen.ledger.history import Commit, FileChange, Status
from gitgen.ledger.record_files import decode_record
from gitgen.ledger.record_store import RecordStore

log = logging.getLogger(__name__)
_RUN_TRAILER = re.compile(rf"^Gitgen-Run: ({RUN_ID.pattern})$", re.MULTILINE)
_GIVEN_REASON = re.compile(rf"^- {LIFT_REASON}(.+)$", re.MULTILINE)


@dataclass(frozen=True)
class _Version:
    """A quarantine as one commit wrote it, or as it was when that commit removed it."""

    quarantine: Quarantine
    commit: Commit | None  # None where a shallow clone cannot tell
    is_lifted: bool

    @property
    def author(self) -> str | None:
        return self.commit.author if self.commit else self.quarantine.author

    @property
    def run(self) -> str:
        """The run in which the commit was made, or else the one in which the error was seen."""
        trailer = _RUN_TRAILER.search(self.commit.message) if self.commit else None
        return trailer[1] if trailer else self.quarantine.run

    @property
    def detail(self) -> str:
        """Its terms. For a lift, it is the reason that was given, or else the commit's subject."""
        if self.commit is None or not self.is_lifted:
            return self.quarantine.terms
        given = _GIVEN_REASON.search(self.commit.message)
        subject, _, _ = self.commit.message.partition("\n")
        return given[1] if given else subject


def quarantined_releases(store: RecordStore) -> set[str]:
    """The releases of a folder that have, or once had, a quarantine."""
    return {named["release"] for path in store.paths_ever_held if (named := QUARANTINE_FILE.fullmatch(path))}


def quarantine_events(store: RecordStore, subject: Subject) -> list[PastEvent]:
    """A release's events, oldest first. Scenarios that one commit set aside for the same error share one."""
    versions = list(_versions(store, subject.release))
    merges = list(store.merged_pull_requests().values()) if versions else []
    scenarios: dict[PastEvent, list[str]] = {}
    for version in versions:
        scenarios.setdefault(_event(version, merges, store, subject), []).append(version.quarantine.scenario)
    return [replace(event, scenarios=tuple(names)) for event, names in scenarios.items()]


def _versions(store: RecordStore, release: str) -> Iterator[_Version]:
    changes: list[FileChange] = []
    for path in sorted(store.paths_ever_held):
        named = QUARANTINE_FILE.fullmatch(path)
        if named and named["release"] == release:
            changes += store.changes_of(path)
    changes.sort(key=lambda change: -change.commit.position)
    blobs = store.repo.blobs([change.blob for change in changes]) if changes else {}
    for change in changes:
        try:
            record = decode_record(blobs[change.blob], change.path)
        except UsageError:
            log.warning("%s cannot be read as it was in %s", change.path, change.commit.id[:7])
            continue
        if isinstance(record, Quarantine):
            is_the_first = change is store.changes_of(change.path)[-1]
            commit = store.added(change.path) if is_the_first else change.commit
            yield _Version(record, commit, is_lifted=change.status is Status.DELETED)


def _event(version: _Version, merges: Sequence[Commit], store: RecordStore, subject: Subject) -> PastEvent:
    """The event of one version, without its scenario."""
    quarantine = version.quarantine
    commit = version.commit
    merge = next((merge for merge in merges if commit and commit.id in merge.parents[1:]), None)
    people = people_of(commit, merge, pull=None)
    landing = merge or commit
    return PastEvent(
        type=EventType.LIFT if version.is_lifted else EventType.QUARANTINE,
        environment=subject.environment,
        release=subject.release,
        run=version.run,
        after_attempt=_last_attempt_before(commit, store, subject.release) if commit else 0,
        commit=commit.id if commit else None,
        author=version.author,
        date=commit.date if commit else None,
        scenarios=(),
        detail=version.detail,
        pull_request=landing.pull_request if landing else None,
        # Whoever edits or reverts the file asks for that themselves.
        people=replace(people, asked_by=people.asked_by or version.author),
        until=None if version.is_lifted else quarantine.until,
        signature=quarantine.signature,
    )


def _last_attempt_before(commit: Commit, store: RecordStore, release: str) -> int:
    own = [stored for stored in store.retries if stored.record.release == release]
    before = [stored for stored in own if stored.added is None or stored.added.position > commit.position]
    return max((stored.record.attempt for stored in before), default=0)
