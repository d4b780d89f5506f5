"""`gitgen verify`."""

import logging
import os

from gitgen.core.errors import UsageError
from gitgen.manifests.rendering import Renderer
from gitgen.retry.gate import Gate, Verification
from gitgen.workspace.environments import Scope
from gitgen.workspace.workspace import Workspace

log = logging.getLogger(__name__)


def _against(workspace: Workspace, given: str | None) -> str | None:
    branch = os.environ.get("GITHUB_BASE_REF") or os.environ.get("CI_MERGE_REQUEST_TARGET_BRANCH_NAME")
    commit = workspace.repo.commit_of(given or f"origin/{branch}") if given or branch else None
    if given and commit is None:
        raise UsageError(f'--against "{given}" is no commit in this clone; fetch it')
    if branch and commit is None:
        log.warning(
            "origin/%s is not in this clone, so the newest run's retries are checked; fetch the full history", branch
        )
    workspace.releases.branches.expect_merge_into(branch, commit)
    return commit


def verify(scope: Scope, *, against: str | None = None) -> list[Verification]:
    """Prove the retries in the working tree again: those that differ from `against`, or else the newest run's."""
    workspace = Workspace(scope)
    commit = _against(workspace, against)
    targets, tree = workspace.targets(reads_cluster=False), workspace.repo.working_tree()
    with Renderer() as renderer:
        return [each for target in targets for each in Gate(workspace, target, tree, commit, renderer).run()]
