"""`--push`: a commit straight to the remote's branch."""

import logging
from collections.abc import Callable, Collection
from functools import cached_property

from msgspec.structs import replace

from gitgen.assess.assessment import Assessment
from gitgen.core.errors import GitgenError, Refused
from gitgen.core.refusals import RefusalKind
from gitgen.core.request import Request
from gitgen.core.reviews import Reviews
from gitgen.core.verdicts import Judgement
from gitgen.ledger import commits, journal
from gitgen.publish.local_branch import LocalBranch, retry_in
from gitgen.publish.open_pulls import OpenPulls, close_overruled
from gitgen.publish.races import run_until_no_race_is_lost
from gitgen.publish.result import Action, Result, bare_result, nothing_done, result_of
from gitgen.publish.reviews import reviews_from, with_unticks_on_branches
from gitgen.publish.signed_commits import SignedCommits
from gitgen.publish.upstream import Upstream
from gitgen.retry.change import Change, NothingToDo, Replan

log = logging.getLogger(__name__)


class Push:
    """Commits on the branch if it is checked out, and otherwise apart from the user's files. Then it pushes."""

    reaches_remote = True
    opens_pull_requests = False

    def __init__(self, upstream: Upstream) -> None:
        self._upstream = upstream
        self._repo = upstream.repo

    def run(self, steps: Callable[[], Result]) -> Result:
        return run_until_no_race_is_lost(self._upstream, steps)

    def look(self, *, retrying: bool) -> str:
        return self._upstream.fetch_to_plan_on(self._branch, retrying=retrying)

    def catch_up(self, *, retrying: bool = False, cancelling: Collection[str] = ()) -> str:
        if not self._is_checked_out():
            return self.look(retrying=retrying)
        self._upstream.fetch(self._branch)
        journal.recover(self._repo)
        journal.check_idle(self._repo)
        if self._local:
            self._local.catch_up(replans=retrying, cancelling=cancelling)
        return self._repo.head()

    def mend(self, assessment: Assessment) -> None:
        """Describe no pull request."""

    def take_out_unticked(self, assessment: Assessment, replan: Replan) -> None:
        """Change no pull request."""

    def reviews(self, judgement: Judgement) -> Reviews:
        reviews = reviews_from(self._upstream.pull_requests, judgement)
        open_pulls = self._overtaken(Request()) if reviews.open else None
        return with_unticks_on_branches(reviews, open_pulls) if open_pulls else reviews

    def with_open_retry(self, assessment: Assessment, request: Request) -> Request:
        return request

    def obstacle(self, assessment: Assessment, request: Request | None) -> Result | None:
        overtaken = self._overtaken(request)
        if self._is_applied:
            SignedCommits(self._repo, assessment).check_may_land(None)
        return _held_up(assessment, overtaken, request)

    def publish(self, assessment: Assessment, change: Change | NothingToDo, request: Request | None = None) -> Result:
        is_checked_out = self._is_checked_out()
        local = self._local if is_checked_out else None
        overtaken = None
        if isinstance(change, Change) or (local and local.holds_a_retry()):
            overtaken = self._overtaken(request)
        if held_up := _held_up(assessment, overtaken, request):
            return held_up

        if isinstance(change, NothingToDo):
            result = self._push_earlier(assessment, local) or nothing_done(assessment, change)
        elif is_checked_out:
            result = result_of(assessment, change, Action.PUSHED, self._push_from_here(assessment, change))
        else:
            result = result_of(assessment, change, Action.PUSHED, self._push_apart(assessment, change))

        if overtaken and result.action is Action.PUSHED:
            overtaken.close_retries(f"{result.name} was pushed instead.", assessment.judgement)
        return result

    def close_retries(self, why: str, holding: set[str] | None = None) -> None:
        if self._upstream.pull_requests:
            close_overruled(self._upstream.remote, self._upstream.pull_requests, why, holding)

    @cached_property
    def _branch(self) -> str:
        """The remote's branch to push to: the applied one, or a branch of the user's own that is checked out."""
        applied = self._upstream.applied_branch
        current = None if self._upstream.unattended else self._repo.branch()
        if not current or current == applied:
            return applied
        if self._may_be_applied_elsewhere(current):
            raise Refused(
                f'"{current}" is checked out, and "{applied}" is the branch that is applied.',
                RefusalKind.WRONG_BRANCH,
                remedy=f"Run `git switch {applied}`, or use --pr.",
            )
        log.warning('pushing to "%s", and "%s" is the branch that is applied', current, applied)
        return current

    def _may_be_applied_elsewhere(self, branch: str) -> bool:
        workspace = self._upstream.workspace
        if any(environment.config.branch == branch for environment in workspace.environments.every):
            return True
        return branch in workspace.releases.branches.defaults or branch == self._upstream.remote.default_branch()

    @property
    def _is_applied(self) -> bool:
        return self._branch == self._upstream.applied_branch

    def _is_checked_out(self) -> bool:
        return self._repo.branch() == self._branch

    @property
    def _local(self) -> LocalBranch | None:
        """The branch in this clone against the remote's. None if the remote has no such branch yet."""
        tip = self._upstream.tip
        return LocalBranch(self._upstream, self._branch, tip) if tip else None

    def _overtaken(self, request: Request | None) -> OpenPulls | None:
        """The open pull requests that a retry would overtake by going straight to the applied branch."""
        upstream = self._upstream
        if request is None or not self._is_applied:
            return None
        if upstream.pull_requests is None or upstream.tip is None:
            return None
        return OpenPulls(upstream.remote, upstream.pull_requests, upstream.tip)

    def _push(self, assessment: Assessment, commit: str) -> None:
        if self._is_applied:
            SignedCommits(self._repo, assessment).check_may_land(commit)
        self._upstream.remote.push(commit, self._branch, was=self._upstream.tip)

    def _push_apart(self, assessment: Assessment, change: Change) -> str:
        commit = commits.commit_apart(self._repo, assessment.commit, change.files, change.message)
        self._push(assessment, commit)
        return commit

    def _push_from_here(self, assessment: Assessment, change: Change) -> str:
        if self._local:
            self._local.check(change)
        commit = commits.commit_here(self._repo, change.files, change.message, assessment.commit)
        try:
            self._push(assessment, commit)
        except GitgenError:
            commits.take_back(self._repo, commit)
            raise
        return commit

    def _push_earlier(self, assessment: Assessment, local: LocalBranch | None) -> Result | None:
        """Push what an earlier call committed and did not push. None if there is no such thing."""
        commit = local.gitgens_newest_unpushed() if local else None
        if local is None or commit is None:
            return None
        local.check()
        self._push(assessment, self._repo.head())
        result = replace(
            bare_result(assessment, Action.PUSHED),
            commit=commit,
            message=self._repo.message_of(commit),
            files=tuple(sorted(self._repo.paths_changed_by(commit))),
        )
        record = retry_in(self._repo, commit)
        if record is None:
            return result
        return replace(result, name=record.name, scenarios=tuple(retried.name for retried in record.scenarios))


def _held_up(assessment: Assessment, overtaken: OpenPulls | None, request: Request | None) -> Result | None:
    """The result of a retry that has to wait for a pull request.

    A pushed retry takes the name of the one under review, and would lose what a person put into that.
    """
    if overtaken is None or (request and request.force):
        return None
    kept = overtaken.first_kept(assessment.judgement)
    if kept is None:
        return None
    advice = f"gitgen pushes no retry past it, since {kept.reason}. Merge or close it, or add to it with --pr."
    return replace(
        bare_result(assessment, Action.UNCHANGED),
        name=kept.pull.name,
        pull_request=kept.pull.url,
        advice=(advice,),
        held_up=kept.reason.value,
    )
