"""What gitgen needs of a forge."""

from collections.abc import Iterator
from datetime import datetime
from enum import StrEnum
from typing import Protocol

from gitgen.core.errors import ErrorCategory, Unreachable
from gitgen.core.merges import Approval
from gitgen.core.model import Frozen

TITLE_LIMIT = 255  # GitLab's and Gitea's; GitHub's is one more


def fit_title(title: str) -> str:
    """Cut a title to the length that every forge takes."""
    if len(title) <= TITLE_LIMIT:
        return title
    return title[: TITLE_LIMIT - 3] + "..."


class PullState(StrEnum):
    """Where a pull request stands."""

    OPEN = "open"
    CLOSED = "closed"  # and not merged
    MERGED = "merged"


class PullRequest(Frozen, frozen=True):
    """A pull request or a merge request, in the same terms for every forge."""

    number: int
    url: str
    branch: str
    title: str
    body: str
    state: PullState
    updated: datetime
    closed: datetime | None = None
    from_fork: bool = False
    node: str = ""  # its id in GitHub's GraphQL API
    head: str | None = None  # the last commit of its branch, which a forge learns a moment after the push
    # A person is a name on the forge, or None if the account is gone.
    opened_by: str | None = None
    opened: datetime | None = None
    merged_by: str | None = None  # GitHub's lists leave it out, so only `Forge.pull_request` is sure to give it
    merged: datetime | None = None


class Comment(Frozen, frozen=True):
    """What someone wrote below a pull request. Ids rise with time."""

    id: int
    author: str | None
    body: str


class PullCommit(Frozen, frozen=True):
    """One commit of a pull request."""

    author: str  # the name in git
    message: str
    is_merge: bool


class Rejected(Unreachable):
    """The forge answered a request with this HTTP status, and another try would get the same."""

    category = ErrorCategory.FORGE_REJECTED

    def __init__(self, problem: str, status: int) -> None:
        super().__init__(problem)
        self.status = status


class Forge(Protocol):
    """One repository on a forge."""

    body_limit: int  # in characters, of a description or a comment
    duplicate_status: int  # its answer when a branch already has an open pull request
    draft_prefix: str  # what starts the title of a draft, where that is what makes it one
    token_needs: str  # what a token must have, to follow "It needs"

    def may_write(self) -> bool | None:
        """Whether the token may push a branch, open a pull request and comment. None if the forge does not say."""

    def pull_requests(self, base: str, *, is_open: bool) -> Iterator[PullRequest]:
        """List those aimed at a branch, the most recently updated first. Pages are fetched as they are needed."""

    def merged(self, base: str) -> Iterator[PullRequest]:
        """List those that were merged into a branch, in the same way."""

    def pull_request(self, number: int) -> PullRequest:
        """Read one as it is now."""

    def approvals(self, pull: PullRequest) -> list[Approval]:
        """List the approvals that stand, or that stood when it was merged."""

    def commits(self, pull: PullRequest) -> list[PullCommit]:
        """List its commits, in no order. A forge keeps them after a squash."""

    def create(self, branch: str, base: str, title: str, body: str, *, draft: bool) -> PullRequest: ...

    def update(self, pull: PullRequest, title: str, body: str) -> None: ...

    def close(self, pull: PullRequest, body: str) -> None: ...

    def comments(self, pull: PullRequest) -> list[Comment]:
        """List its comments, oldest first, without the forge's own notes of events."""

    def comment(self, pull: PullRequest, text: str) -> Comment: ...

    def edit_comment(self, pull: PullRequest, comment: Comment, text: str) -> None: ...

    def delete_comment(self, pull: PullRequest, comment: Comment) -> None: ...

    def label(self, pull: PullRequest, labels: tuple[str, ...]) -> None: ...

    def ask_review(self, pull: PullRequest, reviewers: tuple[str, ...]) -> None: ...

    def auto_merge(self, pull: PullRequest, commit: str) -> None:
        """Have the forge merge it at this commit once its checks pass."""

    def cancel_auto_merge(self, pull: PullRequest) -> None:
        """Call that off. It is no error if none is set."""
