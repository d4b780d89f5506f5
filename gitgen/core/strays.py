"""Strays: the workloads of a retry that its record does not account for.

A later commit can change a retry that follows the branch, and nobody has reviewed what it then runs.
"""

import re
from collections.abc import Collection, Iterator, Mapping, Sequence
from enum import StrEnum
from functools import cached_property

from gitgen.core.attribution import ByAttempt
from gitgen.core.model import Frozen, State, Sync, Workload
from gitgen.core.records import Retried, RetryRecord
from gitgen.core.release_records import Attempt, ReleaseRecords
from gitgen.core.remembered import remembered

# Before records had the field `helpers`, only this note named them.
_NOTE_ON_HELPERS = re.compile(r"the retry also runs (?P<titles>.*?)(?: and (?P<more>[\d,]+) more)?, of no scenario")


class StrayKind(StrEnum):
    """Why a workload is a stray."""

    OTHER_SCENARIO = "other-scenario"  # the base has its scenario, and the retry was not meant to
    UNKNOWN_SCENARIO = "unknown-scenario"  # neither has its scenario
    EXTRA_WORKLOAD = "extra-workload"  # nothing names its scenario, and the retry's render did not have it
    MADE_AGAIN = "made-again"  # the record lists it, but this is not the workload that the retry began with


class Stray(Frozen, frozen=True):
    """One workload that a retry runs, or ran, beyond its record."""

    kind: StrayKind
    retry: str
    attempt: int
    workload: Workload
    scenario: str | None = None


def find_strays(
    records: ReleaseRecords,
    workloads: ByAttempt,
    syncs: Mapping[str, Sync],
    base_scenarios: Collection[str],
    *,
    is_labelled: bool,
) -> list[Stray]:
    """The strays of every recorded retry, of any run. `workloads` include those that have no scenario."""
    strays: list[Stray] = []
    for attempt in records.attempts:
        record = attempt.record
        staying = [workload for workload in workloads.get(record.attempt, ()) if not workload.leaving]
        sync = syncs.get(record.deployed_as.name, Sync(applied=False))
        retry = _Retry(attempt, records, sync, base_scenarios, is_labelled=is_labelled)
        strays += retry.strays_among(staying)
    return strays


class _Retry:
    """Holds one retry's workloads against what git says of it."""

    def __init__(
        self,
        attempt: Attempt,
        records: ReleaseRecords,
        sync: Sync,
        base_scenarios: Collection[str],
        *,
        is_labelled: bool,
    ) -> None:
        self._record = attempt.record
        self._listed = attempt.scenarios
        self._added_by_a_reviewer = attempt.scenarios - {retried.name for retried in attempt.record.scenarios}
        self._records = records
        self._upgraded = sync.upgraded
        self._base_scenarios = base_scenarios
        self._is_labelled = is_labelled

    def strays_among(self, workloads: Sequence[Workload]) -> Iterator[Stray]:
        """Find the strays among the retry's own workloads."""
        of_no_scenario = []
        for workload in workloads:
            if workload.scenario in self._listed or workload.name in (self._record.workloads or {}):
                if self._was_made_again(workload):
                    yield self._stray(StrayKind.MADE_AGAIN, workload, workload.scenario or None)
            elif not (self._is_labelled and workload.scenario):
                of_no_scenario.append(workload)
            elif workload.scenario in self._base_scenarios:
                yield self._stray(StrayKind.OTHER_SCENARIO, workload, workload.scenario)
            else:
                yield self._stray(StrayKind.UNKNOWN_SCENARIO, workload, workload.scenario)

        extra = self._beyond_the_proven(of_no_scenario)
        for workload in of_no_scenario:
            if workload in extra:
                yield self._stray(StrayKind.EXTRA_WORKLOAD, workload)
            elif self._came_with_an_upgrade(workload) and not self._added_by_a_reviewer:
                yield self._stray(StrayKind.MADE_AGAIN, workload)

    def _stray(self, kind: StrayKind, workload: Workload, scenario: str | None = None) -> Stray:
        return Stray(kind, self._record.name, self._record.attempt, workload, scenario)

    def _beyond_the_proven(self, workloads: Sequence[Workload]) -> list[Workload]:
        """Of the workloads of no scenario, those that the retry's render did not have."""
        record = self._record
        has_the_names = self._is_labelled or record.workloads is not None
        if not (workloads and record.rendered and has_the_names):
            return []
        proven = _proven_helpers(record)
        unproven = [workload for workload in workloads if workload.name not in proven]
        # A name may be random, so each proven helper that is not there by name accounts for one other workload.
        allowed = len(proven) - (len(workloads) - len(unproven))
        if not self._is_labelled:
            # The record cannot name the workloads of a scenario that was added after it was written.
            allowed += len(self._added_by_a_reviewer)
        return sorted(unproven, key=lambda workload: workload.created)[max(allowed, 0) :]

    def _was_made_again(self, workload: Workload) -> bool:
        if self._is_newer_than_its_recorded_end(workload):
            return True
        # A reviewer may have added the scenario after the merge, and then the upgrade made its first workload.
        return self._came_with_an_upgrade(workload) and workload.scenario not in self._added_by_a_reviewer

    def _came_with_an_upgrade(self, workload: Workload) -> bool:
        return self._upgraded is not None and workload.created >= self._upgraded

    def _is_newer_than_its_recorded_end(self, workload: Workload) -> bool:
        """Whether a later record saw this attempt end, which tells even where the engine cannot be asked."""
        if workload.active and workload.scenario in self._recorded_as_passed:
            return True
        ending = self._recorded_endings.get(workload.scenario)
        if ending is None or ending.workload is None or ending.workload.uid in workload.uids:
            return False
        ended = ending.times.ended if ending.times else None
        return ended is not None and workload.created > ended

    @cached_property
    def _recorded_endings(self) -> dict[str, Retried]:
        endings = [past.ending for past in self._records_of_its_run.endings()]
        return {ending.name: ending for ending in endings if ending.attempt == self._record.attempt}

    @cached_property
    def _records_of_its_run(self) -> ReleaseRecords:
        return self._records.of_runs(self._record.run)

    @cached_property
    def _recorded_as_passed(self) -> set[str]:
        passed = set()
        for (name, number), outcome in remembered(self._records_of_its_run).items():
            if number == self._record.attempt and outcome.state is State.PASSED:
                passed.add(name)
        return passed


def _proven_helpers(record: RetryRecord) -> list[str]:
    """The names of the workloads of no scenario that the retry rendered, with "" for each name that is not known."""
    if record.helpers:
        return list(record.helpers)
    for note in record.notes:
        if match := _NOTE_ON_HELPERS.fullmatch(note):
            names = [title.split(" ").pop() for title in match["titles"].split(", ")]
            unnamed_count = int((match["more"] or "0").replace(",", ""))
            return names + [""] * unnamed_count
    return []
