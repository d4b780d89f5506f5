"""`gitgen snapshot`."""

from gitgen.pipeline.assess import assess
from gitgen.pipeline.environments import Scope
from gitgen.pipeline.snapshots import check_one_cluster, snapshot_of
from gitgen.pipeline.workspace import Workspace


def snapshot(scope: Scope, *, logs: bool = False) -> bytes:
    """What gitgen reads from the cluster, as JSON, without the values that may not leave it."""
    workspace = Workspace(scope)
    check_one_cluster(workspace)
    assessments = [assess(workspace, target, workspace.repo.head(), everything=True) for target in workspace.targets()]
    return snapshot_of(workspace, assessments, logs=logs)
