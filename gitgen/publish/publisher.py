"""Choosing the commit to plan on, and getting a Change into git as a commit, a push or a pull request."""

import logging
from collections.abc import Collection
from dataclasses import dataclass, field
from functools import cached_property

from msgspec.structs import replace

from gitgen.assess.assess import Assessment
from gitgen.assess.plan import Declined
from gitgen.core.errors import GitgenError, Refused, UsageError
from gitgen.core.failure_keys import failure_keys
from gitgen.core.judge import Judgement
from gitgen.core.policy import Request
from gitgen.core.record_paths import runs_folder
from gitgen.core.refusals import RefusalKind
from gitgen.core.reviews import Reviews
from gitgen.forges.model import PullRequest
from gitgen.ledger import commits, journal
from gitgen.ledger.remotes import Remote, remote_urls
from gitgen.publish.local_branch import LocalBranch
from gitgen.publish.pull_requests import PullRequests
from gitgen.publish.result import Result, Via, result_of
from gitgen.publish.review_branch import ReviewBranch
from gitgen.publish.under_review import open_retry
from gitgen.retry.change import Change, NothingToDo
from gitgen.workspace.environments import Target
from gitgen.workspace.workspace import Workspace

log = logging.getLogger(__name__)


@dataclass
class Publisher:
    workspace: Workspace
    target: Target
    via: Via
    dry_run: bool = False
    unattended: bool = False  # then it works on the applied branch, whatever is checked out
    render: bool = True
    tip: str | None = field(init=False, default=None)  # of the remote's branch, at the last `catch_up`
    _open: list[PullRequest] = field(init=False, default_factory=list)

    @cached_property
    def remote(self) -> Remote:
        return Remote.of(self.workspace.repo)

    @cached_property
    def tracked(self) -> str:
        """The branch that the engine follows."""
        repo = self.workspace.repo
        if self.target.environment.config.branch:
            return self.target.environment.config.branch
        release = self.workspace.releases.get(self.target, repo.head())
        known = release.built.overlay.applier and release.built.overlay.applier.branch
        known = known or release.engine.tracked_branch(release.built, release.base)
        widest = release.on_any_possible_branch
        if not known and (other := release.engine.tracked_branch(widest.built, widest.base)):
            raise UsageError(
                f'{release.name} follows the branch "{other}", and gitgen cannot tell if retries belong there; '
                "set `branch` in gitgen.yaml to the one that is applied"
            )
        if branch := known or self.remote.default_branch() or repo.branch():
            return branch
        raise UsageError("gitgen cannot tell which branch is applied; set `branch` in gitgen.yaml")

    @cached_property
    def branch(self) -> str:
        """The remote's branch that this call builds on."""
        local = self.workspace.repo.branch() if self.via is Via.PUSH and not self.unattended else None
        if not local or local == self.tracked:
            return self.tracked
        applied_elsewhere = {environment.config.branch for environment in self.workspace.environments.every}
        if (
            local in applied_elsewhere
            or local in self.workspace.releases.branches.defaults
            or local == self.remote.default_branch()
        ):
            raise Refused(
                f'"{local}" is checked out, and "{self.tracked}" is the branch that is applied.\n'
                f"  Run `git switch {self.tracked}`, or use --pr.",
                RefusalKind.WRONG_BRANCH,
            )
        log.warning('pushing to "%s", and "%s" is the branch that is applied', local, self.tracked)
        return local

    @cached_property
    def pull_requests(self) -> PullRequests | None:
        return None if self.via is Via.COMMIT else self._connect()

    def _connect(self) -> PullRequests | None:
        from gitgen.forges.connect import connect

        environment = self.target.environment
        forge = connect(self.remote.url, environment.config.forge, required=self.via is Via.PULL_REQUEST)
        if forge is None:
            return None
        at = self.tip or self.remote.last_fetched(self.tracked) if self.unattended else None
        name = self.workspace.releases.get(self.target, at or self.workspace.repo.head()).name
        return PullRequests(forge, environment, name, self.target.config.retry_name, self.tracked)

    def newest(self) -> str:
        """The remote's newest commit. One that only follows keeps its own, if that branch is ahead here."""
        repo = self.workspace.repo
        if self.via is Via.COMMIT and not remote_urls(repo):
            return repo.head()
        with journal.locked(repo):
            tip = self.remote.fetch(self.branch)
        ahead = self.via is Via.COMMIT and repo.branch() == self.branch and not repo.is_ancestor("HEAD", tip or "HEAD")
        return tip if tip and not ahead else repo.head()

    @property
    def _commits_here(self) -> bool:
        """On the current branch, and not apart from the user's files."""
        if self.dry_run:
            return False
        return self.via is Via.COMMIT or (self.via is Via.PUSH and self.workspace.repo.branch() == self.branch)

    @property
    def _local(self) -> LocalBranch | None:
        return LocalBranch(self.workspace, self.target, self.remote, self.branch, self.tip) if self.tip else None

    def catch_up(self, *, retrying: bool = False, cancelling: Collection[str] = ()) -> str:
        """The commit to plan on: the current one, or with --push or --pr one that is up to date with the remote."""
        repo = self.workspace.repo
        if self.via is Via.COMMIT:
            self.workspace.warn_of_uncommitted(self.target)
            if repo.shallow:
                log.warning(
                    "this clone is shallow, so a retry that someone reverted may go unseen; run `git fetch --unshallow`"
                )
        else:
            self.tip = self.remote.fetch(self.branch)
        if self._commits_here:
            journal.recover(repo)
            journal.check_idle(repo)
            if self._local:
                self._local.catch_up(replans=retrying)
                self._local.take_back_stopped(cancelling)
        if self._commits_here or self.via is Via.COMMIT:
            return repo.head()
        if self.tip is None:
            raise UsageError(f'the remote has no branch "{self.branch}"; push it, or set `branch` in gitgen.yaml')
        if retrying:
            self._check_no_stop_is_unpushed(self.tip)
        # Listed before the plan asks what was declined, so that one closed in between is not opened anew.
        self._open = self.pull_requests.open() if self.pull_requests and self.via is Via.PULL_REQUEST else []
        return self.tip

    def reviews(self, judgement: Judgement) -> Reviews:
        """What the forge knows about this release's retries. A forge that cannot be reached is an error."""
        return self.pull_requests.reviews(judgement) if self.pull_requests else Reviews()

    def connect_if_possible(self) -> PullRequests | None:
        return self._connect() if remote_urls(self.workspace.repo) else None

    def declined(self, assessment: Assessment) -> Declined | None:  # FORWARD
        """Tells, for a failure, the pull request that a person closed on it."""
        if self.pull_requests is None:
            return None
        began = min((workload.created for workload in assessment.judgement.workloads.get(0, ())), default=None)
        declined, run = self.pull_requests.declined(began), assessment.judgement.run.id
        return lambda v: declined(failure_keys(v, run), v.workload.times.ended if v.workload else None)

    def with_open_retry(self, assessment: Assessment, request: Request) -> Request:
        """A call with options adds to the pull request that is open for this retry."""
        if request == Request() or not self.pull_requests:
            return request
        found = (open_retry(self.remote, assessment, pull) for pull, _ in self.pull_requests.retries(self._open))
        return replace(request, under_review=next(filter(None, found), None))

    def publish(self, assessment: Assessment, change: Change | NothingToDo, request: Request | None = None) -> Result:
        """For a retry, which has a `request`, the pull requests that it makes needless are closed."""
        pull_requests = self.pull_requests if request and self.via is Via.PUSH and self.branch == self.tracked else None
        if not (request and pull_requests and self.tip and self._would_push_a_retry(change)):
            return self._publish(assessment, change, request)
        review = ReviewBranch(self.remote, pull_requests, self.tip, assessment, pull_requests.open(), False)
        if held_up := None if request.force else review.holding_up_a_push():
            return held_up
        result = self._publish(assessment, change, request)
        if result.action == "pushed":
            review.close_outdated(NothingToDo(f"{result.name} was pushed instead."))
        return result

    def _would_push_a_retry(self, change: Change | NothingToDo) -> bool:
        return isinstance(change, Change) or bool(self._commits_here and self._local and self._local.holds_a_retry)

    def _publish(self, assessment: Assessment, change: Change | NothingToDo, request: Request | None) -> Result:
        if self._commits_here:
            return self._commit_here(assessment, change)
        if self.pull_requests and self.via is Via.PULL_REQUEST and not self.dry_run:
            branch = ReviewBranch(
                self.remote,
                self.pull_requests,
                assessment.commit,
                assessment,
                self._open,
                bool(request and request.under_review),
            )
            return branch.publish(change, closes_outdated=bool(request and request.covers_all))
        if isinstance(change, NothingToDo) or self.dry_run:
            return result_of(assessment, change)
        commit = commits.commit_apart(self.workspace.repo, assessment.commit, change.files, change.message)
        self.remote.push(commit, self.branch, was=self.tip)
        return result_of(assessment, change, "pushed", commit)

    def _check_no_stop_is_unpushed(self, tip: str) -> None:
        """A plan made on the remote's commit would not know of a cancel or a finish that is only here."""
        repo = self.workspace.repo
        folder = runs_folder(self.target.config.folder, self.workspace.releases.get(self.target, tip).name)
        for path in repo.added_between(tip, "HEAD", folder):
            if (
                path in repo.tree(repo.head()).blobs
                and path not in repo.tree(tip).blobs
                and not path.endswith("/kustomization.yaml")
            ):
                raise Refused(
                    f"{path} is committed here and not on the remote, so this retry would ignore it; push it first",
                    RefusalKind.UNPUSHED,
                )

    def _commit_here(self, assessment: Assessment, change: Change | NothingToDo) -> Result:
        repo = self.workspace.repo
        if isinstance(change, NothingToDo):
            if self._local is None or not self._local.holds_gitgens_work:
                return result_of(assessment, change)
            self._local.check(self.pull_requests, render=self.render)
            return self._local.push_earlier(assessment)
        if self._local:
            self._local.check(self.pull_requests, change, render=self.render)
        commit = commits.commit_here(repo, change.files, change.message, assessment.commit)
        if self.via is Via.COMMIT:
            return result_of(assessment, change, "committed", commit)
        try:
            self.remote.push(commit, self.branch, was=self.tip)
        except GitgenError:
            commits.take_back(repo, commit)
            raise
        return result_of(assessment, change, "pushed", commit)

    def open_retries(self) -> tuple[str, ...]:
        pull_requests = self._connect() if remote_urls(self.workspace.repo) else None
        return tuple(pull.url for pull, _ in pull_requests.retries(pull_requests.open())) if pull_requests else ()

    def close_retries(self, why: str, holding: set[str] | None = None) -> None:
        """Close the open retry pull requests, or those with one of these failures: a person has overruled them."""
        if self.dry_run or not remote_urls(self.workspace.repo):
            return
        try:
            pull_requests = self.pull_requests or self._connect()
            found = pull_requests.retries(pull_requests.open()) if pull_requests else []
            for pull, failures in found:
                if pull_requests and (holding is None or failures is None or holding & failures):
                    pull_requests.withdraw(pull, why)
        except GitgenError as error:
            if self.via is not Via.COMMIT:
                raise
            log.warning("its open retry pull requests could not be closed: %s", error)
