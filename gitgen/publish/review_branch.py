"""A Change as a branch and a pull request: opened, updated, left alone or withdrawn."""

import logging
from collections.abc import Callable
from dataclasses import dataclass
from enum import StrEnum

from gitgen.core.failure_keys import failure_keys
from gitgen.core.model import Cause, State
from gitgen.core.verdicts import Judgement, Verdict
from gitgen.ledger import authorship, commits
from gitgen.ledger.remotes import Remote
from gitgen.publish.own_pulls import OwnPull
from gitgen.publish.pull_requests import PullRequests
from gitgen.publish.result import Action
from gitgen.retry.change import Change

log = logging.getLogger(__name__)


class ReasonToKeep(StrEnum):
    """Why gitgen leaves an open pull request as it is."""

    OTHERS_COMMITTED = "someone else has committed to its branch"
    MADE_BY_HAND = "it was made with options that this call lacks"
    HOLDS_EVIDENCE = "it holds the evidence of a failure whose pod has since gone"


@dataclass(frozen=True)
class Kept:
    """An open pull request that gitgen neither replaces nor closes."""

    pull: OwnPull
    reason: ReasonToKeep


@dataclass(frozen=True)
class Proposal:
    """What became of a change's pull request."""

    action: Action
    url: str
    commit: str | None
    kept_because: ReasonToKeep | None = None


@dataclass(frozen=True)
class _Branch:
    name: str
    head: str | None  # None if the remote has no such branch


@dataclass(frozen=True)
class ReviewBranches:
    """The branches of a release's open pull requests, against the `tip` that they are aimed at."""

    remote: Remote
    pull_requests: PullRequests
    tip: str
    judgement: Judgement
    open_pulls: list[OwnPull]
    amends: bool = False  # this call has read the open retry, and decides what stays in it
    check_commit: Callable[[str], None] | None = None  # it may refuse one before it is pushed

    def propose(self, change: Change) -> Proposal:
        """Open a pull request for the change, or bring the one that it has up to date."""
        pull = next((pull for pull in self.open_pulls if pull.name == change.name), None)
        if pull is None:
            return self._open(change)
        branch = self._fetch(pull.branch)
        if reason := self._reason_not_to_replace(pull, branch, change):
            return Proposal(Action.UNCHANGED, pull.url, branch.head, reason)
        return self._update(pull, change, branch, self._push(change, branch))

    def first_kept(self) -> Kept | None:
        """The first open retry that must not be closed, if there is one."""
        for pull in self._open_retries:
            if reason := self._reason_not_to_close(pull):
                return Kept(pull, reason)
        return None

    def close_retries(self, why: str, *, but: str | None = None) -> None:
        """Close the open retries that nothing would be lost with, other than the one of this name."""
        for pull in self._open_retries:
            if pull.name == but:
                continue
            if reason := self._reason_not_to_close(pull):
                log.warning("%s stays open, since %s", pull.url, reason)
            else:
                self.pull_requests.withdraw(pull, why)

    @property
    def _open_retries(self) -> list[OwnPull]:
        return [pull for pull in self.open_pulls if pull.is_retry]

    def _open(self, change: Change) -> Proposal:
        branch = self._free_branch(change.name)
        commit = self._push(change, branch)
        created = self.pull_requests.create(branch.name, change, commit)
        if created.is_new:
            return Proposal(Action.OPENED, created.pull.url, commit)
        return self._update(created.pull, change, branch, commit)

    def _update(self, pull: OwnPull, change: Change, branch: _Branch, commit: str) -> Proposal:
        is_outdated = pull.marker is None or pull.marker.plan_hash != change.plan_hash
        if is_outdated:
            self.pull_requests.update(pull, change, commit)
        action = Action.UPDATED if is_outdated or commit != branch.head else Action.UNCHANGED
        return Proposal(action, pull.url, commit)

    def _push(self, change: Change, branch: _Branch) -> str:
        """Put the change on a branch, unless it is already there. Return the branch's commit."""
        repo = self.remote.repo
        if branch.head:
            has_this_plan = f"Gitgen-Plan: {change.plan_hash}" in repo.message_of(branch.head)
            if has_this_plan and not repo.is_ancestor(branch.head, self.tip):
                return branch.head
        commit = commits.commit_apart(repo, self.tip, change.files, change.message)
        if self.check_commit:
            self.check_commit(commit)
        self.remote.push(commit, branch.name, was=branch.head, replace=True)
        return commit

    def _fetch(self, name: str) -> _Branch:
        return _Branch(name, self.remote.fetch(name))

    def _free_branch(self, change_name: str) -> _Branch:
        """The first branch for a change that may be replaced. A closed pull request can leave someone's commit."""
        number = 1
        while True:
            branch = self._fetch(self.pull_requests.branch_for(change_name, number))
            if not self._has_commits_by_others(branch):
                return branch
            number += 1

    def _has_commits_by_others(self, branch: _Branch) -> bool:
        if branch.head is None:
            return False
        repo = self.remote.repo
        return not all(authorship.is_untouched(repo, commit) for commit in repo.commits_between(self.tip, branch.head))

    def _reason_not_to_replace(self, pull: OwnPull, branch: _Branch, change: Change) -> ReasonToKeep | None:
        if self._has_commits_by_others(branch):
            return ReasonToKeep.OTHERS_COMMITTED
        if pull.marker is None or change.by_hand or pull.marker.plan_hash == change.plan_hash:
            return None
        if pull.marker.by_hand:
            return ReasonToKeep.MADE_BY_HAND
        return ReasonToKeep.HOLDS_EVIDENCE if self._holds_the_only_evidence(pull) else None

    def _reason_not_to_close(self, pull: OwnPull) -> ReasonToKeep | None:
        if self._has_commits_by_others(self._fetch(pull.branch)):
            return ReasonToKeep.OTHERS_COMMITTED
        if pull.marker is None:
            return None
        if pull.marker.by_hand and not self.amends:
            return ReasonToKeep.MADE_BY_HAND
        return ReasonToKeep.HOLDS_EVIDENCE if self._holds_the_only_evidence(pull) else None

    def _holds_the_only_evidence(self, pull: OwnPull) -> bool:
        if self.judgement.finished or not pull.failure_keys:
            return False
        without_pods = filter(_lost_its_pod, self.judgement.verdicts)
        return any(pull.may_hold(failure_keys(verdict, self.judgement.run.id)) for verdict in without_pods)


def _lost_its_pod(verdict: Verdict) -> bool:
    if verdict.outcome.cause is Cause.POD_GONE:
        return True
    # Without its pod, a test that was stopped and exited with 0 looks as if it had passed.
    return verdict.outcome.state is State.PASSED and verdict.workload is not None and not verdict.workload.pods
