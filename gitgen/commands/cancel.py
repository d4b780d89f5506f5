"""`gitgen cancel`: keep scenarios from being retried."""

from collections.abc import Iterable

from gitgen.assess.assess import assess
from gitgen.assess.named_scenarios import pick_scenarios
from gitgen.core.errors import UsageError
from gitgen.core.text import printable, redact, some
from gitgen.publish.merged_pulls import with_merged_pull_requests
from gitgen.publish.registry import publisher_for
from gitgen.publish.result import Action, Result, Via
from gitgen.runs.cancel import cancel_change, failures_of
from gitgen.workspace.environments import Scope
from gitgen.workspace.workspace import Workspace


def cancel(
    scope: Scope, scenarios: Iterable[str], reason: str, *, via: Via = Via.COMMIT, dry_run: bool = False
) -> Result:
    """Commit "do not retry these in this run". It stops nothing that runs."""
    reason = redact(printable(reason)).strip()
    if not reason:
        raise UsageError("give a --reason, for whoever reads the history")
    words = frozenset(scenarios)
    workspace = Workspace(scope)
    target = workspace.one_target()
    publisher = publisher_for(workspace, target, via, dry_run=dry_run)

    def steps() -> Result:
        commit = publisher.catch_up(cancelling=words)
        assessment = assess(workspace, target, commit)
        names = pick_scenarios(workspace, assessment, words)
        change = cancel_change(workspace, with_merged_pull_requests(workspace, assessment), names, reason)
        result = publisher.publish(assessment, change)
        if result.action is Action.PUSHED:
            why = f"{some(result.scenarios)} was cancelled; the next retry leaves that out."
            publisher.close_retries(why, failures_of(assessment.judgement, names))
        return result

    return publisher.run(steps)
