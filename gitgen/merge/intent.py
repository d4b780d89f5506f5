"""What the records on both sides of a merge say is meant to happen."""

import re
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from functools import cached_property

from gitgen.core.records import FinishRecord, RetryRecord, RunRecord, StartRecord
from gitgen.core.release_records import Attempt as RecordedAttempt
from gitgen.core.release_records import ReleaseRecords
from gitgen.core.runs import RunOutcome
from gitgen.core.sides import Copy, Side
from gitgen.ledger.record_store import RecordStore
from gitgen.ledger.trial_store import result_files, stored_copies
from gitgen.merge.model import Effect, EffectKind


@dataclass(frozen=True)
class Intent:
    """One release's records on the branch, and once the pull request is merged."""

    release: str
    before: RecordStore
    after: RecordStore

    @cached_property
    def new_retries(self) -> list[RetryRecord]:
        """The retries that the branch has never had, and the trials' copies."""
        known = {stored.key for stored in self.before.retries}
        new = [stored.record for stored in self.after.retries if stored.key not in known and not stored.removed]
        new += [stored.record for stored in stored_copies(self.after.tree, self.after.folder)]
        return [record for record in new if record.release == self.release]

    def finishes(self, attempt: Side) -> bool:
        """Whether the pull request holds a finish that was made after this retry, or the result of this trial."""
        if isinstance(attempt, Copy):
            return any(file.number == attempt.trial for file in result_files(self.after, self.release))
        return any(isinstance(event, FinishRecord) and event.after_attempt >= attempt for event in self._new_events)

    @property
    def starts(self) -> bool:
        """Whether the pull request holds a start."""
        return any(isinstance(event, StartRecord) for event in self._new_events)

    @cached_property
    def final_record(self) -> str | None:
        """The path of the branch's last record, if that says that every scenario has ended."""
        retries = [stored for stored in self.before.retries if stored.record.release == self.release]
        attempts = [RecordedAttempt(stored.record, stored.folder, frozenset(), deployed=False) for stored in retries]
        events = {path: event for path, event in self.before.events.items() if event.release == self.release}
        records = ReleaseRecords(tuple(attempts), tuple(events.values())).in_order()
        last = records[-1] if records else None
        if not isinstance(last, FinishRecord) or last.outcome == RunOutcome.UNFINISHED:
            return None
        return next(path for path, event in events.items() if event is last)

    @cached_property
    def _new_events(self) -> list[RunRecord]:
        events = [event for path, event in self.after.events.items() if self.before.events.get(path) != event]
        return [event for event in events if event.release == self.release]


def kinds_of_a_fresh_run(effects: Sequence[Effect]) -> set[EffectKind]:
    """The kinds of effect that `start` is meant to have. A name that holds the run's number gives way to the next."""
    kinds = {EffectKind.RESTARTS}
    if _names_without_numbers(effects, EffectKind.STOPS) == _names_without_numbers(effects, EffectKind.ADDS):
        kinds |= {EffectKind.STOPS, EffectKind.ADDS}
    return kinds


def _names_without_numbers(effects: Iterable[Effect], kind: EffectKind) -> list[str]:
    names: list[str] = []
    for effect in effects:
        if effect.kind is kind:
            names += [*effect.scenarios, *effect.workloads]
    return sorted(re.sub(r"\d+", "", name) for name in names)
