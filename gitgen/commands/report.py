"""`gitgen report`."""

from dataclasses import replace
from functools import partial

from gitgen.assess.assess import assess
from gitgen.assess.endings import to_show
from gitgen.assess.plan import plan
from gitgen.assess.reporting import pages
from gitgen.assess.reporting.recorded_runs import RecordedRuns
from gitgen.core.errors import UsageError
from gitgen.publish.open_retries import open_retries
from gitgen.views.page import Page
from gitgen.workspace.environments import Scope, Target
from gitgen.workspace.workspace import Workspace


def _from_cluster(workspace: Workspace, target: Target) -> Page:
    assessment = assess(workspace, target, workspace.repo.head(), everything=True)
    planned = plan(workspace, assessment)
    recorded = RecordedRuns.from_assessment(workspace, assessment)
    page = pages.from_cluster(recorded, assessment, planned, partial(to_show, workspace))
    return replace(page, open_pull_requests=open_retries(workspace, target) if planned.chosen else ())


def report(scope: Scope, *, run: str | None = None) -> list[Page]:
    """The metrics of the cluster's run, or with `run` (an id, or "last") of one that git holds."""
    workspace = Workspace(scope)
    targets = workspace.targets(reads_cluster=run is None)
    if run is None:
        return [_from_cluster(workspace, target) for target in targets]
    every = [RecordedRuns.from_git(workspace, target) for target in targets]
    if not any(each.runs for each in every):
        raise UsageError(f'git has no run "{run}" of {every[0].name}, and no other; leave out --run to ask the cluster')
    # An id is one release's.
    chosen = [each for each in every if run in each.runs] or every
    return [pages.from_git(each, each.find(run)) for each in chosen]
