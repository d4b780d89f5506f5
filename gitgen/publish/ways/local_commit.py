"""The default way: a commit on the current branch, which the user pushes."""

import logging
from collections.abc import Callable, Collection

from gitgen.assess.assessment import Assessment
from gitgen.core.errors import GitgenError
from gitgen.core.request import Request
from gitgen.core.reviews import Reviews
from gitgen.core.verdicts import Judgement
from gitgen.ledger import commits, journal
from gitgen.publish.open_pulls import close_overruled
from gitgen.publish.result import Action, Result, nothing_done, result_of
from gitgen.publish.signed_commits import SignedCommits
from gitgen.publish.upstream import Upstream
from gitgen.retry.change import Change, NothingToDo, Replan

log = logging.getLogger(__name__)


class LocalCommit:
    """Commits on HEAD. It needs no remote and no forge, so it works offline."""

    reaches_remote = False
    opens_pull_requests = False

    def __init__(self, upstream: Upstream) -> None:
        self._upstream = upstream
        self._repo = upstream.repo

    def run(self, steps: Callable[[], Result]) -> Result:
        with journal.locked(self._repo):
            return steps()

    def look(self, *, retrying: bool) -> str:
        self._warn_of_what_goes_unseen()
        return self._repo.head()

    def catch_up(self, *, retrying: bool = False, cancelling: Collection[str] = ()) -> str:
        self._warn_of_what_goes_unseen()
        journal.recover(self._repo)
        journal.check_idle(self._repo)
        return self._repo.head()

    def mend(self, assessment: Assessment) -> None:
        """Describe no pull request."""

    def take_out_unticked(self, assessment: Assessment, replan: Replan) -> None:
        """Change no pull request."""

    def reviews(self, judgement: Judgement) -> Reviews:
        return Reviews()

    def with_open_retry(self, assessment: Assessment, request: Request) -> Request:
        return request

    def obstacle(self, assessment: Assessment, request: Request | None) -> Result | None:
        return None

    def publish(self, assessment: Assessment, change: Change | NothingToDo, request: Request | None = None) -> Result:
        if isinstance(change, NothingToDo):
            return nothing_done(assessment, change)
        commit = commits.commit_here(self._repo, change.files, change.message, assessment.commit)
        SignedCommits(self._repo, assessment).warn_before_a_push(commit)
        return result_of(assessment, change, Action.COMMITTED, commit)

    def close_retries(self, why: str, holding: set[str] | None = None) -> None:
        try:
            if self._upstream.pull_requests:
                close_overruled(self._upstream.remote, self._upstream.pull_requests, why, holding)
        except GitgenError as error:
            log.warning("its open retry pull requests could not be closed, so close any yourself: %s", error)

    def _warn_of_what_goes_unseen(self) -> None:
        self._upstream.workspace.warn_of_uncommitted(self._upstream.target)
        if self._repo.shallow:
            log.warning(
                "this clone is shallow, so a retry that someone reverted may go unseen; run `git fetch --unshallow`"
            )
