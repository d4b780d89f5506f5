"""What the records of one run remember of each attempt, once its workloads may be gone."""

from collections.abc import Iterator

from gitgen.core.model import UNDER_WAY, Cause, Outcome, State, Workload
from gitgen.core.record_order import saw_less
from gitgen.core.records import CancelRecord, Record, Retried, RetryRecord, RunRecord
from gitgen.core.release_records import ReleaseRecords

AttemptKey = tuple[str, int]  # a scenario's name, and the number of an attempt


def remembered(records: ReleaseRecords) -> dict[AttemptKey, Outcome]:
    """The last state that was recorded for each attempt. The outcomes have no reason."""
    known: dict[AttemptKey, Outcome] = {}
    failed_in: dict[AttemptKey, Record] = {}
    for record, key, outcome in _all_that_was_said(records):
        if adds_nothing(outcome, known.get(key)):
            continue
        if outcome.state is State.FAILED:
            failed_in[key] = record
        elif outcome.state is State.PASSED and key in failed_in and _pass_is_older(record, failed_in[key], key):
            continue
        known[key] = outcome
    return known


def _pass_is_older(of_pass: Record, of_failure: Record, key: AttemptKey) -> bool:
    """Whether a pass came before a failure of the same attempt, though its record stands after that one's.

    The workload was made again, and the two records were made side by side.
    """
    if saw_less(of_pass, than=of_failure):
        return True
    # With no new workload to show for it, the record has only copied the pass from an earlier one.
    _, attempt = key
    return attempt == 0 and set(of_pass.base_workloads).issubset(of_failure.base_workloads)


class RecordedFailures:
    """Tells a workload whose failure git holds from one that was made in its place."""

    def __init__(self, records: ReleaseRecords) -> None:
        endings = [past.ending for past in records.endings() if _is_explained_failure(past.ending)]
        self._named_uids = {ending.workload.uid for ending in endings if ending.workload}
        # A list of verdicts names no workload, but its record has those of the base.
        self._base_uids: dict[AttemptKey, tuple[str, ...]] = {}
        for record, key, outcome in _all_that_was_said(records):
            if _is_explained_failure(outcome):
                self._base_uids[key] = record.base_workloads

    def include(self, key: AttemptKey, workload: Workload) -> bool:
        """Whether a record proves that this very workload of an attempt failed by itself."""
        base_uids = self._base_uids.get(key, ())
        return any(uid in self._named_uids or uid in base_uids for uid in workload.uids)


def _is_explained_failure(outcome: Outcome | Retried) -> bool:
    return outcome.state is State.FAILED and outcome.cause is not Cause.POD_GONE


def _all_that_was_said(records: ReleaseRecords) -> Iterator[tuple[Record, AttemptKey, Outcome]]:
    """What each record says of each attempt, oldest first."""
    newest_attempt: dict[str, int] = {}
    scenarios_of = {attempt.record.attempt: attempt.scenarios for attempt in records.attempts}
    for record in records.in_order():
        for key, outcome in _said_in(record, newest_attempt).items():
            yield record, key, outcome
        if isinstance(record, RetryRecord):
            newest_attempt.update(dict.fromkeys(scenarios_of[record.attempt], record.attempt))


def _said_in(record: RetryRecord | RunRecord, newest_attempt: dict[str, int]) -> dict[AttemptKey, Outcome]:
    """What one record says. Its lists of verdicts are about each scenario's newest attempt at that time."""
    verdicts = record.others if isinstance(record, RetryRecord) else record.verdicts
    replaced = record.replaced or {}
    said = {}
    for verdict_key, names in verdicts.items():
        outcome = _parse_verdict_key(verdict_key)
        for name in names:
            number = replaced.get(name, newest_attempt.get(name, 0))
            said[name, number] = outcome
    retried = record.scenarios if isinstance(record, RetryRecord) else ()
    for ending in (*record.ended_since, *retried):
        said[ending.name, ending.attempt] = Outcome(ending.state, "", ending.cause)
    return said


def _parse_verdict_key(key: str) -> Outcome:
    state, _, cause = key.partition("/")
    if cause == Cause.SILENT:
        return Outcome(State.RUNNING, "")  # it was, and so it may have ended in any way since
    return Outcome(State(state), "", Cause(cause) if cause else None)


def adds_nothing(later: Outcome | Retried, earlier: Outcome | Retried | None) -> bool:
    """Whether a later sight shows only that the evidence of a known result has gone."""
    is_vague = later.state in (State.MISSING, State.CANCELLED) or later.cause is Cause.POD_GONE
    return is_vague and earlier is not None and earlier.state in (State.PASSED, State.FAILED)


def if_ended(outcome: Outcome | None) -> Outcome | None:
    """A recorded outcome, unless it is "running" or "waiting", which is old news."""
    if outcome is None or outcome.state in UNDER_WAY:
        return None
    return outcome


def is_open(recorded: Outcome | Retried | None) -> bool:
    """Whether an attempt may have ended otherwise since this was recorded. One that was stuck may have started."""
    return recorded is None or recorded.state in UNDER_WAY or recorded.state is State.STUCK


def may_be_stopped(outcome: Outcome | None) -> bool:
    """Whether a cancel or a revert can be the verdict on an attempt. Neither takes a pass away."""
    return outcome is None or outcome.state is not State.PASSED


def cancel_decides(cancel: CancelRecord, attempt: int, outcome: Outcome | None) -> bool:
    """Whether a cancel is the verdict on a deciding attempt that may be stopped. None is an unknown outcome."""
    if attempt <= cancel.after_attempt:
        return True
    # A forced retry sets the cancel aside only for as long as it may be under way.
    return if_ended(outcome) is not None


def latest_cancels(records: ReleaseRecords) -> dict[str, CancelRecord]:
    """The last cancel of each scenario that has one."""
    cancels = [event for event in records.events if isinstance(event, CancelRecord)]
    latest = {}
    for cancel in sorted(cancels, key=lambda cancel: cancel.after_attempt):
        latest.update(dict.fromkeys(cancel.scenarios, cancel))
    return latest
