"""What became of the retries of a run, once all the scenarios of each have ended."""

from collections import defaultdict
from collections.abc import Sequence
from datetime import datetime
from enum import IntEnum, StrEnum

from gitgen.core.failures import fails_again, signature_of
from gitgen.core.history import PastRetry
from gitgen.core.merges import change_names
from gitgen.core.model import UNDER_WAY, Cause, Frozen, State
from gitgen.core.records import Retried
from gitgen.core.timeline import Scenario, ScenarioAttempt, Timeline


class ResultKind(StrEnum):
    """How a scenario's retry ended, against the attempt that it followed. They are in the order that people read."""

    SAME_ERROR = "same-error"
    OTHER_ERROR = "other-error"
    FAILED = "failed"  # and one of the two errors is not known
    FIRST_ERROR = "first-error"  # it was run again although it had not failed
    STUCK = "stuck"
    CANCELLED = "cancelled"
    UNKNOWN = "unknown"
    PASSED = "passed"


class Evidence(IntEnum):
    """How much shows of an attempt's end. As the cluster forgets a workload, this only falls."""

    NONE = 0
    VAGUE = 1  # it was stopped or stuck, or its pod has gone
    PASS = 2  # without its pod, a test that was stopped and exited with 0 looks as if it had passed
    CAUSE = 3
    SIGNATURE = 4


class Sight(Frozen, frozen=True):
    """What one attempt's result rests on."""

    evidence: Evidence
    created: datetime | None = None  # its workload's time


def sight_of(ending: Retried | None) -> Sight:
    if ending is None or ending.state is State.MISSING:
        return Sight(Evidence.NONE)
    return Sight(_evidence(ending), ending.times.created if ending.times else None)


def _evidence(ending: Retried) -> Evidence:
    if ending.state is State.PASSED:
        return Evidence.PASS
    if ending.state is not State.FAILED or ending.cause is Cause.POD_GONE:
        return Evidence.VAGUE
    return Evidence.SIGNATURE if ending.signature else Evidence.CAUSE


class ScenarioResult(Frozen, frozen=True, kw_only=True):
    """What became of one scenario in one retry."""

    name: str
    kind: ResultKind
    ending: Retried | None
    before: Retried | None  # how the attempt ended that was retried
    next_retry: str | None  # the name of the change that ran it once more, if git holds one
    next_pull_request: str | None  # or else the one that is open, or that a person closed


class RetryResult(Frozen, frozen=True):
    """The end of the retries that one commit brought. That is one, unless it was split for its size."""

    names: tuple[str, ...]
    scenarios: tuple[ScenarioResult, ...]

    @property
    def name(self) -> str:
        """The name of its change."""
        return self.names[0]


def ended_retries(timeline: Timeline) -> list[RetryResult]:
    """The retries with no scenario left that may still run. One of which nothing at all shows is not among them."""
    change_of = change_names({retry.name: retry.commit for retry in timeline.retries})
    parts_by_change = defaultdict(list)
    for retry in timeline.retries:
        parts_by_change[change_of[retry.name]].append(retry)
    reader = _Results(timeline, {retry.attempt: change_of[retry.name] for retry in timeline.retries})
    return list(filter(None, map(reader.of, parts_by_change.values())))


class _Results:
    """Reads the results of retries from a Timeline."""

    def __init__(self, timeline: Timeline, change_of_attempt: dict[int, str]) -> None:
        self._is_finished = timeline.is_finished
        self._scenarios = {scenario.name: scenario for scenario in (*timeline.scenarios, *timeline.dropped)}
        self._change_of_attempt = change_of_attempt

    def of(self, parts: Sequence[PastRetry]) -> RetryResult | None:
        results = []
        for retry in parts:
            for past in retry.scenarios:
                scenario = self._scenarios.get(past.name)
                if scenario is None:
                    continue
                attempts = {attempt.number: attempt for attempt in scenario.attempts}
                attempt = attempts.get(retry.attempt, ScenarioAttempt(retry.attempt, None, None))
                if self._may_still_run(attempt):
                    return None
                before = attempts[past.follows].ending if past.follows in attempts else None
                results.append(self._result(scenario, attempt, before))
        if all(result.kind is ResultKind.UNKNOWN for result in results):
            return None
        return RetryResult(tuple(retry.name for retry in parts), tuple(results))

    def _may_still_run(self, attempt: ScenarioAttempt) -> bool:
        if attempt.state is State.STUCK:
            return attempt.decides and not self._is_finished
        return attempt.state in UNDER_WAY

    def _result(self, scenario: Scenario, attempt: ScenarioAttempt, before: Retried | None) -> ScenarioResult:
        kind = _kind(attempt.ending, before)
        later = [other.number for other in scenario.attempts if other.number > attempt.number]
        return ScenarioResult(
            name=scenario.name,
            kind=kind,
            ending=attempt.ending,
            before=before,
            next_retry=self._change_of_attempt.get(later[0]) if later else None,
            next_pull_request=None if later else scenario.next.pull_request,
        )


_KIND_OF_STATE = {
    State.PASSED: ResultKind.PASSED,
    State.STUCK: ResultKind.STUCK,
    State.CANCELLED: ResultKind.CANCELLED,
}


def _kind(ending: Retried | None, before: Retried | None) -> ResultKind:
    if ending is None:
        return ResultKind.UNKNOWN
    if ending.state is not State.FAILED:
        return _KIND_OF_STATE.get(ending.state, ResultKind.UNKNOWN)
    if before and before.state in (State.PASSED, State.CANCELLED):
        return ResultKind.FIRST_ERROR
    if before is None or before.cause is None or Cause.POD_GONE in (ending.cause, before.cause):
        return ResultKind.FAILED
    if fails_again(ending, [before]):
        return ResultKind.SAME_ERROR
    if ending.cause is not before.cause:
        return ResultKind.OTHER_ERROR
    are_both_known = ending.cause is not Cause.DISRUPTED and signature_of(ending) and signature_of(before)
    return ResultKind.OTHER_ERROR if are_both_known else ResultKind.FAILED
