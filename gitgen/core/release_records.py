"""A release's records taken together: what git says of its runs, or of one of them."""

from collections.abc import Collection, Sequence
from dataclasses import dataclass
from datetime import datetime
from functools import cached_property

from gitgen.core.merges import MergedPullRequest
from gitgen.core.model import Frozen
from gitgen.core.record_order import OrderedRecord, oldest_first, run_names
from gitgen.core.records import (
    CancelRecord,
    FinishRecord,
    Retried,
    RetryRecord,
    RunRecord,
    StartRecord,
    is_for_next_run,
)


class Attempt(Frozen, frozen=True):
    """A retry that git holds or once held."""

    record: RetryRecord
    folder: str
    scenarios: frozenset[str]  # with any that a reviewer added
    deployed: bool  # its manifest is still in git
    removed_by: str | None = None  # the commit that took its record away
    landed: datetime | None = None  # by when it is known to have reached the applied branch, if it is awaited


class RecordedEnding(Frozen, frozen=True):
    """The end of an attempt, with the run that it belongs to."""

    run: str
    ending: Retried


@dataclass(frozen=True)
class ReleaseRecords:
    """All that git says about the runs of one release, or about one of them."""

    attempts: tuple[Attempt, ...] = ()
    events: tuple[RunRecord, ...] = ()
    start_is_set_aside: bool = False  # its run is overdue, so a start counts only for the verdicts that it holds

    @property
    def last_attempt(self) -> int:
        """The highest number that a retry has had. Numbers go on from run to run."""
        of_retries = [attempt.record.attempt for attempt in self.attempts]
        of_events = [event.after_attempt for event in self.events]
        return max([*of_retries, *of_events], default=0)

    @property
    def cluster(self) -> str | None:
        """The UID of the namespace that was recorded last."""
        for record in reversed(self.in_order()):
            if record.cluster:
                return record.cluster
        return None

    @property
    def has_finish(self) -> bool:
        return any(isinstance(event, FinishRecord) for event in self.events)

    @property
    def has_start(self) -> bool:
        return not self.start_is_set_aside and any(isinstance(event, StartRecord) for event in self.events)

    @property
    def last_finish(self) -> FinishRecord | None:
        """The finish that counts. A run that has had two ids may have one under each."""
        finishes = [record for record in self.in_order() if isinstance(record, FinishRecord)]
        return finishes[-1] if finishes else None

    def in_order(self) -> Sequence[OrderedRecord]:
        """Every record, oldest first."""
        return self._in_order

    def has_run(self, run_id: str) -> bool:
        """Whether there are records of a run that has had this id."""
        return run_id in self._run_names

    def name_of(self, run_id: str) -> str:
        """The id that a run goes by, given any that it has had. Compare these, and never two records' own ids."""
        return self._run_names.get(run_id, run_id)

    def pull_requests(self) -> dict[str, MergedPullRequest]:
        """What the records keep of merged pull requests, by the name of the retry or the cancel that each brought."""
        return {pull.name: pull for record in self.in_order() for pull in record.pull_requests}

    def of_runs(self, *run_ids: str) -> "ReleaseRecords":
        """The records that bear on these runs, under any id that they have had."""
        names = {self.name_of(run_id) for run_id in run_ids}
        attempts = [attempt for attempt in self.attempts if self.name_of(attempt.record.run) in names]
        events = [event for event in self.events if self.name_of(event.run) in names and not is_for_next_run(event)]
        return ReleaseRecords(tuple(attempts), (*events, *self.cancels_for_run_after(self._run_before(names))))

    def cancels_for_run_after(self, run: str | None) -> list[CancelRecord]:
        """The cancels that are filed under this run, and meant for the next."""
        cancels = [event for event in self.events if isinstance(event, CancelRecord) and event.for_next_run]
        return [cancel for cancel in cancels if self.name_of(cancel.run) == run]

    def _run_before(self, names: Collection[str]) -> str | None:
        """The run before these. If they have no record yet, that is the one that was recorded last."""
        previous = None
        for record in self.in_order():
            name = self.name_of(record.run)
            if name in names:
                break
            previous = name
        return previous

    def endings(self) -> list[RecordedEnding]:
        """Each end of an attempt that was recorded with its evidence, oldest first."""
        endings = []
        for record in self.in_order():
            own: tuple[Retried, ...] = ()
            if isinstance(record, RetryRecord):
                own = record.scenarios
            elif isinstance(record, FinishRecord):
                own = record.endings
            run = self.name_of(record.run)
            endings += [RecordedEnding(run, ending) for ending in (*record.ended_since, *own)]
        return endings

    @property
    def _records(self) -> list[OrderedRecord]:
        retries = [attempt.record for attempt in self.attempts]
        return [*retries, *self.events]

    @cached_property
    def _run_names(self) -> dict[str, str]:
        return run_names(self._records)

    @cached_property
    def _in_order(self) -> list[OrderedRecord]:
        return oldest_first(self._records, self._run_names)
