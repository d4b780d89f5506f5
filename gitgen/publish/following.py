"""The commit that `watch` looks at."""

from concurrent.futures import Future, wait

from gitgen.core.errors import NoRemote
from gitgen.ledger import journal
from gitgen.ledger.remotes import Remote
from gitgen.publish.upstream import Upstream
from gitgen.system.background import in_background

_PATIENCE_SECONDS = 0.2


def newest_applied(upstream: Upstream) -> str:
    """Fetch the applied branch, and return its tip. HEAD stands in if the remote has no such branch."""
    return _fetch(upstream) or upstream.repo.head()


def newest_here_or_there(upstream: Upstream) -> str:
    """The applied branch's tip, or HEAD if there is no remote or that branch is ahead in this clone."""
    return _here_or(upstream, _fetch(upstream) if upstream.repo.remote_urls else None)


def newest_known(upstream: Upstream) -> str:
    """As `newest_here_or_there`, by what was last fetched."""
    try:
        return _here_or(upstream, upstream.remote.last_fetched(upstream.applied_branch))
    except NoRemote:  # only the remote can say which branch is its default
        return upstream.repo.head()


def _here_or(upstream: Upstream, tip: str | None) -> str:
    repo = upstream.repo
    if tip is None:
        return repo.head()
    is_ahead_here = repo.branch() == upstream.applied_branch and not repo.is_ancestor("HEAD", tip)
    return repo.head() if is_ahead_here else tip


class Outage:
    """A remote that could not be reached. It is asked in the background, since git may take minutes to give up."""

    def __init__(self, remote: Remote, error: NoRemote) -> None:
        self._remote = remote
        self._error = error
        self._asking: Future[str | None] | None = None

    def check_is_over(self) -> None:
        """Raise the remote's error, unless it has answered."""
        asking = self._asking or in_background(self._remote.default_branch)
        wait([asking], timeout=_PATIENCE_SECONDS)
        self._asking = None if asking.done() else asking
        if self._asking:
            raise self._error.with_traceback(None)
        asking.result()


def _fetch(upstream: Upstream) -> str | None:
    with journal.locked(upstream.repo):
        return upstream.fetch(upstream.applied_branch)
