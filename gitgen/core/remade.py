"""Noticing that an earlier attempt's workload was made again after a retry, as an upgrade or a self-heal does.

That workload is then the newest evidence about its scenario, and decides the verdict.
"""

from collections.abc import Sequence
from datetime import datetime

from gitgen.core.attribution import ByAttempt
from gitgen.core.model import Workload
from gitgen.core.records import ReleaseRecords, Retried, RetryRecord, is_for_next_run


class Remade:
    """Finds, for the scenarios of one run, the attempt that has the newest evidence."""

    def __init__(self, records: ReleaseRecords) -> None:
        self._attempts = {0, *(attempt.record.attempt for attempt in records.attempts)}
        self._known_base_uids: frozenset[str] = frozenset()
        self._recorded_as_replaced: dict[str, int] = {}

        of_this_run = [record for record in records.in_order() if not is_for_next_run(record)]
        if not of_this_run:
            return
        last = of_this_run[-1]
        self._known_base_uids = frozenset(last.base_workloads)
        self._recorded_as_replaced = dict(last.replaced or {})
        if isinstance(last, RetryRecord):
            # A retry is newer than the replaced workload that led to it.
            for retried in last.scenarios:
                self._recorded_as_replaced.pop(retried.name, None)

    def newest_evidence(self, name: str, newest: int, workloads: ByAttempt, earlier: Sequence[Retried]) -> int:
        """The attempt that decides for a scenario whose last retry is number `newest`."""
        retry_created = _last_created(workloads.get(newest, ()))

        remade = []
        for number, of_attempt in workloads.items():
            if number < newest and number in self._attempts:
                for workload in of_attempt:
                    if self._was_made_again(number, workload, retry_created, earlier):
                        remade.append((workload.created, number))
        if remade:
            _, number = max(remade)
            return number

        recorded = self._recorded_as_replaced.get(name, newest)
        recorded_created = _last_created(workloads.get(recorded, ()))
        if recorded_created and retry_created and retry_created > recorded_created:
            return newest
        return recorded

    def _was_made_again(
        self, number: int, workload: Workload, retry_created: datetime | None, earlier: Sequence[Retried]
    ) -> bool:
        """Whether this workload of an earlier attempt is newer than the last retry."""
        if retry_created and workload.created < retry_created:
            return False
        if any(retried.workload and retried.workload.uid in workload.uids for retried in earlier):
            return False  # a retry was made for it, though a record's baseWorkloads lack one that is being deleted
        if number == 0:
            # What the last record knew of, it has already weighed.
            return self._known_base_uids.isdisjoint(workload.uids)
        if retry_created:
            return workload.created > retry_created
        # The retry's workload is gone, so the recorded end of this attempt is the only time to go by.
        for retried in earlier:
            ended = retried.times.ended if retried.times else None
            if retried.attempt == number and ended and workload.created > ended:
                return True
        return False


def _last_created(workloads: Sequence[Workload]) -> datetime | None:
    return max((workload.created for workload in workloads), default=None)
