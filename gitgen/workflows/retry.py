"""`gitgen retry`."""

import logging
from collections.abc import Callable, Iterable
from contextlib import nullcontext

from gitgen.core.errors import GitgenError, Unavailable, UsageError
from gitgen.core.model import State, tally
from gitgen.core.paths import parse_path
from gitgen.core.policy import Request, Setting, check_names
from gitgen.core.text import some
from gitgen.delivery.rendering import Renderer
from gitgen.system.scalars import resolve
from gitgen.system.yaml_read import load_all
from gitgen.workflows.desk import failure_keys
from gitgen.workflows.drafting import Drafter
from gitgen.workflows.planning import Declined, Plan, plan
from gitgen.workflows.proposal import Proposal, Result, Via
from gitgen.workflows.publishing import Publisher
from gitgen.workflows.recording import proposal_of, record_of
from gitgen.workflows.survey import Survey, survey
from gitgen.workflows.workspace import Scope, Workspace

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
    chart: str | None = None,
    render: bool = True,
    on_result: Callable[[Result], object] = lambda _: None,
) -> list[Result]:
    """Commit the next retry of each release.

    One release's error is raised after the others have had their turn. `on_result` hears of those all the same.
    """
    request = Request(frozenset(only), frozenset(skip), force, tuple(map(_setting, settings)), chart)
    if force and not (scope.release and request.only):
        raise UsageError("--force needs a RELEASE and --only, so that it cannot rerun more than you mean")
    if both := request.only & request.skip:
        raise UsageError(f"{some(sorted(both))} is in both --only and --skip; choose one")
    workspace = Workspace(scope)
    targets = [workspace.one_target()] if force else workspace.targets()
    if request.only or request.skip:
        known = {name: None for target in targets for name in workspace.release(target, workspace.repo.head()).entries}
        check_names(request.only | request.skip, known, scope.release or "this environment")
    results, errors = [], []
    for target in targets:
        try:
            results.append(retry_release(Publisher(workspace, target, via, dry_run), request, render=render))
            on_result(results[-1])
        except GitgenError as error:
            errors.append(error)
    for later in errors[1:]:
        log.error("%s", later)
    if errors:
        raise errors[0]
    return results


def retry_release(publisher: Publisher, request: Request, *, render: bool) -> Result:
    workspace, target = publisher.workspace, publisher.target

    def propose(commit: str) -> tuple[Survey, Proposal | str]:
        release = workspace.release(target, commit)
        if renderer:
            renderer.start(release.site.checkout, release.base)  # while the cluster is read
        found = survey(workspace, target, commit)
        found.check_not_behind()
        planned = plan(workspace, found, request, declined_in(publisher, found))
        if not planned.chosen:
            return found, _why_nothing(found, planned)
        try:
            drafted = Drafter(workspace, found, planned, request, renderer).draft()
        except Unavailable as error:
            raise (
                Unavailable(f"{error}\n  --no-render goes on without that check, and says so in the record.")
                if renderer
                else error
            ) from None
        record = record_of(found, planned, drafted, request, rendered=bool(renderer))
        return found, proposal_of(workspace, found, planned, drafted, record)

    with Renderer() if render else nullcontext() as renderer:
        return publisher.publish(propose, retrying=True, sweeps=not (request.only or request.skip))


def declined_in(publisher: Publisher, found: Survey) -> Declined | None:
    began = min((workload.created for workload in found.judgement.workloads.get(0, ())), default=None)
    if publisher.desk is None:
        return None
    declined, run = publisher.desk.declined(began), found.judgement.run.id
    return lambda v: declined(failure_keys(v, run), v.workload.times.ended if v.workload else None)


def _setting(text: str) -> Setting:
    path, equals, value = text.partition("=")
    if not equals:
        raise UsageError(f'--set takes PATH=VALUE, such as memory=1Gi or /image.tag=v2, not "{text}"')
    # Lists, maps and quoted text are YAML. Anything else is one plain value, even with a colon or a hash in it.
    if value.startswith(("[", "{", '"', "'")) and not value.startswith("{{"):
        parsed = load_all(value, f"--set {path}")[0]
    else:
        parsed = value and resolve(value)
    return Setting(parse_path(path.removeprefix("/")), parsed, value, from_root=path.startswith("/"))


def _why_nothing(found: Survey, planned: Plan) -> str:
    states = tally(decision.verdict.outcome.state for decision in planned.decisions)
    notable = [d for d in planned.decisions if d.verdict.outcome.state not in (State.PASSED, State.RUNNING)]
    lines = [f"  {decision.verdict.name}: {decision.reason}" for decision in notable[:10]]
    more = ["  `gitgen status` lists the rest."] if len(notable) > 10 else []
    return "\n".join([f"Nothing to retry in {found.release.name}: {states}.", *lines, *more])
