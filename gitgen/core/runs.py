"""Which deployment of the base is in the cluster now, and how it ended."""

from collections.abc import Sequence
from datetime import UTC, datetime
from enum import StrEnum

from gitgen.core.model import UNDER_WAY, Frozen, State, Workload
from gitgen.core.naming import short_hash
from gitgen.core.record_paths import RUN_TIME
from gitgen.core.records import StartRecord
from gitgen.core.release_records import ReleaseRecords

NO_RUN = "00000000-none"


class Run(Frozen, frozen=True):
    """One deployment of the base."""

    id: str
    uids: tuple[str, ...]  # of the base's workloads
    records: ReleaseRecords  # this run's part only
    # If the next run is committed: that commit's date, and the time by which it is known to have landed.
    start_made: datetime | None = None
    start_landed: datetime | None = None


class RunOutcome(StrEnum):
    """How a run ended, as its record says. An unfinished run can be finished again."""

    PASSED = "passed"
    FAILED = "failed"
    UNFINISHED = "unfinished"


def start_of(run_id: str) -> datetime | None:
    """When a run's first workload was made, which its id says."""
    time, _, _hash = run_id.rpartition("-")
    try:
        return datetime.strptime(time, RUN_TIME).replace(tzinfo=UTC)
    except ValueError:
        return None


def run_outcome(states: Sequence[State]) -> RunOutcome:
    """The outcome of a run whose scenarios have these states. With no scenarios, nothing shows how it ended."""
    if not states or any(state in UNDER_WAY for state in states):
        return RunOutcome.UNFINISHED
    if all(state is State.PASSED for state in states):
        return RunOutcome.PASSED
    return RunOutcome.FAILED


def without_leftovers(base: Sequence[Workload], records: ReleaseRecords) -> list[Workload]:
    """The base's workloads, without those of an ended run that the engine has left beside a later one."""
    workloads = list(base)
    for start in records.in_order():
        if not isinstance(start, StartRecord):
            continue
        ended_uids = set(start.base_workloads)
        old = [workload for workload in workloads if not ended_uids.isdisjoint(workload.uids)]
        others = [workload for workload in workloads if ended_uids.isdisjoint(workload.uids)]
        if old and _are_succeeded(old, by=others):
            workloads = others
    return workloads


def _are_succeeded(old: Sequence[Workload], *, by: Sequence[Workload]) -> bool:
    """Whether all have ended, and each of their scenarios has a later workload.

    One that was merely made again is no sign of a later run, and does not stand beside the one that it replaces.
    """
    if any(workload.active for workload in old):
        return False
    last_made = max(workload.created for workload in old)
    later_scenarios = {workload.scenario for workload in by if workload.created >= last_made}
    return later_scenarios.issuperset(workload.scenario for workload in old)


def current_run(base: Sequence[Workload], records: ReleaseRecords) -> Run:
    """The recorded run that shares a workload with the cluster, or else a new one.

    If the cluster has nothing of the base, it is the run that was recorded last.
    """
    staying = [workload for workload in base if workload.inferred or not workload.leaving]
    workloads = staying or base
    uids: set[str] = set()
    for workload in workloads:
        uids.update(workload.uids)

    names = _names_of_current_run(records, uids)
    own_records = [record for record in records.in_order() if records.name_of(record.run) in names]
    if not uids:
        for record in own_records:
            uids.update(record.base_workloads)

    run_id = records.name_of(own_records[0].run) if own_records else _new_id(workloads)
    return Run(run_id, tuple(sorted(uids)), records.of_runs(*names))


def _names_of_current_run(records: ReleaseRecords, uids: set[str]) -> set[str]:
    """The recorded runs that have any of these workloads. With no workloads, the last run."""
    history = records.in_order()
    sharing = [record for record in history if not uids.isdisjoint(record.base_workloads)]
    known_records = sharing if uids else history[-1:]
    return {records.name_of(record.run) for record in known_records}


def _new_id(workloads: Sequence[Workload]) -> str:
    """The id of a run that has no record yet, which its first workload gives."""
    if not workloads:
        return NO_RUN
    first = min(workloads, key=lambda workload: (workload.created, workload.uids))
    return f"{first.created.astimezone(UTC):{RUN_TIME}}-{short_hash(first.uids[0], 4)}"
