"""A Change as a branch and a pull request: opened, updated, left alone or withdrawn."""

import logging
from dataclasses import dataclass
from itertools import count

from msgspec.structs import replace

from gitgen.assess.assess import Assessment
from gitgen.core.errors import Behind
from gitgen.core.failure_keys import failure_keys
from gitgen.core.judge import Verdict
from gitgen.core.model import Cause, State
from gitgen.core.refusals import RefusalKind
from gitgen.forges.model import PullRequest
from gitgen.ledger import authorship, commits
from gitgen.ledger.remotes import Remote
from gitgen.publish.pull_requests import PullRequests, change_name, marker_of
from gitgen.publish.result import Result, result_of
from gitgen.retry.change import Change, NothingToDo

log = logging.getLogger(__name__)


def _lost_its_pod(verdict: Verdict) -> bool:
    """Without its pod, a test that was stopped and exited with 0 looks as if it had passed."""
    outcome, workload = verdict.outcome, verdict.workload
    return outcome.cause is Cause.POD_GONE or bool(outcome.state is State.PASSED and workload and not workload.pods)


@dataclass(frozen=True)
class ReviewBranch:
    remote: Remote
    pull_requests: PullRequests
    tip: str
    assessment: Assessment
    pulls: list[PullRequest]  # those that are open
    amends: bool  # this call has read the open retry, and decides what stays in it

    def publish(self, change: Change | NothingToDo, *, closes_outdated: bool) -> Result:
        repo, pull_requests = self.remote.repo, self.pull_requests
        if self.remote.fetch(pull_requests.base) != self.tip:
            raise Behind(f'"{pull_requests.base}" keeps moving on the remote; try again', RefusalKind.BEHIND)
        # A cluster that shows nothing of the release is more likely the wrong one than a reason to close anything.
        if closes_outdated and self.assessment.judgement.workloads:
            self.close_outdated(change)
        if isinstance(change, NothingToDo):
            return result_of(self.assessment, change)
        pull = next((pull for pull in self.pulls if change_name(pull) == change.name), None)
        branch, head = (pull.branch, self.remote.fetch(pull.branch)) if pull else self._free_branch(change.name)
        if pull and (why := self._reason_to_keep(pull, head, change)):
            advice = (f"gitgen leaves it alone, since {why}. New failures wait for its merge.",)
            return replace(
                result_of(self.assessment, change, "unchanged", head), pull_request=pull.url, advice=advice, held_up=why
            )
        current = head and f"Gitgen-Plan: {change.plan_hash}" in repo.message_of(head)
        commit = head if current and head and not repo.is_ancestor(head, self.tip) else None
        if commit is None:
            commit = commits.commit_apart(repo, self.tip, change.files, change.message)
            self.remote.push(commit, branch, was=head, replace=True)
        pull, made = (pull, False) if pull else pull_requests.create(branch, change, commit)
        marker = marker_of(pull)
        outdated = not made and (not marker or marker.plan_hash != change.plan_hash)
        if outdated:
            pull_requests.update(pull, change, commit)
        action = "opened" if made else "updated" if outdated or commit != head else "unchanged"
        return replace(result_of(self.assessment, change, action, commit), pull_request=pull.url)

    def holding_up_a_push(self) -> Result | None:
        """A pushed retry takes the name of the one under review, and would lose what a person put into that."""
        for pull, _ in self.pull_requests.retries(self.pulls):
            if why := self._reason_to_keep(pull, self.remote.fetch(pull.branch), None):
                advice = (f"gitgen pushes no retry past it, since {why}. Merge or close it, or add to it with --pr.",)
                nothing = result_of(self.assessment, NothingToDo(""))
                name = change_name(pull)
                return replace(
                    nothing, action="unchanged", name=name, pull_request=pull.url, advice=advice, held_up=why
                )
        return None

    def _has_commits_by_others(self, head: str | None) -> bool:
        repo = self.remote.repo
        return head is not None and not all(
            authorship.is_untouched(repo, c) for c in repo.commits_between(self.tip, head)
        )

    def _free_branch(self, name: str) -> tuple[str, str | None]:
        """A closed pull request may have left someone's commit on the usual branch."""
        branches = (self.pull_requests.prefix + name + (f"_{number}" if number > 1 else "") for number in count(1))
        return next(
            (branch, head) for branch in branches if not self._has_commits_by_others(head := self.remote.fetch(branch))
        )

    def _reason_to_keep(self, pull: PullRequest, head: str | None, change: Change | None) -> str | None:
        marker = marker_of(pull)
        if self._has_commits_by_others(head):
            return "someone else has committed to its branch"
        if marker is None or (change and (change.by_hand or marker.plan_hash == change.plan_hash)):
            return None
        if marker.by_hand and not (change is None and self.amends):
            return "it was made with options that this call lacks"
        judgement = self.assessment.judgement
        pod_gone = (v for v in judgement.verdicts if _lost_its_pod(v) and not judgement.finished)
        if any(failure_keys(verdict, judgement.run.id) & (marker.keys or set()) for verdict in pod_gone):
            return "it holds the evidence of a failure whose pod has since gone"
        return None

    def close_outdated(self, change: Change | NothingToDo) -> None:
        for pull, _ in self.pull_requests.retries(self.pulls):
            if isinstance(change, Change) and change_name(pull) == change.name:
                continue
            if why := self._reason_to_keep(pull, self.remote.fetch(pull.branch), None):
                log.warning("%s stays open, since %s", pull.url, why)
            else:
                self.pull_requests.withdraw(
                    pull,
                    change.reason.partition("\n")[0]
                    if isinstance(change, NothingToDo)
                    else f"{change.name} takes its place.",
                )
