"""`gitgen retry`. `_pipeline` is the whole way from a cluster to a commit."""

import logging
from collections.abc import Callable, Iterable
from contextlib import nullcontext

from gitgen.assess.assess import assess
from gitgen.assess.plan import plan
from gitgen.core.errors import GitgenError, UsageError
from gitgen.core.policy import Request, check_names
from gitgen.core.text import some
from gitgen.manifests.rendering import Renderer
from gitgen.publish.publisher import Publisher
from gitgen.publish.races import again_after_a_lost_race
from gitgen.publish.result import Result, Via
from gitgen.retry.change import Change, NothingToDo
from gitgen.retry.parts import build_and_check
from gitgen.retry.record import record
from gitgen.retry.request import parse_setting, parse_setting_for
from gitgen.workspace.environments import Scope
from gitgen.workspace.workspace import Workspace

log = logging.getLogger(__name__)


def retry(
    scope: Scope,
    *,
    via: Via = Via.COMMIT,
    dry_run: bool = False,
    only: Iterable[str] = (),
    skip: Iterable[str] = (),
    force: bool = False,
    settings: Iterable[str] = (),
    settings_for: Iterable[str] = (),
    chart: str | None = None,
    render: bool = True,
    on_result: Callable[[Result], object] = lambda _: None,
) -> list[Result]:
    """Commit the next retry of each release.

    One release's error is raised after the others have had their turn. `on_result` hears of those all the same.
    """
    changes = (*map(parse_setting, settings), *map(parse_setting_for, settings_for))
    request = Request(frozenset(only), frozenset(skip), force, changes, chart)
    if force and not (scope.release and request.only):
        raise UsageError("--force needs a RELEASE and --only, so that it cannot rerun more than you mean")
    if both := request.only & request.skip:
        raise UsageError(f"{some(sorted(both))} is in both --only and --skip; choose one")
    workspace = Workspace(scope)
    targets = [workspace.one_target()] if force else workspace.targets()
    if named := request.only | request.skip | {each.scenario for each in changes if each.scenario}:
        known = {
            name: None for target in targets for name in workspace.releases.get(target, workspace.repo.head()).entries
        }
        check_names(named, known, scope.release or "this environment")
    results, errors = [], []
    for target in targets:
        try:
            results.append(retry_release(Publisher(workspace, target, via, dry_run, render=render), request))
            on_result(results[-1])
        except GitgenError as error:
            errors.append(error)
    for later in errors[1:]:
        log.error("%s", later)
    if errors:
        raise errors[0]
    return results


def retry_release(publisher: Publisher, request: Request) -> Result:
    with Renderer() if publisher.render else nullcontext() as renderer:
        return _pipeline(publisher, request, renderer)


@again_after_a_lost_race
def _pipeline(publisher: Publisher, request: Request, renderer: Renderer | None) -> Result:
    workspace, target = publisher.workspace, publisher.target
    commit = publisher.catch_up(retrying=True)

    assessment = assess(workspace, target, commit, earlier_runs=True)
    assessment.check_in_step()
    request = publisher.with_open_retry(assessment, request)
    planned = plan(workspace, assessment, request, publisher.declined(assessment))
    change: Change | NothingToDo
    if planned.chosen:
        assessment.check_cluster_knows_it()
        checked = build_and_check(workspace, assessment, planned, request, renderer)
        change = record(workspace, assessment, planned, checked, request)
    else:
        change = NothingToDo(planned.why_nothing(assessment.release.name))
    return publisher.publish(assessment, change, request)
