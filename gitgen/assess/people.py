"""Who asked for a retry or a cancel, and who let it in: from its commits, or else from what the forge said."""

from datetime import datetime

from gitgen.core.history import People
from gitgen.core.merges import MergedPullRequest
from gitgen.ledger.history import Commit

_GONE = "a deleted account"


def people_of(added: Commit | None, merge: Commit | None, pull: MergedPullRequest | None) -> People:
    """The people behind the commit that added a record, and behind the merge of its branch if there was one."""
    approved_by = (merge.approvers if merge else ()) or (added.approvers if added else ())
    if pull and not approved_by:
        approved_by = tuple(approval.by or _GONE for approval in pull.approvals)
    merged_by = pull.merged_by if pull else None
    merged = pull.merged if pull else None
    if merge:
        merged_by = merge.author
        merged = datetime.fromisoformat(merge.date)
    return People(
        asked_by=_asker(added, pull),
        approved_by=approved_by if approved_by or pull else None,
        merged_by=merged_by,
        merged=merged,
    )


def pull_request_of(added: Commit | None, merge: Commit | None, pull: MergedPullRequest | None) -> str | None:
    """The pull request that brought a record, as a commit or the forge has named it."""
    for commit in (added, merge):
        if commit and commit.pull_request:
            return commit.pull_request
    return pull.url if pull else None


def _asker(added: Commit | None, pull: MergedPullRequest | None) -> str | None:
    """The author of gitgen's commit, or else whoever opened the pull request, to whom a forge credits a squash."""
    if added and added.is_gitgens and not added.pull_request:
        return added.author
    if pull and pull.asked_by:
        return ", ".join(pull.asked_by)
    if added and added.pull_request:
        return added.author
    return pull.opened_by if pull else None
