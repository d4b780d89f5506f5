"""What a forge said of a merged pull request. Records hold it, so a field may be added and never changed."""

from collections.abc import Mapping
from datetime import datetime

from gitgen.core.model import Frozen


class Approval(Frozen, frozen=True):
    """One person's approval of a pull request."""

    by: str | None = None  # None for an account that is gone
    at: datetime | None = None
    commit: str | None = None  # the one that was approved, where the forge says


class MergedPullRequest(Frozen, frozen=True, kw_only=True):
    """The pull request that brought a retry or a cancel. A person is a name on the forge, or None if unknown."""

    name: str  # of the retry or the cancel
    url: str
    opened_by: str | None = None
    opened: datetime | None = None
    approvals: tuple[Approval, ...] = ()  # those that stood when it was merged
    merged_by: str | None = None
    merged: datetime | None = None
    head: str | None = None  # the last commit of its branch
    # The authors of its commits, by their names in git, which a squash loses.
    asked_by: tuple[str, ...] = ()  # of gitgen's
    edited_by: tuple[str, ...] = ()  # of all others, but for merges


def change_names(commits: Mapping[str, str | None]) -> dict[str, str]:
    """The name of each retry's change, given the commit of each, oldest first. A split one goes by its first part."""
    first_by_commit: dict[str, str] = {}
    return {name: first_by_commit.setdefault(commit, name) if commit else name for name, commit in commits.items()}
