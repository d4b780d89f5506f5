"""GitLab, hosted or not."""

import heapq
import re
from collections.abc import Iterator
from datetime import datetime
from operator import attrgetter
from typing import Any
from urllib.parse import quote

from msgspec import Struct

from gitgen.core.merges import Approval
from gitgen.core.paths import dig
from gitgen.forges.http import Api
from gitgen.forges.model import Comment, PullCommit, PullRequest, PullState, Rejected, fit_title

_DEVELOPER = 30  # the lowest role that may push
_DRAFT = re.compile(r"^(draft:|\[draft\]|\(draft\))\s*", re.IGNORECASE)
_MERGE_SUBJECT = re.compile(r"Merge (remote-tracking )?branch ")
_ENDED = {"merged": PullState.MERGED, "closed": PullState.CLOSED}
_MERGE_REFUSALS = {
    # The token has just opened the request, so it is the role that falls short.
    401: "the token's role may not merge into that branch. Allow it, or drop autoMerge.",
    405: "GitLab cannot merge it yet, as when its pipeline has failed or not begun. Set auto-merge on its page.",
}


class _User(Struct):
    id: int
    username: str | None = None


def _username(user: _User | None) -> str | None:
    return user.username if user else None


class _Note(Struct):
    id: int
    body: str
    author: _User | None = None
    system: bool = False

    def plain(self) -> Comment:
        return Comment(self.id, _username(self.author), self.body)


class _Approval(Struct):
    user: _User | None = None
    approved_at: datetime | None = None  # older releases lack it


class _Approvals(Struct):
    approved_by: list[_Approval]


class _Commit(Struct):
    author_name: str
    message: str
    parent_ids: list[str] | None = None

    def plain(self) -> PullCommit:
        if self.parent_ids:
            return PullCommit(self.author_name, self.message, is_merge=len(self.parent_ids) > 1)
        # GitLab may give no parents for the commits that it has stored with a request.
        return PullCommit(self.author_name, self.message, is_merge=bool(_MERGE_SUBJECT.match(self.message)))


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
    sha: str | None = None
    author: _User | None = None
    created_at: datetime | None = None
    merge_user: _User | None = None  # until the merge, whoever set auto-merge
    merged_at: datetime | None = None
    merge_when_pipeline_succeeds: bool | None = None  # true for any kind of auto-merge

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
            head=self.sha,
            opened_by=_username(self.author),
            opened=self.created_at,
            merged_by=_username(self.merge_user) if self.state == "merged" else None,
            merged=self.merged_at,
        )


class GitLab:
    """A project on GitLab."""

    variables = ("GITLAB_TOKEN",)
    body_limit = 200_000
    duplicate_status = 409
    draft_prefix = "Draft: "
    token_needs = "the scopes api and write_repository, and at least the Developer role"

    def __init__(self, origin: str, project: str, token: str) -> None:
        headers = {"PRIVATE-TOKEN": token} if token else {}
        self.api = Api(f"{origin}/api/v4", headers, "GITLAB_TOKEN")
        self._project = f"/projects/{quote(project, safe='')}"
        self.requests = f"{self._project}/merge_requests"

    def may_write(self) -> bool | None:
        project = self.api.call("GET", self._project)
        # A role that comes by a shared group, or an administrator's, is in neither place.
        levels = [dig(project, "permissions", place, "access_level") for place in ("project_access", "group_access")]
        role = max(filter(None, levels), default=None)
        scopes = self._scopes()
        if (scopes and "api" not in scopes) or (role and role < _DEVELOPER):
            return False
        return True if scopes and role else None

    def _scopes(self) -> Any:
        """The token's scopes, or None for a kind of token that may not ask."""
        try:
            return dig(self.api.call("GET", "/personal_access_tokens/self"), "scopes")
        except Rejected:
            return None

    def pull_requests(self, base: str, *, is_open: bool) -> Iterator[PullRequest]:
        if is_open:
            return self._listed(base, "opened")
        # To GitLab, one that was merged is not closed.
        return heapq.merge(self._listed(base, "closed"), self.merged(base), key=attrgetter("updated"), reverse=True)

    def merged(self, base: str) -> Iterator[PullRequest]:
        return self._listed(base, "merged")

    def _listed(self, base: str, state: str) -> Iterator[PullRequest]:
        requests = self.api.pages(
            self.requests, _Request, state=state, target_branch=base, order_by="updated_at", sort="desc", per_page=100
        )
        return (request.plain() for request in requests)

    def pull_request(self, number: int) -> PullRequest:
        request: _Request = self.api.ask("GET", f"{self.requests}/{number}", None, _Request)
        return request.plain()

    def approvals(self, pull: PullRequest) -> list[Approval]:
        state: _Approvals = self.api.ask("GET", f"{self.requests}/{pull.number}/approvals", None, _Approvals)
        return [Approval(_username(approval.user), approval.approved_at) for approval in state.approved_by]

    def commits(self, pull: PullRequest) -> list[PullCommit]:
        commits = self.api.pages(f"{self.requests}/{pull.number}/commits", _Commit, per_page=100)
        return [commit.plain() for commit in commits]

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

    def comments(self, pull: PullRequest) -> list[Comment]:
        notes = self.api.afresh(f"{self.requests}/{pull.number}/notes", _Note, sort="asc", per_page=100)
        return [note.plain() for note in notes if not note.system]

    def comment(self, pull: PullRequest, text: str) -> Comment:
        made: _Note = self.api.ask("POST", f"{self.requests}/{pull.number}/notes", {"body": text}, _Note)
        return made.plain()

    def edit_comment(self, pull: PullRequest, comment: Comment, text: str) -> None:
        self.api.call("PUT", f"{self.requests}/{pull.number}/notes/{comment.id}", {"body": text})

    def delete_comment(self, pull: PullRequest, comment: Comment) -> None:
        self.api.call("DELETE", f"{self.requests}/{pull.number}/notes/{comment.id}")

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

    def cancel_auto_merge(self, pull: PullRequest) -> None:
        # Its successor came only with GitLab 19.5. This one answers 201 whatever came of it.
        self.api.call("POST", f"{self.requests}/{pull.number}/cancel_merge_when_pipeline_succeeds")
        if self.api.ask("GET", f"{self.requests}/{pull.number}", None, _Request).merge_when_pipeline_succeeds:
            raise Rejected("GitLab has not cancelled the auto-merge.", 406)
