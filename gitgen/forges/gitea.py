"""Gitea and Forgejo."""

import re
from collections.abc import Iterator
from http import HTTPStatus
from typing import Any

from msgspec import Struct
from msgspec.structs import replace

from gitgen.core.paths import dig
from gitgen.forges.http import Api
from gitgen.forges.model import PullRequest, Rejected
from gitgen.forges.pulls import Pull, Pulls, merge_method

PAGE_SIZE = 50
_DRAFT = re.compile(r"^(wip:|\[wip\])\s*", re.IGNORECASE)
# In the order that gitgen prefers them.
_MERGE_METHODS = {"squash": "allow_squash_merge", "merge": "allow_merge_commits", "rebase": "allow_rebase"}


class _Label(Struct):
    id: int
    name: str


class Gitea(Pulls):
    """A repository on Gitea or Forgejo."""

    variables = ("GITEA_TOKEN",)
    body_limit = 200_000
    duplicate_status = 409
    draft_prefix = "WIP: "
    token_needs = "the scopes write:repository and write:issue, and a user who may push"

    def __init__(self, origin: str, project: str, token: str) -> None:
        # A repository is always owner/name, so anything before that is where the server is mounted.
        *mount, owner, name = ["", *project.split("/")]
        url = "/".join([origin, *filter(None, mount), "api/v1"])
        headers = {"Authorization": f"token {token}"} if token else {}
        super().__init__(Api(url, headers, "GITEA_TOKEN"), f"{owner}/{name}", {"limit": PAGE_SIZE})

    def may_write(self) -> bool | None:
        if not dig(self.api.call("GET", self.repo), "permissions", "push"):
            return False
        # Gitea does not list a token's scopes. It checks them before it finds that an empty request can make nothing.
        for path in ("pulls", "issues/0/comments"):
            try:
                self.api.call("POST", f"{self.repo}/{path}", {})
            except Rejected as rejection:
                if rejection.status == HTTPStatus.UNPROCESSABLE_ENTITY:
                    continue
                if rejection.status in (HTTPStatus.FORBIDDEN, HTTPStatus.LOCKED):
                    return False
            return None
        return True

    def pull_requests(self, base: str, *, is_open: bool) -> Iterator[PullRequest]:
        state = "open" if is_open else "closed"
        pulls = self.api.pages(f"{self.repo}/pulls", Pull, state=state, sort="recentupdate", limit=PAGE_SIZE)
        for pull in pulls:
            if pull.base.ref == base:
                # An update keeps a draft a draft only if it knows the prefix.
                yield replace(pull.plain(), title=_DRAFT.sub(self.draft_prefix, pull.title))

    def create(self, branch: str, base: str, title: str, body: str, *, draft: bool) -> PullRequest:
        if draft:
            title = self.draft_prefix + title
        return self._open(title, head=branch, base=base, body=body)

    def label(self, pull: PullRequest, labels: tuple[str, ...]) -> None:
        ids = {label.name: label.id for label in self.api.pages(f"{self.repo}/labels", _Label, limit=PAGE_SIZE)}
        for name in labels:
            if name not in ids:
                made = self.api.ask("POST", f"{self.repo}/labels", {"name": name, "color": "#ededed"}, _Label)
                ids[name] = made.id
        self.api.call("POST", f"{self.repo}/issues/{pull.number}/labels", {"labels": [ids[name] for name in labels]})

    def auto_merge(self, pull: PullRequest, commit: str) -> None:
        method = merge_method(self.api.call("GET", self.repo), _MERGE_METHODS)
        fields = {"Do": method, "merge_when_checks_succeed": True}
        try:
            self.api.ask_until_ready("POST", f"{self.repo}/pulls/{pull.number}/merge", fields, Any, not_ready=(405,))
        except Rejected as rejection:
            # Gitea gives this the same status as a conflict, so only its words tell.
            if "already scheduled" not in rejection.problem:
                raise

    def cancel_auto_merge(self, pull: PullRequest) -> None:
        try:
            self.api.call("DELETE", f"{self.repo}/pulls/{pull.number}/merge")
        except Rejected as rejection:
            if rejection.status != HTTPStatus.NOT_FOUND:
                raise
