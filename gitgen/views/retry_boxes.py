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

    def box(names: Sequence[str], error: FailureGroup | None) -> Box:
        brought_along = [partner.name for partner in partners if partner.together_with in names]
        return Box([own[name] for name in names if name in own], error, brought_along)

    error_of = {name: error for error in errors for name in error.scenarios}
    boxes = []
    if has_many(record):
        boxes = [box(error.scenarios, error) for error in errors]
        one_by_one = [name for name in own if name not in error_of]
    else:
        one_by_one = list(own)
    boxes += [box([name], error_of.get(name)) for name in one_by_one]
    return [box for box in boxes if box.members]
