"""A Change as a branch and a pull request. The branch is pushed first, and the pull request is made from it."""

import logging
from collections.abc import Callable
from dataclasses import dataclass, replace
from datetime import UTC, datetime
from itertools import count

from gitgen.assess.assessment import Assessment
from gitgen.ledger import commits
from gitgen.ledger.remotes import keeps_moving
from gitgen.publish.branches import FOLLOWS, NOTE, Branch
from gitgen.publish.descriptions import Descriptions
from gitgen.publish.left_branches import left_branches
from gitgen.publish.open_pulls import OpenPulls, ReasonToKeep, reason_not_to_replace
from gitgen.publish.own_pulls import Description, OwnPull
from gitgen.publish.result import Action
from gitgen.publish.staleness import is_stale
from gitgen.retry.change import Change
from gitgen.system.tree import Files
from gitgen.views.trailers import trailer

log = logging.getLogger(__name__)
_MOST_REWRITES = 3  # in a row, of a description whose branch keeps moving


@dataclass(frozen=True)
class Proposal:
    """What became of a branch's pull request."""

    action: Action
    pull: OwnPull
    commit: str | None
    kept_because: ReasonToKeep | None = None


@dataclass(frozen=True)
class ReviewBranches:
    """Writes a release's branches and their pull requests."""

    open: OpenPulls
    assessment: Assessment
    descriptions: Descriptions
    check_commit: Callable[[str], None] | None = None  # it may refuse one before it is pushed

    def mend(self) -> list[Proposal]:
        """Describe each branch that has moved since its description, and open the pull request of any that has none."""
        self._stop_auto_merges()
        mended = []
        for pull in self.open.pulls:
            branch = self.open.branches.get(pull.branch)
            if branch and branch.commits and self._needs_describing(pull, branch):
                described = self._describe(pull, branch)
                if described and described.marker != pull.marker:
                    log.info("Brought the description of %s up to date with its branch.", pull.url)
                    mended.append(Proposal(Action.UPDATED, described, branch.head))
        for branch in left_branches(self.open, self.assessment):
            mended.append(self._create(branch))
            log.info("Opened %s for %s, which had no pull request.", mended[-1].pull.url, branch.name)
        return mended

    def propose(self, change: Change) -> Proposal:
        """Open a pull request for the change, or bring the one that it has up to date."""
        pull = next((pull for pull in self.open.pulls if pull.name == change.name), None)
        if pull is None:
            return self._create(self._push_anew(change))
        branch = self.open.branches.get(pull.branch)
        reason = reason_not_to_replace(branch, change, self.assessment.judgement)
        if branch and (reason or _holds(branch, change)):
            return self._update(pull, branch, kept_because=reason)
        return self.replace(pull, change)

    def replace(self, pull: OwnPull, change: Change) -> Proposal:
        """Make the change all that the branch of an open pull request holds."""
        return self._update(pull, self._push(pull.branch, self.open.tip, change.files, _message(change)))

    def add_commit(self, branch: Branch, files: Files, message: str) -> Proposal:
        """Commit on top of the branch of an open pull request, so that nothing on it is lost."""
        pull = next(pull for pull in self.open.pulls if pull.branch == branch.name)
        return self._update(pull, self._push(branch.name, branch.head, files, message))

    def _stop_auto_merges(self) -> None:
        """Call off each auto-merge that gitgen would not ask for now. It comes first, since a proof takes time."""
        for pull in self.open.pulls:
            branch = self.open.branches.get(pull.branch)
            if not (branch and branch.commits and self.open.pull_requests.may_auto_merge(pull)):
                continue
            if branch.commits_by_others or pull.unticked & branch.failure_keys or is_stale(branch, self.assessment):
                self.open.note(self.open.pull_requests.stop_auto_merge(pull), branch)

    def _description_of(self, branch: Branch) -> Description:
        description = self.descriptions.of(branch)
        # What this call has just planned and pushed cannot be stale.
        if branch == self.open.branches.get(branch.name) and is_stale(branch, self.assessment):
            return replace(description, may_merge_by_itself=False)
        return description

    def _push_anew(self, change: Change) -> Branch:
        """Put a change that has no pull request on a branch, unless it is there already."""
        pull_requests = self.open.pull_requests
        names = (pull_requests.branch_for(change.name, number) for number in count(1))
        # A closed pull request can leave someone's commit.
        name = next(name for name in names if not self._has_commits_by_others(name))
        closed = pull_requests.closed_on(name, since=datetime.now(UTC))
        follows = max((pull.request.number for pull in closed), default=0)
        branch = self.open.branches.get(name)
        if branch and branch.follows == follows and _holds(branch, change):
            return branch
        message = _message(change) + (trailer(FOLLOWS, str(follows)) if follows else "")
        return self._push(name, self.open.tip, change.files, message)

    def _has_commits_by_others(self, name: str) -> bool:
        return name in self.open.branches and bool(self.open.branches[name].commits_by_others)

    def _push(self, name: str, parent: str, files: Files, message: str) -> Branch:
        """Commit, and push that on a lease of the commit that was inspected."""
        remote = self.open.remote
        commit = commits.commit_apart(remote.repo, parent, files, message)
        if self.check_commit:
            self.check_commit(commit)
        inspected = self.open.branches.get(name)
        remote.push(commit, name, was=inspected.head if inspected else None, replace=True)
        return Branch(remote.repo, name, commit, self.open.tip)

    def _create(self, branch: Branch) -> Proposal:
        created = self.open.pull_requests.create(branch.name, self.descriptions.of(branch))
        if not created.is_new:
            return self._update(created.pull, branch)
        self.open.note(created.pull, branch)
        return Proposal(Action.OPENED, self._following(created.pull, branch), branch.head)

    def _update(self, pull: OwnPull, branch: Branch, kept_because: ReasonToKeep | None = None) -> Proposal:
        is_pushed = branch != self.open.branches.get(branch.name)
        if pull.describes(branch) and not pull.lacks_settings:
            self.open.note(pull, branch)
            return Proposal(Action.UPDATED if is_pushed else Action.UNCHANGED, pull, branch.head, kept_because)
        described = self._describe(pull, branch)
        if described is None:
            # It was closed or merged since the look, which the plan has to know.
            raise keeps_moving(branch.name)
        return Proposal(Action.UPDATED, described, branch.head, kept_because)

    def _needs_describing(self, pull: OwnPull, branch: Branch) -> bool:
        may_be_proven_now = pull.is_unproven and self.descriptions.render
        return not pull.describes(branch) or pull.lacks_settings or may_be_proven_now

    def _describe(self, pull: OwnPull, branch: Branch) -> OwnPull | None:
        """Write a pull request's description from its branch. None if it is no longer open."""
        described = self.open.pull_requests.describe(pull, self._description_of(branch))
        if described is None:
            return None
        self.open.note(described, branch)
        return self._following(described, branch)

    def _following(self, pull: OwnPull, branch: Branch) -> OwnPull:
        """Describe the branch again if it has moved. A forge has no lease, so a newer description may be lost."""
        for _ in range(_MOST_REWRITES):
            head = self.open.remote.fetch(branch.name)
            if head is None or head == branch.head:
                break
            branch = Branch(branch.repo, branch.name, head, branch.tip)
            if branch.commits:
                pull = self.open.pull_requests.describe(pull, self.descriptions.of(branch)) or pull
        return pull


def _holds(branch: Branch, change: Change) -> bool:
    """Whether a branch has the change already. The same files are still a person's choice once they ask for them."""
    return bool(branch.commits) and branch.plan_hash == change.plan_hash and (branch.by_hand or not change.by_hand)


def _message(change: Change) -> str:
    return change.message + "".join(trailer(NOTE, note) for note in change.notes)
