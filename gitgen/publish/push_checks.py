"""What a push must pass: the gate, and then the cluster, since an earlier commit may have gone stale."""

from collections.abc import Iterator
from contextlib import nullcontext

from gitgen.assess.assess import assess
from gitgen.core.errors import Refused, UsageError
from gitgen.core.judge import Verdict
from gitgen.core.model import State
from gitgen.core.record_paths import RECORD_NAME
from gitgen.core.records import CancelRecord, Retried, StartRecord
from gitgen.core.refusals import RefusalKind
from gitgen.engines.definition import define
from gitgen.manifests.model import Finding
from gitgen.manifests.refusal import refusal
from gitgen.manifests.rendering import Renderer, fingerprint
from gitgen.retry.change import Change
from gitgen.retry.gate import Gate
from gitgen.runs.ended import check_retries_ended, check_run_ended
from gitgen.system.process import find_tool
from gitgen.system.tree import Files, is_under
from gitgen.workspace.environments import Target, targets_of
from gitgen.workspace.workspace import Workspace

_DROP = "Drop that commit, as with `git reset --keep @{upstream}`, and run the command again."


def check_bases(workspace: Workspace, branch: str, tip: str) -> None:
    """A person's unpushed commits go out with gitgen's, so they must not change any environment's base."""
    for target in targets_of(workspace.environments.every):
        if (before := _digest(workspace, target, tip)) and before != _digest(workspace, target, workspace.repo.head()):
            raise Refused(
                f'unpushed commits on "{branch}" change the release in {target.config.manifest}, '
                "and pushing them could restart its jobs.\n"
                "  Push them yourself if that is meant, or use --pr, which leaves them out.",
                RefusalKind.UNPUSHED,
            )


def _digest(workspace: Workspace, target: Target, commit: str) -> str | None:
    try:
        definition = define(workspace.releases.checkout(target.environment, commit), target.config)
        own = target.environment in workspace.environments.chosen
        if definition.is_generator and not own:
            return definition.digest
        release = workspace.releases.get(target, commit) if own else workspace.releases.from_git_alone(target, commit)
    except UsageError:  # it is not deployed at this commit
        return None
    return f"{release.digest} {fingerprint(release.built.checkout, release.base)}"


def check_push(workspace: Workspace, target: Target, tip: str, change: Change | None, *, render: bool) -> None:
    """For HEAD, with the change that is about to be committed on it."""
    repo, fresh = workspace.repo, change.files if change else {}
    tree, applied = repo.tree(repo.head()).changed(fresh), repo.tree(tip)
    changed = [path for path in {*tree.blobs, *applied.blobs} if tree.blobs.get(path) != applied.blobs.get(path)]
    findings: list[Finding] = []
    with Renderer() if render and find_tool("helm") else nullcontext() as renderer:
        for each in targets_of(workspace.environments.every):
            if tree.has(each.config.manifest) and any(is_under(path, each.config.folder) for path in changed):
                gate = Gate(workspace, each, tree, tip, renderer)
                proved = change.proved if change and each == target else ()
                findings += [finding for result in gate.run(proved) for finding in result.findings]
                findings += (
                    []
                    if findings
                    else _stale(workspace, gate, tip, fresh, same_cluster=each.environment is target.environment)
                )
    if findings:
        lines = [Finding(each.problem, _DROP, each.file, each.line) for each in findings]
        raise refusal("this push would carry an earlier commit that is not safe.", lines, RefusalKind.UNPUSHED)


def _stale(workspace: Workspace, gate: Gate, tip: str, fresh: Files, *, same_cluster: bool) -> Iterator[Finding]:
    retries = [
        stored
        for stored in gate.retries
        if f"{stored.folder}/{RECORD_NAME}" not in fresh and stored.record.overrides is None
    ]
    stops = {path: s for path, s in gate.new_stops.items() if path not in fresh and not isinstance(s, CancelRecord)}
    if not same_cluster:
        yield from (
            Finding("this is for another environment, whose cluster is not being read.", "", path) for path in stops
        )
        return
    if not (retries or stops) or not workspace.repo.tree(tip).has(gate.target.config.manifest):
        return
    now = assess(workspace, gate.target, tip)
    now.check_in_step()
    now.check_cluster_knows_it()
    for stop in stops.values():
        if isinstance(stop, StartRecord):
            check_run_ended(now)
        else:
            check_retries_ended(now, [attempt for attempt in now.records.attempts if attempt.deployed])
    verdicts = {verdict.name: verdict for verdict in now.judgement.verdicts}
    for stored in retries:
        for retried in (retried for retried in stored.record.scenarios if not retried.together_with):
            if (verdict := verdicts.get(retried.name)) and (why := _no_longer_failed(retried, verdict)):
                yield Finding(f'{stored.record.name} would run "{retried.name}", which {why}.', "", stored.folder)


def _no_longer_failed(retried: Retried, verdict: Verdict) -> str | None:
    state, uids = verdict.outcome.state, {uid for workload in verdict.workloads for uid in workload.uids}
    if retried.workload and uids and retried.workload.uid not in uids and verdict.attempt <= retried.attempt:
        return "has been started again since"
    return f"is now {state}" if state in (State.RUNNING, State.CANCELLED) or verdict.busy else None
