"""What became of each index of a scenario that runs as an Indexed Job, or as one Job for each of some indexes."""

import re
from collections.abc import Collection, Iterable
from itertools import groupby
from typing import Any

from gitgen.core.model import Indexes, Workload
from gitgen.core.paths import children

_RANGE = re.compile(r"([0-9]{1,6})(?:-([0-9]{1,6}))?")
_MOST_NAMED = 10


def parse_indexes(ranges: str | None) -> frozenset[int]:
    """The indexes in text such as 1,3-5."""
    indexes: set[int] = set()
    for low, high in _RANGE.findall(ranges or ""):
        indexes.update(range(int(low), int(high or low) + 1))
    return frozenset(indexes)


def indexes_of(workloads: Iterable[Workload]) -> Indexes:
    """The indexes of one attempt's workloads together. One has passed only if it has in each that ran it."""
    parts = [workload.indexes for workload in workloads if workload.indexes]
    if not parts:
        return Indexes()
    failed = _union(part.failed for part in parts)
    unfinished = _union(part.unfinished for part in parts) - failed
    return Indexes(
        wanted=_union(part.wanted for part in parts),
        passed=_union(part.passed for part in parts) - failed - unfinished,
        failed=failed,
        unfinished=unfinished,
        failed_on=frozenset(node for part in parts for node in part.failed_on),
    )


def _union(sets: Iterable[frozenset[int]]) -> frozenset[int]:
    return frozenset[int]().union(*sets)


def account_of(workloads: Collection[Workload]) -> str | None:
    """Say how an attempt's indexes fared, as in "47 of 50 indexes passed; 3, 17 and 41 failed". None if all is well."""
    if not any(workload.indexes for workload in workloads):
        return None
    indexes = indexes_of(workloads)
    goes_on = any(workload.active for workload in workloads)
    parts = []
    if indexes.failed:
        parts.append(f"{in_words(indexes.failed)} failed")
    if indexes.unfinished and not goes_on:
        parts.append(f"{in_words(indexes.unfinished)} did not finish")
    if not parts:
        return None
    noun = "index" if len(indexes.wanted) == 1 else "indexes"
    return "; ".join([f"{len(indexes.passed):,} of {len(indexes.wanted):,} {noun} passed", *parts])


def with_account(reason: str, account: str | None) -> str:
    """A reason, followed by the account of the indexes if there is one."""
    return f"{reason}; {account}" if account else reason


def in_words(indexes: Collection[int]) -> str:
    """Name the first few indexes, with a range for three or more in a row, as in "1, 4-9 and 12"."""
    words: list[str] = []
    named_count = 0
    for _, pairs in groupby(enumerate(sorted(indexes)), key=lambda pair: pair[1] - pair[0]):
        if len(words) >= _MOST_NAMED:
            words.append(f"{len(indexes) - named_count:,} more")
            break
        row = [str(index) for _, index in pairs]
        words += [f"{row[0]}-{row[-1]}"] if len(row) > 2 else row
        named_count += len(row)
    *others, last = words
    return f"{', '.join(others)} and {last}" if others else last


def lists_indexes(value: Any, indexes: Collection[int]) -> bool:
    """Whether a value, or a part of it, holds just these numbers: as a list, or in text such as --shards=3,17."""
    numbers = {int(number) for number in re.findall(r"\b[0-9]{1,6}\b", str(value))}
    if numbers and numbers == set(indexes):
        return True
    return any(lists_indexes(child, indexes) for _, child in children(value))
