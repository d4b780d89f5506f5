"""`gitgen gate`."""

import logging
from collections.abc import Iterable

from gitgen.assess.assess import Depth, assess
from gitgen.assess.endings import JobText
from gitgen.assess.plan import plan
from gitgen.assess.recorded_runs import recorded_runs
from gitgen.assess.timelines import Timelines
from gitgen.core.baselines import with_figures
from gitgen.core.errors import UsageError
from gitgen.core.findings import FindingKind
from gitgen.core.gate import Demands, Gate, gate_of
from gitgen.core.images import parse_image
from gitgen.core.text import plural
from gitgen.core.timeline import Timeline
from gitgen.publish.pending_starts import with_start_under_review
from gitgen.publish.upstream import Upstream
from gitgen.workspace.environments import Scope, Target
from gitgen.workspace.workspace import Workspace

log = logging.getLogger(__name__)


def gate(
    scope: Scope,
    *,
    run: str | None = None,
    images: Iterable[str] = (),
    allow: Iterable[str] = (),
    strict: bool = False,
) -> Gate:
    """Whether the cluster's run shows the build to be good, or with `run` (an id, or "last") one that git holds."""
    demands = Demands(tuple(map(parse_image, images)), frozenset(map(_parse_kind, allow)), strict)
    workspace = Workspace(scope)
    target = workspace.one_target(reads_cluster=run is None)
    if behind := workspace.repo.behind_upstream():
        log.warning("this clone is %s behind what it last fetched; run `git pull`", plural(behind, "commit"))
    timeline = _from_cluster(workspace, target) if run is None else _from_git(workspace, target, run)
    if any(retry.commit is None for retry in timeline.retries):
        log.warning("this clone is shallow, so it may not show every edit of a retry; run `git fetch --unshallow`")
    return gate_of(timeline, demands)


def _from_cluster(workspace: Workspace, target: Target) -> Timeline:
    workspace.warn_of_uncommitted(target)
    assessment = assess(workspace, target, workspace.repo.head(), Depth.REPORT)
    assessment.warn_of_unread()
    timelines = Timelines(workspace, target)
    timeline = timelines.live(assessment, plan(workspace, assessment), JobText.PUBLISHED)
    timeline = with_start_under_review(timeline, Upstream(workspace, target), assessment)
    return with_figures(timeline, timelines.before(assessment) if timeline.subject.figures else ())


def _from_git(workspace: Workspace, target: Target, run: str) -> Timeline:
    recorded = recorded_runs(workspace, target)
    timeline = recorded.named(run)
    return with_figures(timeline, recorded.before(timeline.run) if timeline.subject.figures else ())


def _parse_kind(text: str) -> FindingKind:
    try:
        return FindingKind(text)
    except ValueError:
        raise UsageError(f'no finding is of the kind "{text}"; give --allow one of {", ".join(FindingKind)}') from None
