"""`gitgen snapshot`."""

from gitgen.assess.assess import Depth, assess
from gitgen.assess.snapshots import check_one_cluster, snapshot_of
from gitgen.workspace.environments import Scope
from gitgen.workspace.workspace import Workspace


def snapshot(scope: Scope, *, logs: bool = False) -> bytes:
    """What gitgen reads from the cluster, as JSON, without the values that may not leave it."""
    workspace = Workspace(scope)
    check_one_cluster(workspace.environments.chosen)
    commit = workspace.repo.head()
    assessments = [assess(workspace, target, commit, Depth.REPORT) for target in workspace.targets()]
    for assessment in assessments:
        assessment.warn_of_doubts()
    return snapshot_of(assessments, logs=logs)
