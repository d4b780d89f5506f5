"""Noticing that an earlier attempt's workload was made again after a retry, as an upgrade or a self-heal does.

That workload is then the newest evidence about its scenario, and decides the verdict.
"""

from collections.abc import Sequence
from datetime import datetime
from typing import NamedTuple

from gitgen.core.attribution import ByAttempt
from gitgen.core.model import Workload
from gitgen.core.records import ReleaseRecords, Retried, RetryRecord, is_for_next_run


class _Numbered(NamedTuple):
    """A workload, with the number of its attempt."""

    number: int
    workload: Workload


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

        of_earlier_attempts = self._of_attempts_before(newest, workloads)
        recorded = self._recorded_as_replaced.get(name, newest)
        has_one_made_again = any(
            number == recorded or self._was_made_again(number, workload, retry_created, earlier)
            for number, workload in of_earlier_attempts
        )
        if not has_one_made_again:
            return recorded

        # Whatever was made after that one is newer still, such as the workload of a retry that was applied late.
        latest = max(of_earlier_attempts, key=lambda one: (one.workload.created, one.number))
        is_older_than_the_retry = retry_created is not None and latest.workload.created < retry_created
        if is_older_than_the_retry or _was_retried(latest.workload, earlier):
            return newest
        return latest.number

    def _of_attempts_before(self, newest: int, workloads: ByAttempt) -> list[_Numbered]:
        """The workloads of this run's earlier attempts."""
        numbers = [number for number in workloads if number < newest and number in self._attempts]
        return [_Numbered(number, workload) for number in numbers for workload in workloads[number]]

    def _was_made_again(
        self, number: int, workload: Workload, retry_created: datetime | None, earlier: Sequence[Retried]
    ) -> bool:
        """Whether this workload of an earlier attempt is newer than the last retry."""
        if retry_created and workload.created < retry_created:
            return False
        if _was_retried(workload, earlier):
            return False  # a record's baseWorkloads do not show that for one that was being deleted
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


def _was_retried(workload: Workload, earlier: Sequence[Retried]) -> bool:
    return any(retried.workload and retried.workload.uid in workload.uids for retried in earlier)


def _last_created(workloads: Sequence[Workload]) -> datetime | None:
    return max((workload.created for workload in workloads), default=None)
