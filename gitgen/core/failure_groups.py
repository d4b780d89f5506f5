"""Grouping failures by their error, and telling whether that error is new."""

from collections import defaultdict
from collections.abc import Iterable, Sequence
from dataclasses import dataclass

from gitgen.core.failures import TOLD_BY_THE_JOB, fails_again, signature_of
from gitgen.core.model import Cause, Output, verdict_text
from gitgen.core.records import Retried
from gitgen.core.release_records import RecordedEnding
from gitgen.core.text import plural, some

_MOST_REASONS = 3


class FailureGroup(Output, frozen=True):
    """The scenarios that failed with one error."""

    signature: str | None  # None where no message or log could be read
    cause: Cause | None
    reason: str  # or the first few, where they differ, as exit codes may
    line: str | None
    scenarios: tuple[str, ...]
    seen: str  # whether it is new, in words
    is_new: bool | None  # None where the records cannot tell
    repeated: tuple[str, ...]  # the scenarios whose previous attempt failed in the same way

    @property
    def summary(self) -> str:
        return self.line or self.reason


@dataclass(frozen=True)
class _Novelty:
    words: str
    is_new: bool | None


def grouped(endings: Iterable[Retried], run: str, recorded: Sequence[RecordedEnding]) -> list[FailureGroup]:
    """Group the failures among the endings of a run, the largest group first. `recorded` are those of every run."""
    by_error: dict[str, list[Retried]] = defaultdict(list)
    for ending in endings:
        if ending.cause:
            by_error[signature_of(ending) or _reason(ending)].append(ending)

    of_this_run: dict[str, list[Retried]] = defaultdict(list)
    for past in recorded:
        if past.run == run:
            of_this_run[past.ending.name].append(past.ending)

    groups = []
    for members in sorted(by_error.values(), key=len, reverse=True):
        first = members[0]
        newest_attempt = max(member.attempt for member in members)
        novelty = _novelty(signature_of(first), run, _failures_before(recorded, run, newest_attempt))
        group = FailureGroup(
            signature=signature_of(first),
            cause=first.cause,
            reason=some(list(dict.fromkeys(map(_reason, members))), _MOST_REASONS),
            line=first.line,
            scenarios=tuple(member.name for member in members),
            seen=novelty.words,
            is_new=novelty.is_new,
            repeated=tuple(member.name for member in members if fails_again(member, of_this_run[member.name])),
        )
        groups.append(group)
    return groups


def _reason(ending: Retried) -> str:
    """A `start` or a cancel records verdicts alone, so a failure that only one of those knows has no reason."""
    return ending.reason or f"{verdict_text(ending.state, ending.cause)}, with no evidence on record"


def _failures_before(recorded: Sequence[RecordedEnding], run: str, attempt: int) -> list[RecordedEnding]:
    """The recorded failures of earlier runs, and of this run's earlier attempts. A run's id starts with its time."""
    return [past for past in recorded if past.ending.cause and (past.run, past.ending.attempt) < (run, attempt)]


def _novelty(signature: str | None, run: str, before: Sequence[RecordedEnding]) -> _Novelty:
    """Whether an error with this signature is among the failures before it."""
    if signature is None:
        return _Novelty("no signature", None)

    same = [past for past in before if signature_of(past.ending) == signature]
    attempts = sorted({past.ending.attempt for past in same if past.run == run})
    other_runs = {past.run for past in same if past.run != run}
    places = []
    if attempts:
        places.append(f"attempt {', '.join(map(str, attempts))}")
    if other_runs:
        places.append(plural(len(other_runs), "earlier run"))
    if places:
        return _Novelty(f"seen in {' and in '.join(places)}", False)

    unsigned = [past for past in before if past.ending.signature is None and past.ending.cause in TOLD_BY_THE_JOB]
    if unsigned:
        return _Novelty(f"not seen before, though {plural(len(unsigned), 'earlier failure')} left no signature", None)
    return _Novelty("new", True)


def count_of(groups: Sequence[FailureGroup]) -> str:
    """Count failures and errors in words, such as "200 failures: 3 distinct errors"."""
    total = sum(len(group.scenarios) for group in groups)
    distinct = sum(1 for group in groups if group.signature)
    untold = sum(len(group.scenarios) for group in groups if not group.signature)
    failures = plural(total, "failure")
    if not distinct:
        return f"{failures}, with no message or log"
    if total == 1:
        return failures
    errors = f"{failures}: {plural(distinct, 'distinct error')}"
    return f"{errors}, and {untold:,} that left no message or log" if untold else errors
