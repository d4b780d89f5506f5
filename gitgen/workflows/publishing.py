"""Getting a proposal into git: as a commit, a push or a pull request. Whoever loses a race plans again."""

import logging
import random
import time
from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property
from typing import TYPE_CHECKING

from msgspec.structs import replace

from gitgen.core.errors import Behind, GitgenError, Refused, UsageError
from gitgen.core.text import markdown
from gitgen.ledger import commits
from gitgen.ledger.remotes import Remote
from gitgen.ledger.repository import GitFailed
from gitgen.workflows.desk import Desk, mark_of
from gitgen.workflows.proposal import Proposal, Result, Via, diff
from gitgen.workflows.survey import Survey
from gitgen.workflows.workspace import Target, Workspace

if TYPE_CHECKING:
    from gitgen.forges.model import PullRequest

log = logging.getLogger(__name__)
MOST_RACES = 10
# From a commit to the survey made there, and a proposal or the reason that there is none.
Propose = Callable[[str], tuple[Survey, Proposal | str]]


@dataclass(eq=False)
class Publisher:
    workspace: Workspace
    target: Target
    via: Via
    dry_run: bool = False

    @cached_property
    def remote(self) -> Remote:
        return Remote.of(self.workspace.repo)

    @cached_property
    def tracked(self) -> str:
        """The branch that the engine follows."""
        repo = self.workspace.repo
        release = self.workspace.release(self.target, repo.head())
        applier = release.site.overlay.applier
        known = (
            self.target.environment.config.branch
            or (applier and applier.branch)
            or release.engine.tracked_branch(release.site, release.base)
        )
        if branch := known or self.remote.default_branch() or repo.branch():
            return branch
        raise UsageError("gitgen cannot tell which branch is applied; set `branch` in gitgen.yaml")

    @cached_property
    def branch(self) -> str:
        """The remote's branch that this call builds on."""
        repo = self.workspace.repo
        local = repo.branch() if self.via is Via.PUSH else None
        if local is None:
            return self.tracked
        # A branch made from main tracks main, and its work is not meant to go there.
        if local != self.tracked:
            log.warning('pushing to "%s", and "%s" is the branch that is applied', local, self.tracked)
        return local

    @cached_property
    def desk(self) -> Desk | None:
        if self.via is Via.COMMIT:
            return None
        from gitgen.forges.connect import connect

        environment = self.target.environment
        forge = connect(self.remote.url, environment.config.forge, required=self.via is Via.PULL_REQUEST)
        name = self.workspace.release(self.target, self.workspace.repo.head()).name
        return Desk(forge, environment, name, self.tracked) if forge else None

    def newest(self) -> str:
        """The remote's newest commit, or HEAD where there is no remote in play."""
        repo = self.workspace.repo
        if self.via is Via.COMMIT:
            return repo.head()
        with commits.locked(repo):
            return self.remote.fetch(self.branch) or repo.head()

    def publish(self, propose: Propose, *, sweeps: bool = False) -> Result:
        """With `sweeps`, retry pull requests that the proposal makes needless are closed."""
        repo = self.workspace.repo
        if self.via is Via.COMMIT:
            self.workspace.warn_of_uncommitted(self.target)
            if repo.shallow:
                log.warning(
                    "this clone is shallow, so a retry that someone reverted may go unseen; run `git fetch --unshallow`"
                )
            if self.dry_run:
                return self._result(*propose(repo.head()))
        with commits.locked(repo):
            last = None
            for race in range(MOST_RACES):
                tip = None if self.via is Via.COMMIT else self.remote.fetch(self.branch)
                try:
                    if self.via is Via.PULL_REQUEST:
                        return self._pull_request(self._existing(tip), propose, sweeps)
                    if self.via is Via.PUSH and (self.dry_run or repo.branch() is None):
                        return self._push_apart(tip or repo.head(), tip, propose)
                    return self._commit(tip, propose)
                except Behind as behind:
                    stale = "cluster" in str(behind) and last == tip
                    if self.via is Via.COMMIT or stale or race == MOST_RACES - 1:
                        raise
                    log.info("Someone else moved first; planning again.")
                    last = tip
                    self.workspace.source(self.target.environment).refresh()
                    time.sleep(random.uniform(0, 0.1 * race))
        raise AssertionError("the last race raises")

    def _existing(self, tip: str | None) -> str:
        if tip is None:
            raise UsageError(f'the remote has no branch "{self.branch}"; push it, or set `branch` in gitgen.yaml')
        return tip

    def _result(
        self, found: Survey, proposal: Proposal | str, action: str = "dry-run", commit: str | None = None
    ) -> Result:
        result = Result("nothing", self.target.environment.name, found.release.name, found.run)
        if isinstance(proposal, str):
            return replace(result, message=proposal)
        return replace(
            result,
            action=action,
            name=proposal.name,
            scenarios=proposal.scenarios,
            files=tuple(sorted(proposal.files)),
            commit=commit,
            message=proposal.message,
            diff=diff(found.release.site.tree, proposal.files) if action == "dry-run" else None,
            advice=proposal.advice,
        )

    def _commit(self, tip: str | None, propose: Propose) -> Result:
        repo = self.workspace.repo
        commits.recover(repo)
        commits.check_idle(repo)
        if tip:
            self._catch_up(tip)
        parent = repo.head()
        found, proposal = propose(parent)
        if isinstance(proposal, str):
            return self._push_earlier(found, proposal, tip)
        commit = commits.commit_here(repo, proposal.files, proposal.message, parent)
        if self.via is Via.COMMIT:
            return self._result(found, proposal, "committed", commit)
        try:
            self.remote.push(commit, self.branch, was=tip)
        except GitgenError:
            commits.take_back(repo, commit)
            raise
        return self._result(found, proposal, "pushed", commit)

    def _unpushed(self, tip: str) -> list[str]:
        return self.workspace.repo.text("rev-list", f"{tip}..HEAD").split()

    def _push_earlier(self, found: Survey, reason: str, tip: str | None) -> Result:
        """Push what an earlier call committed and did not push."""
        repo = self.workspace.repo
        ours = [commit for commit in self._unpushed(tip) if commits.is_gitgens(repo, commit)] if tip else []
        if not ours:
            return self._result(found, reason)
        self.remote.push(repo.head(), self.branch, was=tip)
        message = repo.text("show", "--no-patch", "--format=%B", ours[0])
        earlier = next(
            (a for a in found.story.attempts if f"{a.folder}/retry.yaml" in commits.changed_by(repo, ours[0])), None
        )
        return replace(
            self._result(found, message),
            action="pushed",
            commit=ours[0],
            name=earlier.record.name if earlier else None,
            scenarios=tuple(sorted(earlier.scenarios)) if earlier else (),
            files=tuple(sorted(commits.changed_by(repo, ours[0]))),
        )

    def _catch_up(self, tip: str) -> None:
        repo = self.workspace.repo
        if repo.is_ancestor(tip, "HEAD"):
            self._check_unpushed(tip)
            return
        unpushed = self._unpushed(tip)
        if not all(commits.is_untouched(repo, commit) for commit in unpushed):
            raise Refused(f'"{self.branch}" and the remote have each moved on; run `git pull --rebase`, or use --pr')
        for commit in unpushed:
            log.warning("gitgen's unpushed commit %s is out of date, so it is taken back and planned again", commit[:7])
            commits.take_back(repo, commit)
        try:
            repo.run("merge", "--quiet", "--ff-only", "--no-autostash", tip)
        except GitFailed as error:
            raise Refused(
                f'"{self.branch}" is behind the remote, and cannot catch up; commit or stash first.\n  {error.detail}'
            ) from None

    def _check_unpushed(self, tip: str) -> None:
        """The user's own unpushed commits go out with gitgen's, so they must not change the base either."""
        repo = self.workspace.repo
        if all(commits.is_gitgens(repo, commit) for commit in self._unpushed(tip)):
            return
        for target in (self.target, *self.target.siblings):
            try:
                before = self.workspace.release(target, tip)
            except UsageError:  # not deployed yet
                continue
            if before.digest != self.workspace.release(target, repo.head()).digest:
                raise Refused(
                    f'unpushed commits on "{self.branch}" change "{before.name}", '
                    "and pushing them could restart its jobs.\n"
                    "  Push them yourself if that is meant, or use --pr, which leaves them out."
                )

    def _push_apart(self, parent: str, tip: str | None, propose: Propose) -> Result:
        found, proposal = propose(parent)
        if isinstance(proposal, str) or self.dry_run:
            return self._result(found, proposal)
        commit = commits.commit_apart(self.workspace.repo, parent, proposal.files, proposal.message)
        self.remote.push(commit, self.branch, was=tip)
        return self._result(found, proposal, "pushed", commit)

    def _strangers(self, tip: str, head: str | None) -> bool:
        repo = self.workspace.repo
        return bool(head) and not all(
            commits.is_untouched(repo, c) for c in repo.text("rev-list", f"{tip}..{head}").split()
        )

    def sweep(self, tip: str, why: str, *, keep: str | None = None, by_hand_too: bool = False) -> None:
        """Close the release's retry pull requests, other than the one named and those that a person worked on."""
        for pull in self.desk.open() if self.desk and not self.dry_run else ():
            mark = mark_of(pull)
            if not self.desk or pull.branch.rpartition("/")[2] == keep or (mark and mark.failures == ""):
                continue
            if not by_hand_too and ((mark and mark.by_hand) or self._strangers(tip, self.remote.fetch(pull.branch))):
                log.warning("%s may no longer be needed; a person shaped it, so it stays open", pull.url)
            else:
                self.desk.withdraw(pull, markdown(why))

    def _pull_request(self, tip: str, propose: Propose, sweeps: bool) -> Result:
        repo, desk = self.workspace.repo, self.desk
        assert desk is not None
        # Listed before the plan asks what was declined, so that one closed in between is not opened anew.
        pulls = desk.open()
        found, proposal = propose(tip)
        if self.dry_run:
            return self._result(found, proposal)
        if self.remote.fetch(self.branch) != tip:
            raise Behind(f'"{self.branch}" keeps moving on the remote; try again')
        if sweeps and pulls:
            keep, why = (
                (None, proposal.partition("\n")[0])
                if isinstance(proposal, str)
                else (proposal.name, f"{proposal.name} takes its place.")
            )
            self.sweep(tip, why, keep=keep)
        if isinstance(proposal, str):
            return self._result(found, proposal)
        pull = next((pull for pull in pulls if pull.branch.rpartition("/")[2] == proposal.name), None)
        branch = pull.branch if pull else desk.prefix + proposal.name
        head = self.remote.fetch(branch)
        if kept := self._left_alone(tip, head, branch, pull, proposal):
            return replace(
                self._result(found, proposal, "unchanged", head),
                pull_request=pull.url if pull else None,
                advice=(kept,),
            )
        current = head and f"Gitgen-Plan: {proposal.essence}" in repo.text("show", "--no-patch", "--format=%B", head)
        commit = head if current and head and not repo.is_ancestor(head, tip) else None
        if commit is None:
            commit = commits.commit_apart(repo, tip, proposal.files, proposal.message)
            self.remote.push(commit, branch, was=head, replace=True)
        made = False
        if pull is None:
            pull, made = desk.create(branch, proposal)
        mark = mark_of(pull)
        outdated = not made and (not mark or mark.essence != proposal.essence)
        if outdated:
            desk.update(pull, proposal)
        action = "opened" if made else "updated" if outdated or commit != head else "unchanged"
        return replace(self._result(found, proposal, action, commit), pull_request=pull.url)

    def _left_alone(
        self, tip: str, head: str | None, branch: str, pull: "PullRequest | None", proposal: Proposal
    ) -> str | None:
        mark = pull and mark_of(pull)
        if self._strangers(tip, head):
            if pull is None:
                raise Refused(f'the branch "{branch}" holds someone else\'s commit; merge or delete that branch')
            return (
                "Someone else has committed to its branch, so gitgen leaves it alone. New failures wait for its merge."
            )
        if mark and mark.by_hand and not proposal.by_hand and mark.essence != proposal.essence:
            return (
                "It was made with options that this call lacks, so gitgen leaves it alone. "
                "New failures wait for its merge."
            )
        return None
