"""Putting together the scenarios of a Timeline: each one's verdict, its attempts and its next step."""

from collections.abc import Collection, Iterable, Mapping, Sequence

from msgspec.structs import replace

from gitgen.core.attempts import RunAttempts
from gitgen.core.failures import ending_of, fails_again
from gitgen.core.history import PastRetry
from gitgen.core.indexes import account_of, with_account
from gitgen.core.known_errors import recorded_as_covered
from gitgen.core.model import UNKNOWN, Cause, Outcome, State
from gitgen.core.next_steps import next_step_from_git
from gitgen.core.recorded_verdicts import recorded_verdicts
from gitgen.core.records import CancelRecord, Retried
from gitgen.core.release_records import ReleaseRecords
from gitgen.core.remembered import latest_cancels
from gitgen.core.text import one_line
from gitgen.core.timeline import NextStep, Scenario, ScenarioAttempt
from gitgen.core.verdicts import Judgement, Verdict


def judged_attempts(judgement: Judgement, attempts: RunAttempts) -> dict[str, tuple[ScenarioAttempt, ...]]:
    """The attempts of each scenario that has a verdict from the cluster."""
    # Once the next run is committed the verdicts are about that one, and the records speak for these attempts.
    of_old_run = recorded_verdicts(judgement.run.records, attempts.remembered) if judgement.restarting else {}
    by_scenario = {}
    for verdict in judgement.verdicts:
        deciding = of_old_run.get(verdict.name, verdict)
        by_scenario[verdict.name] = attempts.of(verdict.name, deciding.attempt, deciding.outcome)
    return by_scenario


def judged_scenarios(judgement: Judgement, attempts: RunAttempts, steps: Mapping[str, NextStep]) -> list[Scenario]:
    """The scenarios of a run that the cluster shows, in the order of the values."""
    attempts_of = judged_attempts(judgement, attempts)
    cancels = latest_cancels(judgement.run.records)
    scenarios = []
    for verdict in judgement.verdicts:
        own_attempts = attempts_of[verdict.name]
        failure = _failure(verdict, own_attempts, is_restarting=judgement.restarting)
        retried_after = attempts.retried_after(verdict.name, _deciding(own_attempts).number)
        workloads = () if judgement.restarting else verdict.workloads
        scenario = Scenario(
            name=verdict.name,
            state=verdict.outcome.state,
            cause=verdict.outcome.cause,
            reason=with_account(verdict.outcome.reason, account_of(workloads)),
            attempt=verdict.attempt,
            attempts=own_attempts,
            next=steps[verdict.name],
            created=min((workload.created for workload in workloads), default=None),
            retried_after=retried_after,
            failure=failure,
            fails_again=_fails_again(failure, retried_after),
            cancel_reason=_cancel_reason(verdict.outcome, cancels.get(verdict.name)),
            quarantine=steps[verdict.name].quarantine,
            trouble=verdict.trouble,
        )
        scenarios.append(scenario)
    return scenarios


def judged_failures(judgement: Judgement, attempts: RunAttempts) -> list[Retried]:
    """The evidence for each verdict that has a cause."""
    attempts_of = judged_attempts(judgement, attempts)
    failures = [_failure(one, attempts_of[one.name], is_restarting=judgement.restarting) for one in judgement.verdicts]
    return [failure for failure in failures if failure]


def recorded_scenarios(records: ReleaseRecords, attempts: RunAttempts, names: Collection[str]) -> list[Scenario]:
    """These scenarios of a run, as git alone knows them."""
    if not names:
        return []
    verdicts = recorded_verdicts(records, attempts.remembered)
    cancels = latest_cancels(records)
    is_finished = records.has_finish
    quarantined = recorded_as_covered(records)

    scenarios = []
    for name in names:
        if name not in verdicts:
            continue
        verdict = verdicts[name]
        retried_after = attempts.retried_after(name, verdict.attempt)
        outcome = verdict.outcome
        own_attempts = attempts.of(name, verdict.attempt, outcome)
        ending = _deciding(own_attempts).ending
        failure = ending if outcome and outcome.cause else None
        state = outcome.state if outcome else None
        scenario = Scenario(
            name=name,
            state=state,
            cause=outcome.cause if outcome else None,
            reason=_recorded_reason(outcome, ending),
            attempt=verdict.attempt,
            attempts=own_attempts,
            next=next_step_from_git(state, is_finished=is_finished),
            retried_after=retried_after,
            failure=failure,
            fails_again=_fails_again(failure, retried_after),
            cancel_reason=_cancel_reason(outcome, cancels.get(name)),
            quarantine=quarantined.get(name) if state is not State.PASSED else None,
        )
        scenarios.append(scenario)
    return scenarios


def with_outcomes(retries: Sequence[PastRetry], scenarios: Iterable[Scenario]) -> list[PastRetry]:
    """The retries, each with what became of its scenarios."""
    attempts = {}
    for scenario in scenarios:
        for attempt in scenario.attempts:
            attempts[scenario.name, attempt.number] = attempt

    completed = []
    for retry in retries:
        ran = []
        for past in retry.scenarios:
            known = attempts.get((past.name, retry.attempt), ScenarioAttempt(retry.attempt, None, None))
            ran.append(replace(past, outcome=str(known.state or UNKNOWN), outcome_cause=known.cause))
        completed.append(replace(retry, scenarios=tuple(ran)))
    return completed


def _deciding(attempts: Sequence[ScenarioAttempt]) -> ScenarioAttempt:
    return next(attempt for attempt in attempts if attempt.decides)


def _failure(verdict: Verdict, attempts: Sequence[ScenarioAttempt], *, is_restarting: bool) -> Retried | None:
    """The evidence for a verdict that has a cause."""
    if verdict.outcome.cause is None:
        return None
    if is_restarting:
        return ending_of(verdict.name, verdict.attempt, verdict.outcome, workload=None, log=None, lines=0)
    if verdict.outcome.cause is Cause.SILENT:  # its workload shows nothing amiss
        return ending_of(verdict.name, verdict.attempt, verdict.outcome, verdict.workload, log=None, lines=0)
    return _deciding(attempts).ending


def _fails_again(failure: Retried | None, earlier: Sequence[Retried | None]) -> bool:
    return failure is not None and fails_again(failure, [ending for ending in earlier if ending])


def _cancel_reason(verdict: Outcome | None, cancel: CancelRecord | None) -> str | None:
    if cancel and verdict and verdict.state is State.CANCELLED:
        return one_line(cancel.reason)
    return None


def _recorded_reason(verdict: Outcome | None, ending: Retried | None) -> str:
    if verdict is None:
        return "no record says how it ended"
    if verdict.reason:
        return verdict.reason
    if ending and ending.state is verdict.state and ending.reason:
        return ending.reason
    return "as recorded"
