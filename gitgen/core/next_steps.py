"""The one next step of each scenario, from the policy's decision and what the forge knows."""

from gitgen.core.decisions import Decision
from gitgen.core.model import UNDER_WAY, State
from gitgen.core.reviews import Reviews
from gitgen.core.timeline import NextStep, Step
from gitgen.core.verdicts import Judgement, Verdict


def next_steps(decisions: list[Decision], judgement: Judgement, reviews: Reviews) -> dict[str, NextStep]:
    """By scenario, for a run that the cluster shows."""
    # There is one next retry, so any open one has to be merged or closed before another can be made.
    under_review = reviews.open[0].url if reviews.open else None
    quota_notes = _quota_notes(judgement)
    # Once the next run is committed, the verdicts are about that one.
    is_finished = judgement.finished and not judgement.restarting
    unticks = _unticks_without_effect(reviews)
    left_out = _left_out_of_the_last_retry(judgement)
    in_pull_requests = {name for retry in reviews.open for name in retry.scenarios}
    steps = {}
    for decision in decisions:
        kind = _kind(decision, is_finished=is_finished, has_open_retry=under_review is not None)
        notes = (*decision.notes, *decision.verdict.notes)
        if _is_queued_retry(decision.verdict):
            notes += quota_notes
        # The policy picks it, but its checks may have refused it, which only a retry finds out.
        if kind is Step.REVIEW and decision.verdict.name not in in_pull_requests:
            notes += ("no open pull request holds it",)
        elif kind is Step.RETRY and decision.verdict.name in left_out:
            notes += (left_out[decision.verdict.name],)
        steps[decision.verdict.name] = NextStep(
            kind,
            needs_person=decision.needs_person,
            held=decision.held,
            pull_request=under_review if kind is Step.REVIEW else decision.declined_in,
            quarantine=decision.quarantine,
            rule=decision.rule,
            changes=decision.changes if decision.retry else (),
            notes=notes,
            untick=unticks.get(decision.verdict.name),
        )
    return steps


def _left_out_of_the_last_retry(judgement: Judgement) -> dict[str, str]:
    """By scenario, a note with the reason that the retry's record gives."""
    records = [attempt.record for attempt in judgement.run.records.attempts]
    if not records:
        return {}
    last = max(records, key=lambda record: record.attempt)
    return {name: f"{last.name} left it out ({held.reason})" for held in last.held for name in held.scenarios}


def _unticks_without_effect(reviews: Reviews) -> dict[str, str]:
    """By scenario, why a retry holds it although its box is unticked."""
    unticks = {name: too_late(url) for name, url in reviews.unticked_too_late.items()}
    for retry in reviews.open:
        pending = f"its box is unticked, but {retry.url} holds it until `gitgen retry --pr` or `watch` takes it out"
        unticks.update(dict.fromkeys(retry.unticked, pending))
    return unticks


def too_late(url: str) -> str:
    """What became of an untick in a pull request that was merged before gitgen's next round."""
    return f"its box is unticked, but {url} was merged before gitgen could take it out, so that retry has it"


def _kind(decision: Decision, *, is_finished: bool, has_open_retry: bool) -> Step:
    state = decision.verdict.outcome.state
    if decision.retry:
        return Step.REVIEW if has_open_retry else Step.RETRY
    if state in UNDER_WAY:
        return Step.WAIT
    if settled := _settled_step(state, is_finished=is_finished):
        return settled
    if decision.quarantine:
        return Step.QUARANTINED
    if decision.declined_in:
        return Step.DECLINED
    if state is State.STUCK:
        return Step.MEND
    return Step.HELD if decision.held else Step.NAME_IT


def next_step_from_git(state: State | None, *, is_finished: bool) -> NextStep:
    """For a scenario that only the records speak of."""
    return NextStep(_settled_step(state, is_finished=is_finished) or Step.ASK_THE_CLUSTER)


def _settled_step(state: State | None, *, is_finished: bool) -> Step | None:
    """The step where no policy and no cluster can change it, or else None."""
    if state is State.PASSED:
        return Step.NOTHING
    if is_finished:
        return Step.NEXT_RUN
    if state is State.CANCELLED:
        return Step.STOPPED
    return None


def _is_queued_retry(verdict: Verdict) -> bool:
    is_applied_retry = verdict.attempt > 0 and bool(verdict.workloads)
    return is_applied_retry and verdict.outcome.state in (State.WAITING, State.STUCK)


def _quota_notes(judgement: Judgement) -> tuple[str, ...]:
    """A note for each failed workload that does nothing, and keeps quota that a retry may be waiting for."""
    notes = []
    for workloads in judgement.workloads.values():
        for workload in workloads:
            if workload.holds_quota and not workload.active:
                notes.append(
                    f"the failed {workload.name} still holds Kueue quota that this retry may be waiting for. "
                    f"Free it with `{workload.stop_command}`"
                )
    return tuple(notes)
