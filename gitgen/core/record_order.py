"""In what order a release's records came, and which of them are of one run.

Git's own order cannot tell: a pull request may be merged long after it was made, and a clone may be shallow.
"""

from collections.abc import Iterable, Mapping
from datetime import UTC, datetime
from operator import itemgetter
from typing import NamedTuple

from gitgen.core.records import CancelRecord, FinishRecord, RetryRecord, RunRecord, StartRecord

OrderedRecord = RetryRecord | RunRecord

_LONG_AGO = datetime.min.replace(tzinfo=UTC)


class _Position(NamedTuple):
    """Where a record stands in time."""

    attempt: int
    follows_the_retry: bool = False
    run: str = ""  # an id starts with its time, which orders the runs that had no retry
    is_start: bool = False
    last_activity: datetime = _LONG_AGO
    is_finish: bool = False
    sequence: int = 0


def _position(record: OrderedRecord, run: str) -> _Position:
    if isinstance(record, RetryRecord):
        return _Position(record.attempt)
    return _Position(
        record.after_attempt,
        follows_the_retry=True,
        run=run,
        is_start=isinstance(record, StartRecord),
        last_activity=seen_until(record),
        is_finish=isinstance(record, FinishRecord),
        sequence=record.sequence if isinstance(record, CancelRecord) else 0,
    )


def seen_until(record: OrderedRecord) -> datetime:
    """How far a record's view of the cluster reaches. Of two that disagree, the greater knows better."""
    return record.last_activity or _LONG_AGO


def oldest_first(records: Iterable[OrderedRecord], names: Mapping[str, str]) -> list[OrderedRecord]:
    """The records in the order of their runs and attempts. `names` are from `run_names`."""
    # A clone that had missed an earlier run's retries gives too low a number. Only one cluster's times compare.
    last_retry_in: dict[str | None, int] = {}
    positioned = []
    for record in sorted(records, key=lambda record: (names[record.run], isinstance(record, RetryRecord))):
        position = _position(record, names[record.run])
        last_of_earlier_runs = last_retry_in.get(record.cluster, 0)
        if isinstance(record, RetryRecord):
            last_retry_in[record.cluster] = max(last_of_earlier_runs, record.attempt)
        elif position.attempt < last_of_earlier_runs:
            position = position._replace(attempt=last_of_earlier_runs)
        positioned.append((position, record))
    return [record for _, record in sorted(positioned, key=itemgetter(0))]


def run_names(records: Iterable[OrderedRecord]) -> dict[str, str]:
    """For each id in these records, the one that its run goes by, which is that of its oldest record.

    Records made side by side, in two pull requests, may have named one run differently. They share a workload.
    """
    names: dict[str, str] = {}
    id_of_workload: dict[str, str] = {}
    for record in sorted(records, key=lambda record: _position(record, record.run)):
        names.setdefault(record.run, record.run)
        known_uids = id_of_workload.keys() & record.base_workloads
        linked_ids = {record.run, *(id_of_workload[uid] for uid in known_uids)}
        linked_names = {names[run_id] for run_id in linked_ids}
        if len(linked_names) > 1:
            oldest = next(run_id for run_id in names if run_id in linked_names)
            names = {run_id: oldest if name in linked_names else name for run_id, name in names.items()}
        id_of_workload.update(dict.fromkeys(record.base_workloads, record.run))
    return names
