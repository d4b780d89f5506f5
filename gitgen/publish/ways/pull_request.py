"""`--pr`: a branch of gitgen's own, and a pull request for it."""

import logging
from collections.abc import Callable, Collection
from functools import cached_property

from msgspec.structs import replace

from gitgen.assess.assessment import Assessment
from gitgen.core.request import Request
from gitgen.core.retry_names import BRANCH_ROOT
from gitgen.core.reviews import Reviews
from gitgen.core.verdicts import Judgement
from gitgen.ledger import journal
from gitgen.ledger.remotes import keeps_moving
from gitgen.publish.branches import Branch
from gitgen.publish.descriptions import Descriptions
from gitgen.publish.open_pulls import OpenPulls, ReasonToKeep, close_overruled
from gitgen.publish.own_pulls import OwnPull
from gitgen.publish.pull_requests import PullRequests
from gitgen.publish.races import run_until_no_race_is_lost
from gitgen.publish.result import Action, Result, bare_result, nothing_done, result_of
from gitgen.publish.review_branch import ReviewBranches
from gitgen.publish.reviews import reviews_from
from gitgen.publish.signed_commits import SignedCommits
from gitgen.publish.under_review import retry_under_review
from gitgen.publish.unticks import take_out_unticked
from gitgen.publish.upstream import Upstream
from gitgen.retry.change import Change, NothingToDo, Replan

log = logging.getLogger(__name__)


class ViaPullRequest:
    """Plans on the applied branch's tip, and never touches the user's branch or files."""

    reaches_remote = True
    opens_pull_requests = True

    def __init__(self, upstream: Upstream) -> None:
        self._upstream = upstream
        self._open: OpenPulls | None = None
        self._mended: dict[str, Action] = {}  # since the last look, by the pull request's URL
        self._heads_in_order: dict[str, str] = {}  # the branches, when they last needed no mending

    @cached_property
    def _pull_requests(self) -> PullRequests:
        return self._upstream.require_pull_requests()

    @property
    def _merges_by_itself(self) -> bool:
        forge = self._upstream.target.environment.config.forge
        return forge is not None and forge.merges_by_itself

    @property
    def _open_pulls(self) -> OpenPulls:
        assert self._open is not None, "a command's steps begin with catch_up"
        return self._open

    def run(self, steps: Callable[[], Result]) -> Result:
        return run_until_no_race_is_lost(self._upstream, steps)

    def look(self, *, retrying: bool) -> str:
        tip = self._upstream.fetch_to_plan_on(self._upstream.applied_branch, retrying=retrying)
        # Listed before the plan asks what was declined, so that one closed in between is not opened anew.
        self._open = OpenPulls(self._upstream.remote, self._pull_requests, tip)
        self._mended = {}
        return tip

    def catch_up(self, *, retrying: bool = False, cancelling: Collection[str] = ()) -> str:
        return self.look(retrying=retrying)

    def mend(self, assessment: Assessment) -> None:
        for proposal in self._branches(assessment).mend():
            self._mended[proposal.pull.url] = proposal.action

    def mend_if_pushed_to(self, assessment: Assessment) -> None:
        """Mend between retries. The forge is asked only if a branch has moved, or an edit is yet to be proven."""
        remote = self._upstream.remote
        with journal.locked(remote.repo):
            heads = remote.fetch_below(BRANCH_ROOT)
            if heads == self._heads_in_order:
                return
            self._open = OpenPulls(remote, self._pull_requests, assessment.commit)
            self.mend(assessment)
        if not any(pull.is_unproven for pull in self._open.pulls):
            self._heads_in_order = heads

    def has_unticks(self) -> bool:
        """Whether an open retry has an unticked box. The forge is asked only if one was open at the last look."""
        if self._open is None or not self._open.retries:
            return False
        return any(pull.unticked for pull in self._pull_requests.open_retries())

    def take_out_unticked(self, assessment: Assessment, replan: Replan) -> None:
        changed = take_out_unticked(self._branches(assessment), replan)
        self._mended.update({pull.url: Action.UPDATED for pull in changed})
        if changed:  # one may have been closed
            self._open = OpenPulls(self._upstream.remote, self._pull_requests, assessment.commit)

    def reviews(self, judgement: Judgement) -> Reviews:
        return reviews_from(self._pull_requests, judgement)

    def with_open_retry(self, assessment: Assessment, request: Request) -> Request:
        """Have a call with options add to the pull request that is open for this retry."""
        if request == Request():
            return request
        for pull in self._open_pulls.retries:
            branch = self._open_pulls.branches.get(pull.branch)
            if branch and (under_review := retry_under_review(branch, assessment)):
                return replace(request, under_review=under_review)
        return replace(request, under_review=None)

    def obstacle(self, assessment: Assessment, request: Request | None) -> Result | None:
        if self._merges_by_itself:
            SignedCommits(self._upstream.repo, assessment).check_may_land(None)
        return None

    def publish(self, assessment: Assessment, change: Change | NothingToDo, request: Request | None = None) -> Result:
        if self._upstream.remote.fetch(self._upstream.applied_branch) != assessment.commit:
            raise keeps_moving(self._upstream.applied_branch)
        # A cluster that shows nothing of the release is more likely the wrong one than a reason to close anything.
        if request is not None and request.covers_all and assessment.judgement.workloads:
            self._close_outdated(assessment.judgement, change, amends=request.under_review is not None)
        if isinstance(change, NothingToDo):
            return nothing_done(assessment, change)
        branches = self._branches(assessment)
        if warning := branches.descriptions.signed.warning_for_the_merge:
            log.warning("%s", warning)
        proposal = branches.propose(change)
        pull = proposal.pull
        action = self._mended.get(pull.url, proposal.action)
        if proposal.kept_because:
            result = _of_kept(assessment, pull, self._open_pulls.branches[pull.branch], proposal.kept_because, action)
        else:
            result = result_of(assessment, change, action, proposal.commit)
        return replace(result, pull_request=pull.url, auto_merges=pull.auto_merges)

    def close_retries(self, why: str, holding: set[str] | None = None) -> None:
        close_overruled(self._upstream.remote, self._pull_requests, why, holding)

    def _close_outdated(self, judgement: Judgement, change: Change | NothingToDo, *, amends: bool) -> None:
        if isinstance(change, NothingToDo):
            self._open_pulls.close_retries(change.summary, judgement, amends=amends)
        else:
            self._open_pulls.close_retries(f"{change.name} takes its place.", judgement, but=change.name, amends=amends)

    def _branches(self, assessment: Assessment) -> ReviewBranches:
        upstream = self._upstream
        signed = SignedCommits(upstream.repo, assessment)
        descriptions = Descriptions(upstream.workspace, assessment, signed, upstream.render)
        check = signed.check_may_land if self._merges_by_itself else None
        return ReviewBranches(self._open_pulls, assessment, descriptions, check)


def _of_kept(assessment: Assessment, pull: OwnPull, branch: Branch, reason: ReasonToKeep, action: Action) -> Result:
    """The result for a branch that was left alone. It speaks of that, and not of the change that was held back."""
    return replace(
        bare_result(assessment, action),
        name=pull.name,
        scenarios=tuple(retried.name for part in branch.retries for retried in part.scenarios),
        commit=branch.head,
        message=pull.request.title,
        advice=(f"gitgen leaves it alone, since {reason}. New failures wait for its merge.",),
        held_up=reason.value,
    )
