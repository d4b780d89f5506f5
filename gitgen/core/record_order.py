"""In what order a release's records came, and which of them are of one run.

Git's own order cannot tell: a pull request may be merged long after it was made, and a clone may be shallow.
"""

from collections import defaultdict
from collections.abc import Iterable, Mapping
from datetime import UTC, datetime
from operator import itemgetter
from typing import NamedTuple

from gitgen.core.records import CancelRecord, FinishRecord, Record, RetryRecord, RunRecord, StartRecord

OrderedRecord = RetryRecord | RunRecord

_LONG_AGO = datetime.min.replace(tzinfo=UTC)


class _Position(NamedTuple):
    """Where a record stands in time."""

    attempt: int
    follows_the_retry: bool = False
    run: str = ""  # an id starts with its time, which orders the runs that had no retry
    rank: int = 0
    last_activity: datetime = _LONG_AGO
    sequence: int = 0


def _position(record: OrderedRecord, run: str, *, least_attempt: int = 0) -> _Position:
    if isinstance(record, RetryRecord):
        return _Position(record.attempt)
    return _Position(
        max(record.after_attempt, least_attempt),
        follows_the_retry=True,
        run=run,
        rank=(CancelRecord, FinishRecord, StartRecord).index(type(record)),
        last_activity=record.last_activity or _LONG_AGO,
        sequence=record.sequence if isinstance(record, CancelRecord) else 0,
    )


def saw_less(record: Record, *, than: Record) -> bool:
    """Whether a record's view of the cluster is known to be older than another's, wherever it stands in the order."""
    if record.last_activity is None or than.last_activity is None:
        return False
    return record.last_activity < than.last_activity


def oldest_first(records: Iterable[OrderedRecord], names: Mapping[str, str]) -> list[OrderedRecord]:
    """The records in the order of their runs and attempts. `names` are from `run_names`."""
    by_run: dict[str, list[OrderedRecord]] = defaultdict(list)
    for record in records:
        by_run[names[record.run]].append(record)

    positioned = []
    last_attempts: dict[str | None, int] = defaultdict(int)  # of the runs so far, by cluster
    for run in sorted(by_run):
        # A clone that had missed an earlier run's retries has given its record too low a number.
        of_earlier_runs = dict(last_attempts)
        for record in by_run[run]:
            position = _position(record, run, least_attempt=_last_attempt_in(record.cluster, of_earlier_runs))
            positioned.append((position, record))
            last_attempts[record.cluster] = max(last_attempts[record.cluster], position.attempt)
    return [record for _, record in sorted(positioned, key=itemgetter(0))]


def _last_attempt_in(cluster: str | None, last_attempts: Mapping[str | None, int]) -> int:
    """The highest number of what may be the same cluster, since only one cluster's times say which run is earlier."""
    numbers = [number for other, number in last_attempts.items() if other == cluster or None in (other, cluster)]
    return max(numbers, default=0)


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
