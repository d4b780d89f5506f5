"""A proposal as a branch and a pull request: opened, updated, left alone or withdrawn."""

import logging
from dataclasses import dataclass
from itertools import count

from msgspec.structs import replace

from gitgen.core.errors import Behind
from gitgen.core.model import Cause
from gitgen.forges.model import PullRequest
from gitgen.ledger import commits
from gitgen.ledger.remotes import Remote
from gitgen.workflows.desk import Desk, failure_keys, mark_of, proposal_name
from gitgen.workflows.proposal import Proposal, Result, result_of
from gitgen.workflows.survey import Survey

log = logging.getLogger(__name__)


@dataclass(frozen=True)
class Offer:
    remote: Remote
    desk: Desk
    tip: str
    found: Survey
    pulls: list[PullRequest]  # those that are open

    def make(self, proposal: Proposal | str, *, sweeps: bool) -> Result:
        repo, desk = self.remote.repo, self.desk
        if self.remote.fetch(desk.base) != self.tip:
            raise Behind(f'"{desk.base}" keeps moving on the remote; try again')
        # A cluster that shows nothing of the release is more likely the wrong one than a reason to close anything.
        if sweeps and self.found.judgement.workloads:
            self._sweep(proposal)
        if isinstance(proposal, str):
            return result_of(self.found, proposal)
        pull = next((pull for pull in self.pulls if proposal_name(pull) == proposal.name), None)
        branch, head = (pull.branch, self.remote.fetch(pull.branch)) if pull else self._free_branch(proposal.name)
        if pull and (why := self._reason_to_keep(pull, head, proposal)):
            advice = (f"gitgen leaves it alone, since {why}. New failures wait for its merge.",)
            return replace(result_of(self.found, proposal, "unchanged", head), pull_request=pull.url, advice=advice)
        current = head and f"Gitgen-Plan: {proposal.essence}" in repo.text("show", "--no-patch", "--format=%B", head)
        commit = head if current and head and not repo.is_ancestor(head, self.tip) else None
        if commit is None:
            commit = commits.commit_apart(repo, self.tip, proposal.files, proposal.message)
            self.remote.push(commit, branch, was=head, replace=True)
        pull, made = (pull, False) if pull else desk.create(branch, proposal)
        mark = mark_of(pull)
        outdated = not made and (not mark or mark.essence != proposal.essence)
        if outdated:
            desk.update(pull, proposal)
        action = "opened" if made else "updated" if outdated or commit != head else "unchanged"
        return replace(result_of(self.found, proposal, action, commit), pull_request=pull.url)

    def _has_strangers(self, head: str | None) -> bool:
        repo = self.remote.repo
        return bool(head) and not all(
            commits.is_untouched(repo, c) for c in repo.text("rev-list", f"{self.tip}..{head}").split()
        )

    def _free_branch(self, name: str) -> tuple[str, str | None]:
        """A closed pull request may have left someone's commit on the usual branch."""
        branches = (self.desk.prefix + name + (f"_{number}" if number > 1 else "") for number in count(1))
        return next((branch, head) for branch in branches if not self._has_strangers(head := self.remote.fetch(branch)))

    def _reason_to_keep(self, pull: PullRequest, head: str | None, proposal: Proposal | None) -> str | None:
        mark = mark_of(pull)
        if self._has_strangers(head):
            return "someone else has committed to its branch"
        if mark is None or (proposal and (proposal.by_hand or mark.essence == proposal.essence)):
            return None
        if mark.by_hand:
            return "it was made with options that this call lacks"
        judgement = self.found.judgement
        faded = (v for v in judgement.verdicts if v.outcome.cause is Cause.POD_GONE and not judgement.finished)
        if any(failure_keys(verdict, judgement.run.id) & (mark.keys or set()) for verdict in faded):
            return "it holds the evidence of a failure whose pod has since gone"
        return None

    def _sweep(self, proposal: Proposal | str) -> None:
        for pull, _ in self.desk.retries(self.pulls):
            if isinstance(proposal, Proposal) and proposal_name(pull) == proposal.name:
                continue
            if why := self._reason_to_keep(pull, self.remote.fetch(pull.branch), None):
                log.warning("%s stays open, since %s", pull.url, why)
            else:
                self.desk.withdraw(
                    pull,
                    proposal.partition("\n")[0] if isinstance(proposal, str) else f"{proposal.name} takes its place.",
                )
