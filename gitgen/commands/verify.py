"""`gitgen verify`."""

import logging
import os

from gitgen.core.errors import UsageError
from gitgen.ledger.repository import Repository
from gitgen.retry.incoming import Incoming
from gitgen.retry.verification import Verification, verify_incoming
from gitgen.workspace.environments import Scope
from gitgen.workspace.workspace import Workspace

log = logging.getLogger(__name__)


def verify(scope: Scope, *, against: str | None = None) -> list[Verification]:
    """Prove the retries in the working tree again: those that differ from `against`, or else the newest run's."""
    workspace = Workspace(scope)
    branch = _branch_named_by_ci()
    commit = _commit_to_compare_with(workspace.repo, against, branch)
    workspace.releases.branches.expect_merge_into(branch, commit)
    targets = workspace.targets(reads_cluster=False)
    tree = workspace.repo.working_tree()
    verifications = []
    for target in targets:
        incoming = Incoming(workspace, target, tree, commit)
        verifications += verify_incoming(workspace, incoming, render=True)
    return verifications


def _branch_named_by_ci() -> str | None:
    """The branch that the pull request under test will be merged into."""
    return os.environ.get("GITHUB_BASE_REF") or os.environ.get("CI_MERGE_REQUEST_TARGET_BRANCH_NAME")


def _commit_to_compare_with(repo: Repository, against: str | None, branch: str | None) -> str | None:
    """The commit of --against, or else of the CI's branch if the clone has it."""
    if against:
        commit = repo.commit_of(against)
        if commit is None:
            raise UsageError(f'--against "{against}" is no commit in this clone; fetch it')
        return commit
    if not branch:
        return None
    commit = repo.commit_of(f"origin/{branch}")
    if commit is None:
        log.warning(
            "origin/%s is not in this clone, so the newest run's retries are checked; fetch the full history", branch
        )
    return commit
