"""`gitgen why`."""

import logging
from collections.abc import Iterable

from gitgen.assess.assess import Depth, assess
from gitgen.assess.endings import JobText
from gitgen.assess.named_scenarios import pick_scenarios
from gitgen.assess.noted_failures import NotedFailures
from gitgen.assess.plan import plan
from gitgen.assess.recorded_runs import LAST_RUN, RecordedRuns, recorded_runs
from gitgen.assess.timelines import Timelines
from gitgen.core.errors import NoCluster, Unreachable, UsageError
from gitgen.core.excerpt import DEFAULT_LINES
from gitgen.core.failures import signature_of
from gitgen.core.model import State
from gitgen.core.patterns import pick
from gitgen.core.timeline import Timeline
from gitgen.publish.reviews import read_reviews
from gitgen.views.why import Explained, explain, with_trials
from gitgen.workspace.environments import Scope, Target
from gitgen.workspace.workspace import Workspace

log = logging.getLogger(__name__)


def why(
    scope: Scope, scenarios: Iterable[str] = (), *, run: str | None = None, lines: int = DEFAULT_LINES
) -> Explained:
    """The evidence for the named scenarios, or for all that have not passed.

    With `run` (an id, or "last"), or where there is no cluster to ask, it reads git alone.
    """
    names = frozenset(scenarios)
    workspace = Workspace(scope)
    target = workspace.one_target()
    if run:
        return _explain(_from_git(recorded_runs(workspace, target), run), names, lines)
    try:
        timeline = _from_cluster(workspace, target, names, lines)
    except (Unreachable, NoCluster) as error:
        recorded = recorded_runs(workspace, target)
        if not recorded.runs:
            raise
        log.warning("%s\n  So this is the last run that git holds, and may be out of date.", error)
        timeline = _from_git(recorded, LAST_RUN)
    return _explain(timeline, names, lines)


def _from_cluster(workspace: Workspace, target: Target, names: frozenset[str], lines: int) -> Timeline:
    assessment = assess(workspace, target, workspace.repo.head(), Depth.REPORT)
    assessment.warn_of_doubts()
    planned = plan(workspace, assessment, reviews=read_reviews(workspace, target, assessment.judgement))
    only = pick_scenarios(workspace, assessment, names)
    timeline = Timelines(workspace, target).live(assessment, planned, JobText.SHOWN, only=only, lines=lines)
    return NotedFailures(workspace.repo, target).added_to(timeline)


def _from_git(recorded: RecordedRuns, wanted: str) -> Timeline:
    run = recorded.find(wanted)
    if run is None:
        raise UsageError(f"git holds no run of {recorded.subject.release}; leave out --run to ask the cluster")
    return recorded.timeline(run)


def _explain(timeline: Timeline, names: frozenset[str], lines: int) -> Explained:
    release = timeline.subject.release
    where = release if timeline.read_at else f"run {timeline.run} of {release}"
    if names:
        signatures = {one.name: signature_of(one.failure) if one.failure else None for one in timeline.scenarios}
        picked = pick(names, signatures, where)
        wanted = [scenario for scenario in timeline.scenarios if scenario.name in picked]
    else:
        wanted = [scenario for scenario in timeline.scenarios if scenario.state is not State.PASSED]
    explained = explain(timeline, wanted, for_the_terminal=True, lines=lines)
    # A scenario that has passed may still fail in a trial, or call for one.
    return with_trials(explained, timeline, {one.name for one in (wanted if names else timeline.scenarios)}, lines)
