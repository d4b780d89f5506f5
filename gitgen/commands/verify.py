"""`gitgen verify`."""

import logging
import os
from dataclasses import dataclass

from msgspec.structs import replace

from gitgen.config import loading
from gitgen.core.errors import UsageError
from gitgen.ledger.repository import Repository
from gitgen.merge.model import MergePreview
from gitgen.merge.preview import preview, unchecked_merge
from gitgen.retry.incoming import Incoming
from gitgen.retry.verification import Verification, verify_incoming
from gitgen.system.tree import Tree
from gitgen.workspace.environments import Scope, Target
from gitgen.workspace.workspace import Workspace

log = logging.getLogger(__name__)
_NO_BRANCH = "there is no branch to compare with; give --against"


@dataclass(frozen=True)
class Verified:
    """All that `verify` has found: about each retry, and about what the merge does to each release."""

    retries: list[Verification]
    merge: list[MergePreview]

    @property
    def passed(self) -> bool:
        """Whether there is no finding."""
        return not any(retry.findings for retry in self.retries) and not any(one.findings for one in self.merge)


def verify(scope: Scope, *, against: str | None = None, strict: bool = False) -> list[Verification]:
    """Prove the retries in the working tree again: those that differ from `against`, or else the newest run's.

    It warns of jobs that the merge would disturb. With `strict`, each such release gives a Verification with findings.
    """
    verified = verify_merge(scope, against=against, strict=strict)
    _log_warnings(verified.merge)
    of_releases = [
        Verification(one.name, one.environment, (), one.findings, one.not_checked)
        for one in verified.merge
        if one.findings
    ]
    return [*verified.retries, *of_releases]


def verify_merge(scope: Scope, *, against: str | None = None, strict: bool = False) -> Verified:
    """Prove the retries again as `verify` does, and say what merging the working tree would do to each release."""
    workspace = Workspace(scope)
    branch = _branch_named_by_ci()
    commit = _commit_to_compare_with(workspace.repo, against, branch)
    workspace.releases.branches.expect_merge_into(branch, commit)
    tree = workspace.repo.working_tree()
    if commit is None:
        retries = _verify_retries(workspace, workspace.targets(reads_cluster=False), tree, None)
        merge = [unchecked_merge(_NO_BRANCH, warns=strict)]
    else:
        retries, merge = _against_a_branch(workspace, tree, commit)
    if strict:
        merge = [replace(one, warnings=(), findings=one.warnings) for one in merge]
    return Verified(retries, merge)


def _against_a_branch(workspace: Workspace, tree: Tree, commit: str) -> tuple[list[Verification], list[MergePreview]]:
    try:
        retries = _verify_retries(workspace, workspace.targets(reads_cluster=False), tree, commit)
    except UsageError:
        merge = preview(workspace, commit, tree, proved=())
        if merge and _lists_no_such_release(workspace):
            return [], merge
        # The error must not hide what the merge does.
        _log_warnings(merge)
        raise
    proved = [(retry.environment, retry.name) for retry in retries]
    return retries, preview(workspace, commit, tree, proved)


def _verify_retries(workspace: Workspace, targets: list[Target], tree: Tree, commit: str | None) -> list[Verification]:
    verifications = []
    for target in targets:
        incoming = Incoming(workspace, target, tree, commit)
        verifications += verify_incoming(workspace, incoming, render=True)
    return verifications


def _lists_no_such_release(workspace: Workspace) -> bool:
    """Whether each gitgen.yaml is sound, and the working tree has dropped what the command was asked about."""
    try:
        for file in workspace.environments.files:
            loading.load_environment(workspace.repo.root, file)
    except UsageError:
        return False
    try:
        workspace.targets(reads_cluster=False)
    except UsageError:
        return True
    return False


def _log_warnings(merge: list[MergePreview]) -> None:
    for one in merge:
        for warning in one.warnings:
            log.warning("%s", warning)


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
