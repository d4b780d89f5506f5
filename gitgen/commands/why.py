"""`gitgen why`."""

import logging
from collections.abc import Iterable
from functools import partial

from msgspec.structs import replace

from gitgen.assess.assess import assess
from gitgen.assess.endings import to_show
from gitgen.assess.plan import plan
from gitgen.assess.reporting import explain
from gitgen.assess.reporting.recorded_runs import RecordedRuns
from gitgen.core.errors import NoCluster, Unreachable, UsageError
from gitgen.core.excerpt import DEFAULT_LINES
from gitgen.core.explanations import Explained
from gitgen.core.model import State
from gitgen.core.policy import check_names
from gitgen.publish.open_retries import open_retries
from gitgen.workspace.environments import Scope, Target
from gitgen.workspace.workspace import Workspace

log = logging.getLogger(__name__)


def why(
    scope: Scope, scenarios: Iterable[str] = (), *, run: str | None = None, lines: int = DEFAULT_LINES
) -> Explained:
    """The evidence for the named scenarios, or for all that have not passed.

    With `run` (an id, or "last"), or where there is no cluster to ask, it reads git alone.
    """
    workspace, names = Workspace(scope), frozenset(scenarios)
    target = workspace.one_target()
    try:
        return _from_git(workspace, target, names, run) if run else _from_cluster(workspace, target, names, lines)
    except (Unreachable, NoCluster) as error:
        if not RecordedRuns.from_git(workspace, target).runs:
            raise
        log.warning("%s\n  So this is the last run that git holds, and may be out of date.", error)
        return _from_git(workspace, target, names, "last")


def _from_cluster(workspace: Workspace, target: Target, names: frozenset[str], lines: int) -> Explained:
    assessment = assess(workspace, target, workspace.repo.head(), everything=True)
    verdicts = {verdict.name: verdict for verdict in assessment.judgement.verdicts}
    check_names(names, verdicts, assessment.release.name)
    wanted = names or {name for name, verdict in verdicts.items() if verdict.outcome.state is not State.PASSED}
    retries = RecordedRuns.from_assessment(workspace, assessment).retries(assessment.run)
    planned = plan(workspace, assessment)
    explained = explain.from_cluster(assessment, planned, retries, wanted, partial(to_show, workspace, lines=lines))
    told = (replace(each, reason=verdicts[each.name].for_the_terminal(each.reason)) for each in explained.scenarios)
    explained = replace(explained, scenarios=tuple(told))
    chosen = {decision.verdict.name for decision in planned.chosen}
    if not (waiting := open_retries(workspace, target) if chosen else ()):
        return explained
    step = f"A retry waits for review. Merge or close {waiting[0]}, or add to it with `gitgen retry --pr`."
    scenarios = (replace(each, next=step) if each.name in chosen else each for each in explained.scenarios)
    return replace(explained, scenarios=tuple(scenarios))


def _from_git(workspace: Workspace, target: Target, names: frozenset[str], wanted: str) -> Explained:
    recorded = RecordedRuns.from_git(workspace, target)
    run = recorded.find(wanted)
    if run is None:
        raise UsageError(f"git holds no run of {recorded.name}; leave out --run to ask the cluster")
    check_names(names, recorded.runs[run].verdicts(), f"run {run} of {recorded.name}")
    return explain.from_records(recorded.context(run), run, recorded.runs, names or None)
