"""What a push must pass: `verify`'s checks, and then the cluster, since an earlier commit may have gone stale."""

from collections.abc import Iterator

from gitgen.assess.assess import assess
from gitgen.core.errors import Refused, UsageError
from gitgen.core.record_paths import RECORD_NAME
from gitgen.core.records import CancelRecord, RunRecord
from gitgen.core.refusals import RefusalKind
from gitgen.engines.definition import define
from gitgen.ledger.record_store import StoredRetry
from gitgen.manifests.model import Finding
from gitgen.manifests.refusal import refusal
from gitgen.publish.staleness import check_stops_no_job, no_longer_failed
from gitgen.retry.change import Change
from gitgen.retry.incoming import Incoming
from gitgen.retry.verification import verify_incoming
from gitgen.system.process import find_tool
from gitgen.system.tree import Files, Tree, is_under
from gitgen.workspace.environments import Target, targets_of
from gitgen.workspace.workspace import Workspace

_DROP = "Drop that commit, as with `git reset --keep @{upstream}`, and run the command again."


def check_bases(workspace: Workspace, branch: str, tip: str) -> None:
    """Refuse if HEAD changes any environment's base, since a person's unpushed commits go out with gitgen's."""
    head = workspace.repo.head()
    for target in targets_of(workspace.environments.every):
        applied = _digest(workspace, target, tip)
        if applied and applied != _digest(workspace, target, head):
            raise Refused(
                f'unpushed commits on "{branch}" change the release in {target.config.manifest}, '
                "and pushing them could restart its jobs.",
                RefusalKind.UNPUSHED,
                remedy="Push them yourself if that is meant, or use --pr, which leaves them out.",
            )


def _digest(workspace: Workspace, target: Target, commit: str) -> str | None:
    """What changes whenever the base or its chart does. None if it is not deployed at this commit."""
    releases = workspace.releases
    try:
        definition = define(releases.checkout(target.environment, commit), target.config)
        if target.environment in workspace.environments.chosen:
            release = releases.get(target, commit)
        elif definition.is_generator:
            return definition.digest
        else:
            release = releases.from_git_alone(target, commit)
    except UsageError:
        return None
    return f"{release.digest} {release.built.checkout.fingerprint(release.base)}"


def check_push(workspace: Workspace, target: Target, tip: str, change: Change | None, *, render: bool) -> None:
    """Refuse unless HEAD is safe to push, with the change that is about to be committed on it."""
    repo = workspace.repo
    fresh = change.files if change else {}
    tree = repo.tree(repo.head()).changed(fresh)
    can_render = render and bool(find_tool("helm"))
    findings: list[Finding] = []
    for touched in _touched_releases(workspace, repo.tree(tip), tree):
        incoming = Incoming(workspace, touched, tree, tip)
        proved = change.proved if change and touched == target else ()
        for verification in verify_incoming(workspace, incoming, render=can_render, proved=proved):
            findings += verification.findings
        if findings:
            continue
        if touched.environment is target.environment:
            findings += _stale(workspace, incoming, tip, fresh)
        else:
            problem = "this is for another environment, whose cluster is not being read."
            ends = [*_earlier_run_ends(incoming, fresh), *incoming.new_trial_results]
            findings += [Finding(problem, _DROP, path) for path in ends]
    if findings:
        to_drop = [Finding(finding.problem, _DROP, finding.file, finding.line) for finding in findings]
        raise refusal("this push would carry an earlier commit that is not safe.", to_drop, RefusalKind.UNPUSHED)


def _touched_releases(workspace: Workspace, applied: Tree, tree: Tree) -> Iterator[Target]:
    """The releases, of any environment, in whose folder the tree changes something."""
    changed = [path for path in {*tree.blobs, *applied.blobs} if tree.blobs.get(path) != applied.blobs.get(path)]
    for target in targets_of(workspace.environments.every):
        if tree.has(target.config.manifest) and any(is_under(path, target.config.folder) for path in changed):
            yield target


def _earlier_run_ends(incoming: Incoming, fresh: Files) -> dict[str, RunRecord]:
    """The finishes and starts that were committed before this call, by path."""
    return {
        path: stop
        for path, stop in incoming.new_stops.items()
        if path not in fresh and not isinstance(stop, CancelRecord)
    }


def _earlier_retries(incoming: Incoming, fresh: Files) -> list[StoredRetry]:
    """The retries that were committed before this call, and without --force."""
    return [
        stored
        for stored in incoming.retries
        if f"{stored.folder}/{RECORD_NAME}" not in fresh and stored.record.overrides is None
    ]


def _stale(workspace: Workspace, incoming: Incoming, tip: str, fresh: Files) -> Iterator[Finding]:
    """Hold the earlier commits against the cluster as it is. A finish or a start that would stop a job is refused."""
    retries = _earlier_retries(incoming, fresh)
    run_ends = _earlier_run_ends(incoming, fresh)
    trial_ends = {path: number for path, number in incoming.new_trial_results.items() if path not in fresh}
    is_deployed = workspace.repo.tree(tip).has(incoming.target.config.manifest)
    if not is_deployed or not (retries or run_ends or trial_ends):
        return
    assessment = assess(workspace, incoming.target, tip)
    assessment.check_in_step()
    assessment.check_cluster_knows_it()
    for record in run_ends.values():
        check_stops_no_job(record, assessment)
    for stored in retries:
        for problem in no_longer_failed(stored.record, assessment.judgement):
            yield Finding(problem, _DROP, stored.folder)
    may_run = {copy.record.trial.number: copy.record.trial.name for copy in assessment.copies if copy.may_run}
    for path, number in trial_ends.items():
        if number in may_run:
            yield Finding(f"this would remove {may_run[number]}, which runs now.", _DROP, path)
