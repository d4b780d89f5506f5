"""GitHub and GitHub Enterprise."""

import re
from collections.abc import Iterator
from dataclasses import replace
from typing import Any

from gitgen.core.paths import dig
from gitgen.core.text import one_line
from gitgen.forges.http import Answer, Api
from gitgen.forges.model import PullRequest, Rejected
from gitgen.forges.pulls import Pull, Pulls, merge_method
from gitgen.system.http import Reply

_CONFLICT = 409
_INVALID = 422
# In the order that gitgen prefers them.
_MERGE_METHODS = {"SQUASH": "squashMergeAllowed", "MERGE": "mergeCommitAllowed", "REBASE": "rebaseMergeAllowed"}
_ALLOWED_METHODS = """query($id: ID!) {
  node(id: $id) { ... on PullRequest { repository { squashMergeAllowed mergeCommitAllowed rebaseMergeAllowed } } }
}"""
_AUTO_MERGE = """mutation($id: ID!, $method: PullRequestMergeMethod!, $commit: GitObjectID!) {
  enablePullRequestAutoMerge(input: {pullRequestId: $id, mergeMethod: $method, expectedHeadOid: $commit}) {
    clientMutationId
  }
}"""
_CANCEL_AUTO_MERGE = """mutation($id: ID!) {
  disablePullRequestAutoMerge(input: {pullRequestId: $id}) { clientMutationId }
}"""


class _GraphQL(Api):
    """GitHub's GraphQL API. Its errors come with the status 200, so each is given the one that REST would answer."""

    def _decode(self, into: Any, known: Answer | None, reply: Reply) -> Answer:
        answer = super()._decode(into, known, reply)
        message = dig(answer.data, "errors", 0, "message") or ""
        problem = one_line(str(message)).rstrip(".")
        if not problem:
            return answer
        if "rate limit" in problem.lower():
            return super()._decode(into, known, replace(reply, status=403))
        raise _rejection(problem)


def _rejection(problem: str) -> Rejected:
    """The error for a refused auto-merge. GitHub tells its reasons apart only in words."""
    if re.search("(?i)auto.merge is not allowed", problem):
        return Rejected(f'{problem}. Turn on "Allow auto-merge" in its settings.', _INVALID)
    # The next two can also mean that GitHub has not caught up with the push.
    if re.search("(clean|unstable) status", problem):
        remedy = "Merge it yourself, and make `verify` a required check"
        return Rejected(f"{problem}, so it has nothing to wait for. {remedy}.", _CONFLICT)
    if "head oid" in problem.lower():
        return Rejected(f"{problem}.", _CONFLICT)
    return Rejected(f"{problem}.", _INVALID)


class GitHub(Pulls):
    """A repository on GitHub or GitHub Enterprise."""

    variables = ("GITHUB_TOKEN", "GH_TOKEN")
    body_limit = 65_536
    duplicate_status = _INVALID
    draft_prefix = ""
    token_needs = "write access to contents and pull requests, which for a classic token is the repo scope"

    def __init__(self, origin: str, project: str, token: str) -> None:
        _, _, host = origin.partition("://")
        is_hosted = host == "github.com" or host.endswith(".ghe.com")
        url = f"https://api.{host}" if is_hosted else f"{origin}/api/v3"
        headers = {"Accept": "application/vnd.github+json"}
        if token:
            headers["Authorization"] = f"Bearer {token}"
        super().__init__(Api(url, headers, "GITHUB_TOKEN"), project, {"per_page": 100})
        self._graph = _GraphQL(url.removesuffix("/v3"), headers, "GITHUB_TOKEN")

    def may_write(self) -> bool | None:
        repository = self.api.read(self.repo)
        # These are the user's, and not the token's. An app's token is shown with none, whatever it may do.
        may_push = dig(repository.data, "permissions", "push")
        if dig(repository.data, "permissions", "pull") and not may_push:
            return False
        if not may_push or "X-OAuth-Scopes" not in repository.headers:  # only a classic token has scopes
            return None
        scopes = repository.headers["X-OAuth-Scopes"].replace(",", " ").split()
        return "repo" in scopes or ("public_repo" in scopes and not dig(repository.data, "private"))

    def pull_requests(self, base: str, *, is_open: bool) -> Iterator[PullRequest]:
        state = "open" if is_open else "closed"
        pulls = self.api.pages(
            f"{self.repo}/pulls", Pull, state=state, base=base, sort="updated", direction="desc", per_page=100
        )
        return (pull.plain() for pull in pulls)

    def create(self, branch: str, base: str, title: str, body: str, *, draft: bool) -> PullRequest:
        return self._open(title, head=branch, base=base, body=body, draft=draft)

    def label(self, pull: PullRequest, labels: tuple[str, ...]) -> None:
        self.api.call("POST", f"{self.repo}/issues/{pull.number}/labels", {"labels": labels})

    def auto_merge(self, pull: PullRequest, commit: str) -> None:
        answer = self._graph.call("POST", "/graphql", {"query": _ALLOWED_METHODS, "variables": {"id": pull.node}})
        method = merge_method(dig(answer, "data", "node", "repository"), _MERGE_METHODS)
        variables = {"id": pull.node, "method": method, "commit": commit}
        mutation = {"query": _AUTO_MERGE, "variables": variables}
        self._graph.ask_until_ready("POST", "/graphql", mutation, Any, not_ready=(_CONFLICT,))

    def cancel_auto_merge(self, pull: PullRequest) -> None:
        if self.api.ask("GET", f"{self.repo}/pulls/{pull.number}", None, Pull).auto_merge:
            self._graph.call("POST", "/graphql", {"query": _CANCEL_AUTO_MERGE, "variables": {"id": pull.node}})
