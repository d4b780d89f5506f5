"""`gitgen report`."""

from datetime import UTC, datetime

from gitgen.assess.assess import Depth, assess
from gitgen.assess.endings import JobText
from gitgen.assess.noted_failures import NotedFailures
from gitgen.assess.plan import plan
from gitgen.assess.recorded_runs import RecordedRuns, recorded_runs
from gitgen.assess.timelines import Timelines
from gitgen.core.errors import UsageError
from gitgen.publish.pending_starts import with_start_under_review
from gitgen.publish.reviews import read_reviews
from gitgen.publish.upstream import Upstream
from gitgen.views.report.page import Page, page_of
from gitgen.workspace.environments import Scope, Target
from gitgen.workspace.workspace import Workspace


def report(scope: Scope, *, run: str | None = None) -> list[Page]:
    """The metrics of the cluster's run, or with `run` (an id, or "last") of one that git holds."""
    workspace = Workspace(scope)
    targets = workspace.targets(reads_cluster=run is None)
    if run is None:
        return [_from_cluster(workspace, target) for target in targets]

    releases = [recorded_runs(workspace, target) for target in targets]
    if not any(recorded.runs for recorded in releases):
        name = releases[0].subject.release
        raise UsageError(f'git has no run "{run}" of {name}, and no other; leave out --run to ask the cluster')
    # An id is one release's.
    having_the_run = [recorded for recorded in releases if recorded.has(run)]
    return [_from_git(recorded, run) for recorded in having_the_run or releases]


def _from_cluster(workspace: Workspace, target: Target) -> Page:
    assessment = assess(workspace, target, workspace.repo.head(), Depth.REPORT)
    assessment.warn_of_doubts()
    planned = plan(workspace, assessment, reviews=read_reviews(workspace, target, assessment.judgement))
    timelines = Timelines(workspace, target)
    timeline = timelines.live(assessment, planned, JobText.SHOWN)
    timeline = NotedFailures(workspace.repo, target).added_to(timeline)
    timeline = with_start_under_review(timeline, Upstream(workspace, target), assessment)
    return page_of(timeline, timelines.before(assessment), made=datetime.now(UTC))


def _from_git(recorded: RecordedRuns, wanted: str) -> Page:
    timeline = recorded.named(wanted)
    return page_of(timeline, recorded.before(timeline.run), made=datetime.now(UTC))
