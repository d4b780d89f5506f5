"""A release's open pull requests with their branches, and which of them gitgen may replace or close."""

import logging
from dataclasses import dataclass
from enum import StrEnum

from gitgen.core.failure_keys import failure_keys
from gitgen.core.model import Cause, State
from gitgen.core.retry_names import BRANCH_ROOT
from gitgen.core.verdicts import Judgement, Verdict
from gitgen.ledger.remotes import Remote
from gitgen.publish.branches import Branch
from gitgen.publish.own_pulls import OwnPull
from gitgen.publish.pull_requests import PullRequests
from gitgen.retry.change import Change

log = logging.getLogger(__name__)


class ReasonToKeep(StrEnum):
    """Why gitgen leaves the branch of an open pull request as it is."""

    OTHERS_COMMITTED = "someone else has committed to its branch"
    MADE_BY_HAND = "it was made with options that this call lacks"
    HOLDS_EVIDENCE = "it holds the evidence of a failure whose pod has since gone"


@dataclass(frozen=True)
class Kept:
    """An open pull request that gitgen neither replaces nor closes."""

    pull: OwnPull
    reason: ReasonToKeep


class OpenPulls:
    """One look at the forge and the remote. All that a call decides rests on it, and so do its leases."""

    def __init__(self, remote: Remote, pull_requests: PullRequests, tip: str) -> None:
        self.remote = remote
        self.pull_requests = pull_requests
        self.tip = tip
        # The forge comes first, so that no branch is older than its description.
        self._pulls = {pull.request.number: pull for pull in pull_requests.open()}
        heads = remote.fetch_below(BRANCH_ROOT)
        self.branches = {name: Branch(remote.repo, name, head, tip) for name, head in heads.items()}

    @property
    def pulls(self) -> list[OwnPull]:
        return list(self._pulls.values())

    @property
    def retries(self) -> list[OwnPull]:
        return [pull for pull in self.pulls if pull.is_retry]

    def note(self, pull: OwnPull, branch: Branch) -> None:
        """Take in what this call has itself written."""
        self._pulls[pull.request.number] = pull
        self.branches[branch.name] = branch

    def first_kept(self, judgement: Judgement) -> Kept | None:
        """The first open retry that must not be closed, if there is one."""
        for pull in self.retries:
            if reason := reason_to_keep(self.branches.get(pull.branch), judgement):
                return Kept(pull, reason)
        return None

    def close_retries(self, why: str, judgement: Judgement, *, but: str | None = None, amends: bool = False) -> None:
        """Close the open retries that nothing would be lost with, other than the one of this name.

        A call that `amends` has read the open retry, and decides what stays of it.
        """
        for pull in self.retries:
            if pull.name == but:
                continue
            branch = self.branches.get(pull.branch)
            head = branch.head if branch else None
            if reason := reason_to_keep(branch, judgement, amends=amends):
                log.warning("%s stays open, since %s", pull.url, reason)
            elif self.remote.fetch(pull.branch) != head:
                log.warning("%s stays open, since someone has just pushed to its branch", pull.url)
            else:
                self.pull_requests.withdraw(pull, why, head)


def close_overruled(remote: Remote, pull_requests: PullRequests, why: str, holding: set[str] | None) -> None:
    """Close the open retries, whoever made them, or those that hold one of these failures."""
    for pull in pull_requests.open_retries():
        if holding is None or _may_hold(remote, pull, pull_requests.base, holding):
            pull_requests.withdraw(pull, why)


def _may_hold(remote: Remote, pull: OwnPull, base: str, keys: set[str]) -> bool:
    """Whether a pull request retries one of these failures. Its description counts only if that is up to date."""
    head = remote.fetch(pull.branch)
    tip = remote.last_fetched(base)
    if head and tip:
        branch = Branch(remote.repo, pull.branch, head, tip)
        if branch.retries and not pull.describes(branch):
            return not branch.failure_keys.isdisjoint(keys)
    return pull.may_hold(keys)


def reason_to_keep(branch: Branch | None, judgement: Judgement, *, amends: bool = False) -> ReasonToKeep | None:
    """What would be lost with a branch, if anything."""
    if branch is None:
        return None
    if branch.commits_by_others:
        return ReasonToKeep.OTHERS_COMMITTED
    if branch.by_hand and not amends:
        return ReasonToKeep.MADE_BY_HAND
    return ReasonToKeep.HOLDS_EVIDENCE if _holds_the_only_evidence(branch, judgement) else None


def reason_not_to_replace(branch: Branch | None, change: Change, judgement: Judgement) -> ReasonToKeep | None:
    """What would be lost if a change took the place of a branch, if anything."""
    if branch and not branch.commits_by_others and (change.by_hand or branch.plan_hash == change.plan_hash):
        return None
    return reason_to_keep(branch, judgement)


def _holds_the_only_evidence(branch: Branch, judgement: Judgement) -> bool:
    if judgement.finished:
        return False
    without_pods = filter(_lost_its_pod, judgement.verdicts)
    return any(branch.failure_keys & failure_keys(verdict, judgement.run.id) for verdict in without_pods)


def _lost_its_pod(verdict: Verdict) -> bool:
    if verdict.outcome.cause is Cause.POD_GONE:
        return True
    # Without its pod, a test that was stopped and exited with 0 looks as if it had passed.
    return verdict.outcome.state is State.PASSED and verdict.workload is not None and not verdict.workload.pods
