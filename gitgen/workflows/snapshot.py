"""`gitgen snapshot`."""

from collections.abc import Sequence

from gitgen.cluster import snapshots
from gitgen.cluster.contents import Contents
from gitgen.core.errors import UsageError
from gitgen.core.model import Usage
from gitgen.delivery.release import is_generator
from gitgen.workflows.planning import fetch_logs
from gitgen.workflows.survey import Survey, survey
from gitgen.workflows.workspace import Scope, Workspace


def encode(workspace: Workspace, surveys: Sequence[Survey], *, logs: bool, usage: tuple[Usage, ...] = ()) -> bytes:
    whole = Contents(max(found.contents.now for found in surveys), usage=usage)
    for found in surveys:
        release = found.release
        whole.add(found.contents)
        if is_generator(release.definition.document):
            snapshots.keep_application(whole, release.base.manifest)
        failed = [verdict for verdict in found.judgement.verdicts if verdict.outcome.pod and logs]
        texts = fetch_logs(workspace.source(found.target.environment), release.namespace, failed, workspace.memo)
        for verdict in (verdict for verdict in failed if verdict.name in texts):
            whole.logs[f"{release.namespace}/{verdict.outcome.pod}/{verdict.outcome.container}"] = texts[verdict.name]
    return snapshots.encode(whole, surveys[0].target.environment.name)


def check_one_cluster(workspace: Workspace) -> None:
    if len(workspace.environments) > 1:
        raise UsageError("a snapshot holds one cluster; choose its environment with --env")


def snapshot(scope: Scope, *, logs: bool = False) -> bytes:
    """What gitgen reads from the cluster, as JSON, without env values or arguments."""
    workspace = Workspace(scope)
    check_one_cluster(workspace)
    surveys = [survey(workspace, target, workspace.repo.head(), everything=True) for target in workspace.targets()]
    return encode(workspace, surveys, logs=logs)
