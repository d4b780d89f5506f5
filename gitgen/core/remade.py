"""Noticing that an earlier attempt's workload was made again after a retry, as an upgrade or a self-heal does.

That workload is then the newest evidence about its scenario, and decides the verdict.
"""

from collections.abc import Sequence
from datetime import datetime
from itertools import chain
from typing import NamedTuple

from gitgen.core.attribution import ByAttempt
from gitgen.core.model import Workload
from gitgen.core.record_order import saw_less
from gitgen.core.records import Record, Retried, RetryRecord, is_for_next_run
from gitgen.core.release_records import ReleaseRecords


class _Evidence(NamedTuple):
    """A workload of an attempt before the last retry, in the cluster or in a record. The greatest is the latest."""

    created: datetime
    attempt: int
    is_made_again: bool
    was_retried: bool = False


class Remade:
    """Finds, for the scenarios of one run, the attempt that has the newest evidence."""

    def __init__(self, records: ReleaseRecords) -> None:
        self._attempts = {0, *(attempt.record.attempt for attempt in records.attempts)}
        self._recorded_as_replaced = recorded_as_replaced(records)

        of_this_run = [record for record in records.in_order() if not is_for_next_run(record)]
        self._known_base_uids = frozenset(of_this_run[-1].base_workloads if of_this_run else ())

        self._replaced_at: dict[str, datetime] = {}
        for record in of_this_run:
            # A record that is made after the workload has expired no longer has its time.
            self._replaced_at.update(record.replaced_at or {})

    def newest_evidence(self, name: str, newest: int, workloads: ByAttempt, earlier: Sequence[Retried]) -> int:
        """The attempt that decides for a scenario whose last retry is number `newest`."""
        retry_created = last_created(workloads.get(newest, ()))
        recorded = self._recorded_as_replaced.get(name, newest)

        evidence = []
        if recorded != newest and name in self._replaced_at:
            evidence.append(_Evidence(self._replaced_at[name], recorded, is_made_again=True))
        for number, of_attempt in workloads.items():
            if number < newest and number in self._attempts:
                for workload in of_attempt:
                    is_made_again = number == recorded or self._was_made_again(number, workload, retry_created, earlier)
                    evidence.append(_Evidence(workload.created, number, is_made_again, _was_retried(workload, earlier)))
        if not any(one.is_made_again for one in evidence):
            return recorded

        # Whatever was made after that one is newer still, such as the workload of a retry that was applied late.
        latest = max(evidence)
        is_older_than_the_retry = retry_created is not None and latest.created < retry_created
        if is_older_than_the_retry or latest.was_retried:
            return newest
        return latest.attempt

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


def recorded_as_replaced(records: ReleaseRecords) -> dict[str, int]:
    """The scenarios whose verdict the records take from an attempt before their last retry, with its number."""
    replaced: dict[str, int] = {}
    said_by: dict[str, Record] = {}
    for record in records.in_order():
        if is_for_next_run(record):
            continue
        replaced = {name: number for name, number in replaced.items() if saw_less(record, than=said_by[name])}
        for name, number in _replaced_in(record).items():
            if name not in replaced:
                replaced[name] = number
                said_by[name] = record
        if isinstance(record, RetryRecord):
            # A retry is newer than the replaced workload that led to it.
            for retried in record.scenarios:
                replaced.pop(retried.name, None)
    return replaced


def _replaced_in(record: Record) -> dict[str, int]:
    """What one record says was replaced. A part of a split retry also lists the scenarios of the parts before it."""
    replaced = record.replaced or {}
    if not (replaced and isinstance(record, RetryRecord)):
        return replaced
    left_alone = set(chain.from_iterable(record.others.values()))
    return {name: number for name, number in replaced.items() if name in left_alone}


def _was_retried(workload: Workload, earlier: Sequence[Retried]) -> bool:
    return any(retried.workload and retried.workload.uid in workload.uids for retried in earlier)


def last_created(workloads: Sequence[Workload]) -> datetime | None:
    """When the last of these was made. None if there are none."""
    return max((workload.created for workload in workloads), default=None)
