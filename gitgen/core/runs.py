"""Which deployment of the base is in the cluster now."""

from collections.abc import Sequence
from datetime import UTC

from gitgen.core.model import Frozen, Workload
from gitgen.core.naming import short_hash
from gitgen.core.record_paths import RUN_TIME
from gitgen.core.records import Record, ReleaseRecords

NO_RUN = "00000000-none"


class Run(Frozen, frozen=True):
    """One deployment of the base."""

    id: str
    uids: tuple[str, ...]  # of the base's workloads
    records: ReleaseRecords  # this run's part only


def current_run(base: Sequence[Workload], records: ReleaseRecords) -> Run:
    """The recorded run that shares a workload with the cluster, or else a new one.

    If the cluster has nothing of the base, it is the run that was recorded last.
    """
    staying = [workload for workload in base if workload.inferred or not workload.leaving]
    workloads = staying or base
    uids: set[str] = set()
    for workload in workloads:
        uids.update(workload.uids)

    history = records.in_order()
    known_ids: set[str] = set()
    if history and not uids:
        known_ids.add(history[-1].run)
    own_records = _records_of_one_run(history, known_ids, uids)
    if not uids:
        for record in own_records:
            uids.update(record.base_workloads)

    run_ids = frozenset(record.run for record in own_records)
    oldest_id = next((record.run for record in history if record.run in run_ids), None)
    return Run(oldest_id or _new_id(workloads), tuple(sorted(uids)), records.of_runs(run_ids))


def _records_of_one_run(history: Sequence[Record], run_ids: set[str], uids: set[str]) -> list[Record]:
    """The records that share an id or a workload with the run, or with a later record of it.

    Records made side by side, in two pull requests, may have named one run differently.
    """
    linked_ids = set(run_ids)
    linked_uids = set(uids)
    linked = []
    for record in reversed(history):
        if record.run in linked_ids or not linked_uids.isdisjoint(record.base_workloads):
            linked_ids.add(record.run)
            linked_uids.update(record.base_workloads)
            linked.append(record)
    return linked


def _new_id(workloads: Sequence[Workload]) -> str:
    """The id of a run that has no record yet, which its first workload gives."""
    if not workloads:
        return NO_RUN
    first = min(workloads, key=lambda workload: (workload.created, workload.uids))
    return f"{first.created.astimezone(UTC):{RUN_TIME}}-{short_hash(first.uids[0], 4)}"
