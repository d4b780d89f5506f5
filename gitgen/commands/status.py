"""`gitgen status`."""

import logging

from gitgen.assess.assess import assess
from gitgen.assess.noted_failures import NotedFailures
from gitgen.assess.plan import plan
from gitgen.assess.timelines import Timelines
from gitgen.core.text import plural
from gitgen.publish.reviews import read_reviews
from gitgen.system.background import in_background
from gitgen.views.status import ReleaseStatus, status_of
from gitgen.workspace.environments import Scope
from gitgen.workspace.workspace import Workspace

log = logging.getLogger(__name__)


def status(scope: Scope) -> list[ReleaseStatus]:
    """The verdict for each scenario, failures first, and what `retry` would do."""
    workspace = Workspace(scope)
    behind = in_background(workspace.repo.behind_upstream)
    statuses = []
    for target in workspace.targets():
        workspace.warn_of_uncommitted(target)
        assessment = assess(workspace, target, workspace.repo.head())
        assessment.warn_of_doubts()
        planned = plan(workspace, assessment, reviews=read_reviews(workspace, target, assessment.judgement))
        timeline = Timelines(workspace, target).live(assessment, planned)
        timeline = NotedFailures(workspace.repo, target).added_to(timeline)
        statuses.append(status_of(timeline, behind=behind.result()))
    if behind.result():
        log.warning("this clone is %s behind what it last fetched; run `git pull`", plural(behind.result(), "commit"))
    return statuses
