"""What unticking a box does to a retry's record, and what the records then keep out of later retries."""

from collections.abc import Iterable, Iterator, Mapping, Sequence

from msgspec.structs import replace

from gitgen.core.differences import Difference, Origin
from gitgen.core.failure_keys import failure_keys
from gitgen.core.records import Declined, RetryRecord
from gitgen.core.verdicts import Judgement, Verdict


def declined_among(left_out: Iterable[Verdict], run: str, unticked: Mapping[str, str]) -> Iterator[Declined]:
    """Those of the failures that a person unticked. `unticked` has the pull request for each such key."""
    if not unticked:
        return
    for verdict in left_out:
        if keys := failure_keys(verdict, run) & unticked.keys():
            yield Declined(verdict.name, min(keys), unticked[min(keys)])


def recorded_unticks(judgement: Judgement) -> dict[str, str]:
    """By failure key, the pull request in which it was unticked, as the run's records have it."""
    return unticks_in(attempt.record for attempt in judgement.run.records.attempts)


def unticks_in(records: Iterable[RetryRecord]) -> dict[str, str]:
    """By failure key, the pull request in which these records say that it was unticked."""
    return {declined.failure: declined.pull_request for record in records for declined in record.declined}


def as_reviewed(rebuilt: RetryRecord, reviewed: Sequence[RetryRecord], *, is_edited: bool) -> RetryRecord:
    """The record of a retry that was built again only to take scenarios out, with all that the old one knew.

    Pods may have gone since, and gitgen must not pass a person's edit off as its own.
    """
    old = next((part for part in reviewed if part.name == rebuilt.name), reviewed[0])
    names = {retried.name for retried in rebuilt.scenarios}
    record = replace(
        rebuilt,
        scenarios=tuple(retried for part in reviewed for retried in part.scenarios if retried.name in names),
        changes=old.changes,
        by_hand=old.by_hand,
        set_by_hand=old.set_by_hand,
        overrides=old.overrides,
    )
    if not is_edited:
        return record
    explained = [difference for difference in old.differences if difference.source is not Origin.UNEXPLAINED]
    unexplained = [difference for difference in rebuilt.differences if difference.source is Origin.UNEXPLAINED]
    differences = (*_kept_for(names, explained), *unexplained)
    return replace(record, differences=differences, values_blob=old.values_blob, other_blobs=old.other_blobs)


def _kept_for(names: set[str], differences: Iterable[Difference]) -> Iterator[Difference]:
    for difference in differences:
        if scenarios := tuple(name for name in difference.scenarios if name in names):
            yield replace(difference, scenarios=scenarios)
