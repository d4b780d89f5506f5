"""The part of GitHub's API that Gitea and Forgejo have too."""

from datetime import datetime
from urllib.parse import quote

from msgspec import Struct

from gitgen.core.paths import dig
from gitgen.forges.http import Api
from gitgen.forges.model import PullRequest, PullState, Rejected, fit_title


class _Repo(Struct):
    id: int


class _Side(Struct):
    """The head or the base of a pull request."""

    ref: str
    label: str | None = None  # null for a user who has been deleted
    repo: _Repo | None = None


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


class Pulls:
    """The calls that GitHub and Gitea take alike."""

    def __init__(self, api: Api, project: str) -> None:
        self.api = api
        self.repo = f"/repos/{quote(project)}"

    def update(self, pull: PullRequest, title: str, body: str) -> None:
        self.api.call("PATCH", f"{self.repo}/pulls/{pull.number}", {"title": fit_title(title), "body": body})

    def close(self, pull: PullRequest, body: str) -> None:
        self.api.call("PATCH", f"{self.repo}/pulls/{pull.number}", {"state": "closed", "body": body})

    def comment(self, pull: PullRequest, text: str) -> None:
        self.api.call("POST", f"{self.repo}/issues/{pull.number}/comments", {"body": text})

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
