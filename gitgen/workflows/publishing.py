"""Getting a proposal into git: as a commit, a push or a pull request. Whoever loses a race plans again."""

import logging
import random
import time
from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property

from gitgen.core.errors import Behind, BehindCluster, GitgenError, Refused, UsageError
from gitgen.ledger import commits
from gitgen.ledger.record_files import runs_folder
from gitgen.ledger.remotes import Remote, remote_urls
from gitgen.workflows.desk import Desk
from gitgen.workflows.offering import Offer
from gitgen.workflows.proposal import Proposal, Result, Via, result_of
from gitgen.workflows.pushing import LocalBranch
from gitgen.workflows.survey import Survey
from gitgen.workflows.workspace import Target, Workspace

log = logging.getLogger(__name__)
MOST_RACES = 10
# From a commit to the survey made there, and a proposal or the reason that there is none.
Propose = Callable[[str], tuple[Survey, Proposal | str]]


@dataclass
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
        known = self.target.environment.config.branch or (applier and applier.branch)
        known = known or release.engine.tracked_branch(release.site, release.base)
        if branch := known or self.remote.default_branch() or repo.branch():
            return branch
        raise UsageError("gitgen cannot tell which branch is applied; set `branch` in gitgen.yaml")

    @cached_property
    def branch(self) -> str:
        """The remote's branch that this call builds on."""
        local = self.workspace.repo.branch() if self.via is Via.PUSH else None
        if local and local != self.tracked:
            log.warning('pushing to "%s", and "%s" is the branch that is applied', local, self.tracked)
        return local or self.tracked

    @cached_property
    def desk(self) -> Desk | None:
        if self.via is Via.COMMIT:
            return None
        from gitgen.forges.connect import connect

        environment = self.target.environment
        forge = connect(self.remote.url, environment.config.forge, required=self.via is Via.PULL_REQUEST)
        name = self.workspace.release(self.target, self.workspace.repo.head()).name
        return Desk(forge, environment, name, self.target.config.retry_name, self.tracked) if forge else None

    def newest(self) -> str:
        """The remote's newest commit. A caller that does not publish keeps HEAD if that is not merely behind."""
        repo = self.workspace.repo
        if self.via is Via.COMMIT and not remote_urls(repo):
            return repo.head()
        with commits.locked(repo):
            tip = self.remote.fetch(self.branch)
        return tip if tip and (self.via is not Via.COMMIT or repo.is_ancestor("HEAD", tip)) else repo.head()

    def publish(self, propose: Propose, *, retrying: bool = False, sweeps: bool = False) -> Result:
        """With `sweeps`, retry pull requests that the proposal makes needless are closed."""
        repo = self.workspace.repo
        if self.via is Via.COMMIT:
            self.workspace.warn_of_uncommitted(self.target)
            if repo.shallow:
                log.warning(
                    "this clone is shallow, so a retry that someone reverted may go unseen; run `git fetch --unshallow`"
                )
            if self.dry_run:
                return result_of(*propose(repo.head()))
        with commits.locked(repo):
            tips: list[str | None] = []
            while True:
                tips.append(None if self.via is Via.COMMIT else self.remote.fetch(self.branch))
                try:
                    return self._once(tips[-1], propose, retrying, sweeps)
                except Behind as behind:
                    # The cluster can be ahead of a fetch for a moment, but not of two that agree.
                    lasting = isinstance(behind, BehindCluster) and tips[-2:] == [tips[-1]] * 2
                    if self.via is Via.COMMIT or lasting or len(tips) == MOST_RACES:
                        raise
                    log.info("Someone else moved first; planning again.")
                    self.workspace.source(self.target.environment).refresh()
                    time.sleep(random.uniform(0, 0.1 * len(tips)))

    def _once(self, tip: str | None, propose: Propose, retrying: bool, sweeps: bool) -> Result:
        repo = self.workspace.repo
        if self.via is Via.COMMIT or (self.via is Via.PUSH and not self.dry_run and repo.branch()):
            return self._here(tip, propose, retrying)
        if tip is None:
            raise UsageError(f'the remote has no branch "{self.branch}"; push it, or set `branch` in gitgen.yaml')
        if retrying:
            self._check_no_stop_is_unpushed(tip)
        # Listed before the plan asks what was declined, so that one closed in between is not opened anew.
        pulls = self.desk.open() if self.desk and self.via is Via.PULL_REQUEST else []
        found, proposal = propose(tip)
        if self.desk and self.via is Via.PULL_REQUEST and not self.dry_run:
            return Offer(self.remote, self.desk, tip, found, pulls).make(proposal, sweeps=sweeps)
        if isinstance(proposal, str) or self.dry_run:
            return result_of(found, proposal)
        commit = commits.commit_apart(repo, tip, proposal.files, proposal.message)
        self.remote.push(commit, self.branch, was=tip)
        return result_of(found, proposal, "pushed", commit)

    def _check_no_stop_is_unpushed(self, tip: str) -> None:
        """A plan made on the remote's commit would not know of a cancel or a finish that is only here."""
        repo = self.workspace.repo
        folder = runs_folder(self.target.config.folder, self.workspace.release(self.target, tip).name)
        added = repo.names(
            "log", "-z", "--format=", "--name-only", "--diff-filter=A", f"{tip}..HEAD", "--", f":(literal){folder}"
        )
        for path in (path.strip() for path in added):
            if (
                path in repo.tree(repo.head()).blobs
                and path not in repo.tree(tip).blobs
                and not path.endswith("/kustomization.yaml")
            ):
                raise Refused(
                    f"{path} is committed here and not on the remote, so this retry would ignore it; push it first"
                )

    def _here(self, tip: str | None, propose: Propose, retrying: bool) -> Result:
        """Commit on the current branch, and push if asked."""
        repo = self.workspace.repo
        commits.recover(repo)
        commits.check_idle(repo)
        local = LocalBranch(self.workspace, self.target, self.remote, self.branch, tip) if tip else None
        if local:
            local.catch_up(self.desk, replans=retrying)
        parent = repo.head()
        found, proposal = propose(parent)
        if isinstance(proposal, str):
            return (local and local.push_earlier(found)) or result_of(found, proposal)
        commit = commits.commit_here(repo, proposal.files, proposal.message, parent)
        if self.via is Via.COMMIT:
            return result_of(found, proposal, "committed", commit)
        try:
            self.remote.push(commit, self.branch, was=tip)
        except GitgenError:
            commits.take_back(repo, commit)
            raise
        return result_of(found, proposal, "pushed", commit)

    def close_retries(self, why: str, holding: set[str] | None = None) -> None:
        """Close the open retry pull requests, or those with one of these failures: a person has overruled them."""
        if self.desk and not self.dry_run:
            for pull, failures in self.desk.retries(self.desk.open()):
                if holding is None or failures is None or holding & failures:
                    self.desk.withdraw(pull, why)
