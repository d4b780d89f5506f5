"""`--pr`: a branch of gitgen's own, and a pull request for it."""

from collections.abc import Callable, Collection
from functools import cached_property

from msgspec.structs import replace

from gitgen.assess.assessment import Assessment
from gitgen.core.request import Request
from gitgen.core.reviews import Reviews
from gitgen.core.verdicts import Judgement
from gitgen.ledger.remotes import keeps_moving
from gitgen.publish.own_pulls import OwnPull
from gitgen.publish.pull_requests import PullRequests
from gitgen.publish.races import run_until_no_race_is_lost
from gitgen.publish.result import Result, nothing_done, result_of
from gitgen.publish.review_branch import ReviewBranches
from gitgen.publish.reviews import reviews_from
from gitgen.publish.signed_commits import SignedCommits
from gitgen.publish.under_review import retry_under_review
from gitgen.publish.upstream import Upstream
from gitgen.retry.change import Change, NothingToDo


class ViaPullRequest:
    """Plans on the applied branch's tip, and never touches the user's branch or files."""

    reaches_remote = True
    opens_pull_requests = True

    def __init__(self, upstream: Upstream) -> None:
        self._upstream = upstream
        self._open_pulls: list[OwnPull] = []

    @cached_property
    def _pull_requests(self) -> PullRequests:
        return self._upstream.require_pull_requests()

    @property
    def _merges_by_itself(self) -> bool:
        forge = self._upstream.target.environment.config.forge
        return forge is not None and forge.merges_by_itself

    def run(self, steps: Callable[[], Result]) -> Result:
        return run_until_no_race_is_lost(self._upstream, steps)

    def look(self, *, retrying: bool) -> str:
        tip = self._upstream.fetch_to_plan_on(self._upstream.applied_branch, retrying=retrying)
        # Listed before the plan asks what was declined, so that one closed in between is not opened anew.
        self._open_pulls = self._pull_requests.open()
        return tip

    def catch_up(self, *, retrying: bool = False, cancelling: Collection[str] = ()) -> str:
        return self.look(retrying=retrying)

    def reviews(self, judgement: Judgement) -> Reviews:
        return reviews_from(self._pull_requests, judgement)

    def with_open_retry(self, assessment: Assessment, request: Request) -> Request:
        """Have a call with options add to the pull request that is open for this retry."""
        if request == Request():
            return request
        next_attempt = assessment.records.last_attempt + 1
        for pull in self._open_pulls:
            head = self._upstream.remote.fetch(pull.branch) if pull.is_retry else None
            if head is None:
                continue
            tree = self._upstream.repo.tree(head)
            if under_review := retry_under_review(tree, assessment.release, assessment.judgement.run, next_attempt):
                return replace(request, under_review=under_review)
        return replace(request, under_review=None)

    def obstacle(self, assessment: Assessment, request: Request | None) -> Result | None:
        if self._merges_by_itself:
            SignedCommits(self._upstream.repo, assessment).check_may_land(None)
        return None

    def publish(self, assessment: Assessment, change: Change | NothingToDo, request: Request | None = None) -> Result:
        remote = self._upstream.remote
        if remote.fetch(self._upstream.applied_branch) != assessment.commit:
            raise keeps_moving(self._upstream.applied_branch)
        amends = request is not None and request.under_review is not None
        signed = SignedCommits(remote.repo, assessment)
        check = signed.check_may_land if self._merges_by_itself else None
        branches = ReviewBranches(
            remote,
            self._pull_requests,
            assessment.commit,
            assessment.judgement,
            self._open_pulls,
            amends,
            check_commit=check,
        )
        # A cluster that shows nothing of the release is more likely the wrong one than a reason to close anything.
        closes_outdated = request is not None and request.covers_all and bool(assessment.judgement.workloads)
        if isinstance(change, NothingToDo):
            if closes_outdated:
                branches.close_retries(change.summary)
            return nothing_done(assessment, change)
        if closes_outdated:
            branches.close_retries(f"{change.name} takes its place.", but=change.name)
        proposal = branches.propose(signed.with_warning_for_the_merge(change))
        result = replace(result_of(assessment, change, proposal.action, proposal.commit), pull_request=proposal.url)
        if proposal.kept_because is None:
            return result
        advice = f"gitgen leaves it alone, since {proposal.kept_because}. New failures wait for its merge."
        return replace(result, advice=(advice,), held_up=proposal.kept_because.value)

    def close_retries(self, why: str, holding: set[str] | None = None) -> None:
        self._pull_requests.withdraw_retries(why, holding)
