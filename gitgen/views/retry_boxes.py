"""Which scenarios of a retry share a box in its pull request."""

from collections.abc import Sequence
from dataclasses import dataclass

from gitgen.core.failure_groups import FailureGroup
from gitgen.core.records import Retried, RetryRecord

MOST_WITH_OWN_BOXES = 10


@dataclass(frozen=True)
class Box:
    """The scenarios that one untick declines."""

    members: Sequence[Retried]
    error: FailureGroup | None  # None for those that were named, and had not failed
    partners: Sequence[str]  # they run only because a member does, and so leave with it


def has_many(record: RetryRecord) -> bool:
    """Whether the retry gets a box for each error, since one for each scenario would be too many to read."""
    return len(record.scenarios) > MOST_WITH_OWN_BOXES


def boxes_of(record: RetryRecord, errors: Sequence[FailureGroup]) -> list[Box]:
    """A box for each scenario, or for each error if there are many."""
    own = {retried.name: retried for retried in record.scenarios if not retried.together_with}
    partners = [retried for retried in record.scenarios if retried.together_with]
    error_of = {name: error for error in errors for name in error.scenarios}
    boxes = []
    for error in errors:
        if has_many(record) and (members := [own.pop(name) for name in error.scenarios if name in own]):
            boxes.append(Box(members, error, _partners_of(members, partners)))
    return boxes + [Box([alone], error_of.get(alone.name), _partners_of([alone], partners)) for alone in own.values()]


def _partners_of(members: Sequence[Retried], partners: Sequence[Retried]) -> list[str]:
    names = {member.name for member in members}
    return [retried.name for retried in partners if retried.together_with in names]
