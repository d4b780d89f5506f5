"""The commit that `watch` looks at."""

from gitgen.ledger import journal
from gitgen.publish.upstream import Upstream


def newest_applied(upstream: Upstream) -> str:
    """Fetch the applied branch, and return its tip. HEAD stands in if the remote has no such branch."""
    return _fetch(upstream) or upstream.repo.head()


def newest_here_or_there(upstream: Upstream) -> str:
    """The applied branch's tip, or HEAD if there is no remote or that branch is ahead in this clone."""
    repo = upstream.repo
    tip = _fetch(upstream) if repo.remote_urls else None
    if tip is None:
        return repo.head()
    is_ahead_here = repo.branch() == upstream.applied_branch and not repo.is_ancestor("HEAD", tip)
    return repo.head() if is_ahead_here else tip


def _fetch(upstream: Upstream) -> str | None:
    with journal.locked(upstream.repo):
        return upstream.fetch(upstream.applied_branch)
