"""An assessment and its plan, as `status` and `watch` show them."""

from gitgen.assess.assess import Assessment
from gitgen.assess.plan import Plan
from gitgen.core.judge import quota_holders
from gitgen.core.model import Cause, Output, State
from gitgen.core.policy import Decision
from gitgen.core.values import ValueChange


class ScenarioStatus(Output, frozen=True):
    name: str
    attempt: int
    state: State
    cause: Cause | None
    retry: bool
    reason: str
    earlier: tuple[str, ...]  # how each earlier attempt in this run ended
    rule: str | None
    changes: tuple[ValueChange, ...]
    notes: tuple[str, ...]
    needs_person: bool


class ReleaseStatus(Output, frozen=True):
    name: str
    environment: str
    namespace: str
    run: str | None
    scenarios: tuple[ScenarioStatus, ...]
    pull_requests: tuple[str, ...] = ()  # of retries, still open
    behind: int = 0  # commits that were fetched, and that this clone has not pulled

    @property
    def passed(self) -> bool:
        return bool(self.scenarios) and all(scenario.state is State.PASSED for scenario in self.scenarios)


def describe(assessment: Assessment, planned: Plan) -> ReleaseStatus:
    holders = [
        f"the failed {each.name} still holds Kueue quota that this retry may be waiting for. "
        f"Free it with `{each.stop_command}`"
        for each in quota_holders(assessment.judgement)
    ]

    def line(decision: Decision) -> ScenarioStatus:
        verdict = decision.verdict
        queued = verdict.attempt and verdict.workloads and verdict.outcome.state in (State.WAITING, State.STUCK)
        return ScenarioStatus(
            name=verdict.name,
            attempt=verdict.attempt,
            state=verdict.outcome.state,
            cause=verdict.outcome.cause,
            retry=decision.retry,
            reason=verdict.for_the_terminal(decision.reason),
            earlier=tuple(str(retried.cause or retried.state) for retried in verdict.earlier),
            rule=decision.rule,
            changes=decision.changes if decision.retry else (),
            needs_person=decision.needs_person,
            notes=(*decision.notes, *(holders if queued else ())),
        )

    rank = {state: index for index, state in enumerate(State)}
    lines = sorted(map(line, planned.decisions), key=lambda scenario: rank[scenario.state])
    return ReleaseStatus(
        assessment.release.name,
        assessment.target.environment.name,
        assessment.release.namespace,
        assessment.run,
        tuple(lines),
    )
