"""The part of GitHub's API that Gitea and Forgejo have too."""

from abc import ABC, abstractmethod
from collections.abc import Iterator, Mapping
from datetime import datetime
from urllib.parse import quote

from msgspec import Struct

from gitgen.core.merges import Approval
from gitgen.core.paths import dig
from gitgen.forges.http import Api
from gitgen.forges.model import Comment, PullCommit, PullRequest, PullState, Rejected, fit_title

# The states of a review that take the place of the same person's earlier ones. A mere comment does not.
_DECIDING = ("APPROVED", "CHANGES_REQUESTED", "REQUEST_CHANGES", "DISMISSED")


class _Repo(Struct):
    id: int


class _User(Struct):
    login: str


def _login(user: _User | None) -> str | None:
    return user.login if user else None


class _Comment(Struct):
    id: int
    user: _User | None = None
    body: str | None = None

    def plain(self) -> Comment:
        return Comment(self.id, _login(self.user), self.body or "")


class _Review(Struct):
    state: str
    user: _User | None = None
    submitted_at: datetime | None = None
    commit_id: str | None = None
    dismissed: bool = False  # Gitea keeps the state of one that was dismissed

    @property
    def approves(self) -> bool:
        return self.state == "APPROVED" and not self.dismissed

    def came_after(self, time: datetime | None) -> bool:
        return time is not None and self.submitted_at is not None and self.submitted_at > time


class _Author(Struct):
    name: str = ""


class _GitCommit(Struct):
    message: str
    author: _Author | None = None


class _Commit(Struct):
    commit: _GitCommit
    parents: list[object]

    def plain(self) -> PullCommit:
        author = self.commit.author.name if self.commit.author else ""
        return PullCommit(author, self.commit.message, is_merge=len(self.parents) > 1)


class _Side(Struct):
    """The head or the base of a pull request."""

    ref: str
    label: str | None = None  # null for a user who has been deleted
    repo: _Repo | None = None
    sha: str | None = None


class Pull(Struct):
    """A pull request, as the API gives it."""

    number: int
    html_url: str
    title: str
    state: str
    head: _Side
    base: _Side
    updated_at: datetime
    body: str | None = None
    closed_at: datetime | None = None
    merged_at: datetime | None = None
    node_id: str = ""
    user: _User | None = None
    created_at: datetime | None = None
    merged_by: _User | None = None
    auto_merge: dict[str, object] | None = None  # GitHub's

    def plain(self) -> PullRequest:
        return PullRequest(
            number=self.number,
            url=self.html_url,
            branch=self._branch(),
            title=self.title,
            body=self.body or "",
            state=self._state(),
            updated=self.updated_at,
            closed=self.closed_at,
            from_fork=self.head.repo != self.base.repo,
            node=self.node_id,
            head=self.head.sha or None,
            opened_by=_login(self.user),
            opened=self.created_at,
            merged_by=_login(self.merged_by),
            merged=self.merged_at,
        )

    def _branch(self) -> str:
        # Once a branch is deleted, Gitea keeps its name only in the label.
        if self.head.ref.startswith("refs/pull/"):
            return self.head.label or ""
        return self.head.ref

    def _state(self) -> PullState:
        if self.state == "open":
            return PullState.OPEN
        return PullState.MERGED if self.merged_at else PullState.CLOSED


def merge_method(repository: object, methods: dict[str, str]) -> str:
    """The first way to merge that a repository allows, or else the first of all.

    `methods` gives each one's field in the repository's settings.
    """
    allowed = [name for name, setting in methods.items() if dig(repository, setting)]
    return next(iter(allowed or methods))


class Pulls(ABC):
    """The calls that GitHub and Gitea take alike."""

    def __init__(self, api: Api, project: str, largest_page: Mapping[str, int]) -> None:
        self.api = api
        self.repo = f"/repos/{quote(project)}"
        self._largest_page = largest_page

    @abstractmethod
    def pull_requests(self, base: str, *, is_open: bool) -> Iterator[PullRequest]: ...

    def merged(self, base: str) -> Iterator[PullRequest]:
        return (pull for pull in self.pull_requests(base, is_open=False) if pull.state is PullState.MERGED)

    def pull_request(self, number: int) -> PullRequest:
        pull: Pull = self.api.ask("GET", f"{self.repo}/pulls/{number}", None, Pull)
        return pull.plain()

    def approvals(self, pull: PullRequest) -> list[Approval]:
        last_by_person = {}
        for review in self.api.afresh(f"{self.repo}/pulls/{pull.number}/reviews", _Review, **self._largest_page):
            if review.state in _DECIDING and not review.came_after(pull.merged):
                last_by_person[_login(review.user)] = review
        return [
            Approval(person, review.submitted_at, review.commit_id or None)
            for person, review in last_by_person.items()
            if review.approves
        ]

    def commits(self, pull: PullRequest) -> list[PullCommit]:
        commits = self.api.afresh(f"{self.repo}/pulls/{pull.number}/commits", _Commit, **self._largest_page)
        return [commit.plain() for commit in commits]

    def update(self, pull: PullRequest, title: str, body: str) -> None:
        self.api.call("PATCH", f"{self.repo}/pulls/{pull.number}", {"title": fit_title(title), "body": body})

    def close(self, pull: PullRequest, body: str) -> None:
        self.api.call("PATCH", f"{self.repo}/pulls/{pull.number}", {"state": "closed", "body": body})

    def comments(self, pull: PullRequest) -> list[Comment]:
        comments = self.api.afresh(f"{self.repo}/issues/{pull.number}/comments", _Comment, **self._largest_page)
        return [comment.plain() for comment in comments]

    def comment(self, pull: PullRequest, text: str) -> Comment:
        made: _Comment = self.api.ask("POST", f"{self.repo}/issues/{pull.number}/comments", {"body": text}, _Comment)
        return made.plain()

    def edit_comment(self, pull: PullRequest, comment: Comment, text: str) -> None:
        self.api.call("PATCH", f"{self.repo}/issues/comments/{comment.id}", {"body": text})

    def delete_comment(self, pull: PullRequest, comment: Comment) -> None:
        self.api.call("DELETE", f"{self.repo}/issues/comments/{comment.id}")

    def ask_review(self, pull: PullRequest, reviewers: tuple[str, ...]) -> None:
        people = []
        teams = []
        for reviewer in reviewers:
            _, slash, team = reviewer.partition("/")
            if slash:
                teams.append(team)
            else:
                people.append(reviewer)
        path = f"{self.repo}/pulls/{pull.number}/requested_reviewers"
        try:
            self.api.call("POST", path, {"reviewers": people, "team_reviewers": teams})
        except Rejected as rejection:
            if rejection.status not in (404, 422):
                raise
            remedy = f"Check that {' and '.join(reviewers)} may review in this repository."
            raise Rejected(f"the forge does not accept a reviewer. {remedy}", rejection.status) from None

    def _open(self, title: str, **fields: object) -> PullRequest:
        fields["title"] = fit_title(title)
        # The forge may not have seen the new branch yet.
        made: Pull = self.api.ask_until_ready("POST", f"{self.repo}/pulls", fields, Pull, not_ready=(404,))
        return made.plain()
