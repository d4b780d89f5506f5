"""GitLab, hosted or not."""

import re
from collections.abc import Iterator
from datetime import datetime
from typing import Any
from urllib.parse import quote

from msgspec import Struct

from gitgen.forges.http import Api
from gitgen.forges.model import PullRequest, PullState, Rejected, fit_title

_DRAFT = re.compile(r"^(draft:|\[draft\]|\(draft\))\s*", re.IGNORECASE)
_ENDED = {"merged": PullState.MERGED, "closed": PullState.CLOSED}
_MERGE_REFUSALS = {
    # The token has just opened the request, so it is the role that falls short.
    401: "the token's role may not merge into that branch. Allow it, or drop autoMerge.",
    405: "GitLab cannot merge it yet, as when its pipeline has failed or not begun. Set auto-merge on its page.",
}


class _User(Struct):
    id: int


class _Request(Struct):
    """A merge request, as the API gives it."""

    iid: int
    web_url: str
    title: str
    state: str
    source_branch: str
    updated_at: datetime
    target_project_id: int
    source_project_id: int | None = None
    description: str | None = None
    closed_at: datetime | None = None

    def plain(self) -> PullRequest:
        return PullRequest(
            number=self.iid,
            url=self.web_url,
            branch=self.source_branch,
            # An update keeps a draft a draft only if it knows the prefix.
            title=_DRAFT.sub(GitLab.draft_prefix, self.title),
            body=self.description or "",
            state=_ENDED.get(self.state, PullState.OPEN),
            updated=self.updated_at,
            closed=self.closed_at,
            from_fork=self.source_project_id != self.target_project_id,
        )


class GitLab:
    """A project on GitLab."""

    variables = ("GITLAB_TOKEN",)
    body_limit = 200_000
    duplicate_status = 409
    draft_prefix = "Draft: "

    def __init__(self, origin: str, project: str, token: str) -> None:
        headers = {"PRIVATE-TOKEN": token} if token else {}
        self.api = Api(f"{origin}/api/v4", headers, "GITLAB_TOKEN")
        self.requests = f"/projects/{quote(project, safe='')}/merge_requests"

    def pull_requests(self, base: str, *, is_open: bool) -> Iterator[PullRequest]:
        state = "opened" if is_open else "closed"
        requests = self.api.pages(
            self.requests, _Request, state=state, target_branch=base, order_by="updated_at", sort="desc", per_page=100
        )
        return (request.plain() for request in requests)

    def create(self, branch: str, base: str, title: str, body: str, *, draft: bool) -> PullRequest:
        if draft:
            title = self.draft_prefix + title
        fields = {
            "source_branch": branch,
            "target_branch": base,
            "title": fit_title(title),
            "description": body,
            "remove_source_branch": True,
        }
        made: _Request = self.api.ask("POST", self.requests, fields, _Request)
        return made.plain()

    def _edit(self, pull: PullRequest, **fields: object) -> None:
        self.api.call("PUT", f"{self.requests}/{pull.number}", fields)

    def update(self, pull: PullRequest, title: str, body: str) -> None:
        self._edit(pull, title=fit_title(title), description=body)

    def close(self, pull: PullRequest, body: str) -> None:
        self._edit(pull, state_event="close", description=body)

    def comment(self, pull: PullRequest, text: str) -> None:
        self.api.call("POST", f"{self.requests}/{pull.number}/notes", {"body": text})

    def label(self, pull: PullRequest, labels: tuple[str, ...]) -> None:
        self._edit(pull, add_labels=",".join(labels))

    def ask_review(self, pull: PullRequest, reviewers: tuple[str, ...]) -> None:
        users = {name: next(self.api.pages("/users", _User, username=name), None) for name in reviewers}
        ids = [user.id for user in users.values() if user]
        unknown = [name for name, user in users.items() if user is None]
        # An empty list would unassign everyone.
        if ids:
            self._edit(pull, reviewer_ids=ids)
        if unknown:
            raise Rejected(f"GitLab has no user {', '.join(unknown)}", 404)

    def auto_merge(self, pull: PullRequest, commit: str) -> None:
        # The second name is the first's before GitLab 17.11.
        fields = {"auto_merge": True, "merge_when_pipeline_succeeds": True, "sha": commit}
        path = f"{self.requests}/{pull.number}/merge"
        try:
            self.api.ask_until_ready("PUT", path, fields, Any, not_ready=(405, 409, 422))
        except Rejected as rejection:
            if rejection.status not in _MERGE_REFUSALS:
                raise
            raise Rejected(_MERGE_REFUSALS[rejection.status], rejection.status) from None
