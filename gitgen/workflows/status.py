"""`gitgen status`."""

from gitgen.core.model import Cause, State
from gitgen.core.past import Shown
from gitgen.core.policy import Decision
from gitgen.core.values import Change, changes
from gitgen.workflows.planning import Plan, plan
from gitgen.workflows.survey import Survey, survey
from gitgen.workflows.workspace import Scope, Workspace


class ScenarioStatus(Shown, frozen=True):
    name: str
    attempt: int
    state: State
    cause: Cause | None
    retry: bool
    reason: str
    earlier: tuple[str, ...]  # how each earlier attempt in this run ended
    rule: str | None
    changes: tuple[Change, ...]
    notes: tuple[str, ...]


class ReleaseStatus(Shown, frozen=True):
    name: str
    environment: str
    namespace: str
    run: str | None
    scenarios: tuple[ScenarioStatus, ...]

    @property
    def passed(self) -> bool:
        return all(scenario.state is State.PASSED for scenario in self.scenarios)


def describe(found: Survey, planned: Plan) -> ReleaseStatus:
    def line(decision: Decision) -> ScenarioStatus:
        verdict = decision.verdict
        return ScenarioStatus(
            verdict.name,
            verdict.attempt,
            verdict.outcome.state,
            verdict.outcome.cause,
            decision.retry,
            decision.reason,
            tuple(str(retried.cause or retried.state) for retried in verdict.earlier),
            decision.rule,
            changes(planned.carried.entries[verdict.name], decision.entry) if decision.retry else (),
            decision.notes,
        )

    rank = {state: index for index, state in enumerate(State)}
    lines = sorted(map(line, planned.decisions), key=lambda scenario: rank[scenario.state])
    return ReleaseStatus(
        found.release.name, found.target.environment.name, found.release.namespace, found.run, tuple(lines)
    )


def status(scope: Scope) -> list[ReleaseStatus]:
    """The verdict for each scenario, failures first, and what `retry` would do."""
    workspace, statuses = Workspace(scope), []
    for target in workspace.targets():
        workspace.warn_of_uncommitted(target)
        found = survey(workspace, target, workspace.repo.head())
        statuses.append(describe(found, plan(workspace, found)))
    return statuses
