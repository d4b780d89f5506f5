"""`gitgen retry`."""

import json
import logging
from collections.abc import Callable, Iterable, Iterator
from contextlib import nullcontext

from gitgen.core.errors import Behind, GitgenError, Unavailable, UsageError
from gitgen.core.judge import compact
from gitgen.core.model import State, tally
from gitgen.core.naming import short_hash
from gitgen.core.paths import parse_path
from gitgen.core.policy import Decision, Request, Setting, check_names
from gitgen.core.records import Base, Retried, RetryRecord, WorkloadRef
from gitgen.core.text import plural, printable, redact, some
from gitgen.core.values import changes
from gitgen.delivery.argo.hazards import NARROW
from gitgen.delivery.model import VALUES_NAME
from gitgen.delivery.rendering import Renderer
from gitgen.ledger import record_files
from gitgen.system.scalars import resolve
from gitgen.system.tree import blob_id
from gitgen.system.yaml_read import load_all
from gitgen.workflows.desk import failure_key
from gitgen.workflows.drafting import Drafted, Drafter
from gitgen.workflows.planning import Declined, Plan, plan
from gitgen.workflows.proposal import Proposal, Result, Via
from gitgen.workflows.publishing import Publisher
from gitgen.workflows.survey import Survey, survey
from gitgen.workflows.wording import Wording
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
        if found.unknown_retry:
            raise Behind(
                f"the cluster has {found.unknown_retry}, and this clone has no record of it.\n"
                "  Run `git pull`. If it is left over from history that was rewritten, delete it from the cluster."
            )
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
        record = _record(found, planned, drafted, request, rendered=bool(renderer))
        return found, _proposal(workspace, found, planned, drafted, record)

    with Renderer() if render else nullcontext() as renderer:
        return publisher.publish(propose, sweeps=not (request.only or request.skip))


def declined_in(publisher: Publisher, found: Survey) -> Declined | None:
    began = min((workload.created for workload in found.judgement.workloads.get(0, ())), default=None)
    return publisher.desk.declined(found.judgement.run.id, began) if publisher.desk else None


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


def _record(found: Survey, planned: Plan, drafted: Drafted, request: Request, *, rendered: bool) -> RetryRecord:
    release, lines = found.release, found.release.config.policy.log_lines

    def idle(owner: str | None) -> list[str]:
        return [
            f"changing {path} changes nothing in the render; check that path" for path in drafted.idle.get(owner, ())
        ]

    def retried(decision: Decision) -> Retried:
        verdict = decision.verdict
        outcome, workload, text = verdict.outcome, verdict.workload, planned.logs.get(verdict.name)
        tail = printable(redact(text)).splitlines()[-lines:] if text and lines else []
        return Retried(
            verdict.name,
            verdict.attempt,
            outcome.state,
            outcome.cause,
            outcome.reason,
            WorkloadRef(workload.kind, workload.name, workload.uids[0]) if workload else None,
            outcome.exit_code,
            outcome.container,
            workload.times if workload else None,
            decision.rule,
            decision.together_with,
            changes(planned.carried.entries[verdict.name], decision.entry),
            (*decision.notes, *idle(verdict.name)),
            "".join(f"{line[:500].rstrip()}\n" for line in tail) or None,
        )

    unchecked = (
        [] if rendered else ["made with --no-render: Helm did not check which jobs it starts, or what it shares"]
    )
    values = drafted.files[f"{release.layout(drafted.name).folder}/{VALUES_NAME}"]
    return RetryRecord(
        **found.heading,
        name=drafted.name,
        attempt=drafted.attempt,
        base=Base(release.config.manifest, release.digest, found.sync.revision),
        deployed_as=drafted.identity,
        scenarios=tuple(map(retried, planned.chosen)),
        changes=changes(planned.carried.root, drafted.root, "/"),
        chart=drafted.chart,
        retry_values=release.config.retry_values or None,
        by_hand=request != Request(),
        rendered=rendered,
        checks=tuple(drafted.proof.checks),
        notes=(*unchecked, *drafted.proof.notes, *idle(None), *_surprises(found, drafted)),
        values_blob=blob_id(values or b""),
        others=compact(decision.verdict for decision in planned.decisions if not decision.retry),
    )


def _surprises(found: Survey, drafted: Drafted) -> Iterator[str]:
    release, deployed = found.release, found.sync.chart_version
    version = (
        str(release.chart_at_hand.metadata.get("version"))
        if release.chart_at_hand and release.engine.name == "flux"
        else None
    )
    if deployed and version and deployed.partition("+")[0] != version.partition("+")[0] and not drafted.chart:
        yield f"the base runs chart {deployed}, and the retry gets {version}, which git holds; --chart chooses another"
    yield from revived(found)


def revived(found: Survey) -> Iterator[str]:
    release = found.release
    there = {
        workload.labels[release.spec.label] for workload in found.judgement.workloads.get(0, ()) if not workload.leaving
    }
    exposed = release.engine.revives(release.site, release.base) or release.engine.cautions(release.site, release.base)
    if exposed and (gone := [name for name in release.entries if name not in there]):
        yield (
            f"this commit can make Argo CD sync {release.name}, which would bring back its missing jobs: "
            f"{some(gone)}. {NARROW}"
        )


def _proposal(workspace: Workspace, found: Survey, planned: Plan, drafted: Drafted, record: RetryRecord) -> Proposal:
    layout, verdicts = found.release.layout(record.name), [decision.verdict for decision in planned.chosen]
    for note in record.notes:
        log.warning("%s", note)
    for note in dict.fromkeys(note for retried in record.scenarios for note in retried.notes):
        log.warning("%s: %s", some([retried.name for retried in record.scenarios if note in retried.notes]), note)
    failures = tuple(failure_key(verdict, record.run) for verdict in verdicts)
    blobs = {path: blob_id(data or b"") for path, data in drafted.files.items()}
    essence = short_hash(json.dumps([failures, blobs, record.base.digest], sort_keys=True), 12)
    about = f"Why {record.name} exists. gitgen reads this file, so keep it."
    files = {
        **drafted.files,
        f"{layout.folder}/{record_files.RECORD_NAME}": record_files.encode(record, about, *layout.comments),
    }
    left = dict.fromkeys(w.stop_command for v in verdicts for w in (*v.workloads, *v.busy) if w.lingering or w.active)
    advice = (
        (f"This supersedes {plural(len(left), 'workload')} that may still run. To stop:", *(f"  {c}" for c in left))
        if left
        else ()
    )
    wording = Wording(workspace, found, planned, record)
    names = tuple(verdict.name for verdict in verdicts)
    return Proposal(
        record.name, files, wording.commit(essence), wording.body, essence, names, failures, record.by_hand, advice
    )
