"""`gitgen cancel`: keep scenarios from being retried."""

from collections.abc import Iterable

from gitgen.assess.assess import assess
from gitgen.core.errors import UsageError
from gitgen.core.text import printable, redact, some
from gitgen.publish.publisher import Publisher
from gitgen.publish.races import again_after_a_lost_race
from gitgen.publish.result import Result, Via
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
    workspace = Workspace(scope)
    return _cancel(Publisher(workspace, workspace.one_target(), via, dry_run), frozenset(scenarios), reason)


@again_after_a_lost_race
def _cancel(publisher: Publisher, scenarios: frozenset[str], reason: str) -> Result:
    commit = publisher.catch_up(cancelling=scenarios)
    assessment = assess(publisher.workspace, publisher.target, commit)
    change = cancel_change(publisher.workspace, assessment, scenarios, reason)
    result = publisher.publish(assessment, change)
    if result.action == "pushed":
        why = f"{some(result.scenarios)} was cancelled; the next retry leaves that out."
        publisher.close_retries(why, failures_of(assessment.judgement, scenarios))
    return result
