"""What gitgen needs of a forge."""

from collections.abc import Iterator
from datetime import datetime
from enum import StrEnum
from typing import Protocol

from gitgen.core.errors import ErrorCategory, Unreachable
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


class Rejected(Unreachable):
    """The forge answered a request with this HTTP status, and another try would get the same."""

    category = ErrorCategory.FORGE_REJECTED

    def __init__(self, problem: str, status: int) -> None:
        super().__init__(problem)
        self.status = status


class Forge(Protocol):
    """One repository on a forge."""

    body_limit: int  # in characters
    duplicate_status: int  # its answer when a branch already has an open pull request
    draft_prefix: str  # what starts the title of a draft, where that is what makes it one

    def pull_requests(self, base: str, *, is_open: bool) -> Iterator[PullRequest]:
        """List those aimed at a branch, the most recently updated first. Pages are fetched as they are needed."""

    def create(self, branch: str, base: str, title: str, body: str, *, draft: bool) -> PullRequest: ...

    def update(self, pull: PullRequest, title: str, body: str) -> None: ...

    def close(self, pull: PullRequest, body: str) -> None: ...

    def comment(self, pull: PullRequest, text: str) -> None: ...

    def label(self, pull: PullRequest, labels: tuple[str, ...]) -> None: ...

    def ask_review(self, pull: PullRequest, reviewers: tuple[str, ...]) -> None: ...

    def auto_merge(self, pull: PullRequest, commit: str) -> None:
        """Have the forge merge it at this commit once its checks pass."""
