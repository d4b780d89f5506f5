"""Each scenario's verdict as git alone gives it. With a cluster, `judge` gives it instead."""

from collections.abc import Mapping

from gitgen.core.model import Frozen, Outcome, State
from gitgen.core.records import CancelRecord, is_for_next_run
from gitgen.core.release_records import ReleaseRecords
from gitgen.core.remade import recorded_as_replaced
from gitgen.core.remembered import AttemptKey, cancel_decides, if_ended, is_open, latest_cancels, may_be_stopped
from gitgen.core.text import one_line


class RecordedVerdict(Frozen, frozen=True):
    """Which attempt decides, and how it ended."""

    attempt: int
    outcome: Outcome | None  # None where no record says


def recorded_verdicts(records: ReleaseRecords, known: Mapping[AttemptKey, Outcome]) -> dict[str, RecordedVerdict]:
    """By scenario, for the records of one run. `known` is what they remember."""
    own_events = tuple(event for event in records.events if not is_for_next_run(event))
    records = ReleaseRecords(records.attempts, own_events)
    cancels = latest_cancels(records)
    removals = _removals_by_a_person(records)
    is_over = records.has_finish or records.has_start
    verdicts = {}
    for name, number in _deciding_attempts(records, known).items():
        outcome = if_ended(known.get((name, number)))
        if is_open(outcome) and not is_over:
            outcome = None  # one that was stuck may have started since
        outcome = _after_any_stop(number, outcome, cancels.get(name), removals.get(number))
        verdicts[name] = RecordedVerdict(number, outcome)
    return verdicts


def _after_any_stop(
    number: int, outcome: Outcome | None, cancel: CancelRecord | None, removal: Outcome | None
) -> Outcome | None:
    """The outcome of an attempt, or `cancelled` if a person has cancelled its scenario or removed its retry."""
    if not may_be_stopped(outcome):
        return outcome
    if cancel and cancel_decides(cancel, number, outcome):
        return Outcome(State.CANCELLED, one_line(cancel.reason))
    if removal and not is_open(outcome):
        return removal
    return outcome


def _deciding_attempts(records: ReleaseRecords, known: Mapping[AttemptKey, Outcome]) -> dict[str, int]:
    """Each scenario's newest attempt, or the earlier one whose workload a record saw made again."""
    deciding: dict[str, int] = {}
    for name, number in known:
        deciding[name] = max(number, deciding.get(name, 0))
    for attempt in records.attempts:
        deciding.update(dict.fromkeys(sorted(attempt.scenarios), attempt.record.attempt))
    return deciding | recorded_as_replaced(records)


def _removals_by_a_person(records: ReleaseRecords) -> dict[int, Outcome]:
    """By attempt, the verdict on each retry that a person has taken out of git."""
    if records.has_finish:
        # `finish` removes retries too, and its record says which a person had removed before.
        return {}
    return {
        attempt.record.attempt: removal_outcome(attempt.record.name, attempt.removed_by)
        for attempt in records.attempts
        if attempt.removed_by
    }


def removal_outcome(retry: str, commit: str) -> Outcome:
    """The verdict on the scenarios of a retry that a person removed in this commit."""
    return Outcome(State.CANCELLED, f"{retry} was removed in commit {commit[:7]}")
