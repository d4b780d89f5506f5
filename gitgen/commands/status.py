"""`gitgen status`."""

import logging

from msgspec.structs import replace

from gitgen.assess.assess import assess
from gitgen.assess.plan import plan
from gitgen.assess.reporting.describe import ReleaseStatus, describe
from gitgen.core.text import plural
from gitgen.publish.open_retries import open_retries
from gitgen.system.background import in_background
from gitgen.workspace.environments import Scope
from gitgen.workspace.workspace import Workspace

log = logging.getLogger(__name__)


def status(scope: Scope) -> list[ReleaseStatus]:
    """The verdict for each scenario, failures first, and what `retry` would do."""
    workspace, statuses = Workspace(scope), []
    behind = in_background(workspace.repo.behind_upstream)
    for target in workspace.targets():
        workspace.warn_of_uncommitted(target)
        assessment = assess(workspace, target, workspace.repo.head())
        planned = plan(workspace, assessment)
        waiting = open_retries(workspace, target) if planned.chosen else ()
        statuses.append(replace(describe(assessment, planned), pull_requests=waiting, behind=behind.result()))
    if behind.result():
        log.warning("this clone is %s behind what it last fetched; run `git pull`", plural(behind.result(), "commit"))
    return statuses
