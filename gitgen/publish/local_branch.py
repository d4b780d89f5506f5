"""The current branch against its remote: catching up, and what else a push would carry."""

import logging
from collections.abc import Collection
from dataclasses import dataclass

from gitgen.core.errors import Refused
from gitgen.core.failure_keys import recorded_key
from gitgen.core.failures import signature_of
from gitgen.core.patterns import matching
from gitgen.core.record_paths import RECORD_NAME
from gitgen.core.records import RetryRecord
from gitgen.core.refusals import RefusalKind
from gitgen.ledger import authorship, commits
from gitgen.ledger.git_process import GitFailed
from gitgen.ledger.record_files import decode_record
from gitgen.ledger.repository import Repository
from gitgen.publish.pull_requests import PullRequests
from gitgen.publish.push_checks import check_bases, check_push
from gitgen.publish.upstream import Upstream
from gitgen.retry.change import Change
from gitgen.retry.incoming import Incoming

log = logging.getLogger(__name__)


def retry_in(repo: Repository, commit: str) -> RetryRecord | None:
    """The record of the retry that a commit made, if it made one."""
    for path, data in authorship.changed_by(repo, commit).items():
        if data and path.endswith(f"/{RECORD_NAME}"):
            record = decode_record(data, path)
            if isinstance(record, RetryRecord):
                return record
    return None


@dataclass(frozen=True)
class LocalBranch:
    """The branch that is checked out, and the `tip` of the remote's branch of that name."""

    upstream: Upstream
    name: str
    tip: str

    @property
    def _repo(self) -> Repository:
        return self.upstream.repo

    def _unpushed(self) -> list[str]:
        """The commits that only this clone has, newest first."""
        return self._repo.commits_between(self.tip, "HEAD")

    def holds_a_retry(self) -> bool:
        return any(retry_in(self._repo, commit) for commit in self._unpushed())

    def gitgens_newest_unpushed(self) -> str | None:
        return next((commit for commit in self._unpushed() if authorship.is_gitgens(self._repo, commit)), None)

    def catch_up(self, *, replans: bool, cancelling: Collection[str]) -> None:
        """Bring the branch up to the remote's, without the retries that are out of date or were stopped.

        Only with `replans` may a retry that is out of date be dropped, since the caller then makes it again.
        """
        if self._repo.head() == self.tip:
            return
        unpushed = self._unpushed()
        if self.upstream.remote.fork_point(self.name) in unpushed:
            raise Refused(
                f'someone took commits off "{self.name}" on the remote, and a push from here would put them back.',
                RefusalKind.BEHIND,
                remedy="Run `git pull --rebase`, which drops them here too.",
            )
        if self._repo.is_ancestor(self.tip, "HEAD"):
            self._take_back_stopped(unpushed, cancelling)
            return
        if unpushed:
            self._take_back_outdated(unpushed, replans=replans)
        self._fast_forward()

    def _plain_retry_in(self, commit: str) -> RetryRecord | None:
        """The commit's retry, if it can be made again from the cluster. Anything else holds a person's decision."""
        if not authorship.is_untouched(self._repo, commit):
            return None
        record = retry_in(self._repo, commit)
        return record if record and not record.by_hand else None

    def _take_back_outdated(self, unpushed: list[str], *, replans: bool) -> None:
        if not replans or not all(self._plain_retry_in(commit) for commit in unpushed):
            raise Refused(
                f'"{self.name}" and the remote have each moved on; run `git pull --rebase`', RefusalKind.BEHIND
            )
        for commit in unpushed:
            log.warning("gitgen's unpushed commit %s is out of date, so it is taken back and planned again", commit[:7])
            commits.take_back(self._repo, commit)

    def _fast_forward(self) -> None:
        try:
            self._repo.fast_forward(self.tip)
        except GitFailed as error:
            raise Refused(
                f'"{self.name}" is behind the remote, and cannot catch up; commit or stash first.',
                RefusalKind.BEHIND,
                remedy=error.detail,
            ) from None

    def _take_back_stopped(self, unpushed: list[str], cancelling: Collection[str]) -> None:
        """Drop each plain retry at HEAD that a person has stopped, or is stopping. The next is planned afresh."""
        for commit in unpushed:
            record = self._plain_retry_in(commit)
            if record is None or not self._is_stopped(record, commit, cancelling):
                return
            log.warning("the unpushed %s holds what a person has stopped, so it is taken back", record.name)
            commits.take_back(self._repo, commit)

    def _is_stopped(self, record: RetryRecord, commit: str, cancelling: Collection[str]) -> bool:
        incoming = Incoming(self.upstream.workspace, self.upstream.target, self._repo.tree(commit), self.tip)
        stored = next((stored for stored in incoming.retries if stored.record == record), None)
        if stored is None:
            return False
        held = {retried.name: signature_of(retried) for retried in record.scenarios}
        return any(incoming.stops_of(stored)) or bool(matching(cancelling, held))

    def check(self, change: Change | None = None) -> None:
        """Refuse unless all that a push would carry is safe, whoever made it and whenever."""
        upstream = self.upstream
        pull_requests = upstream.pull_requests
        unpushed = self._unpushed()
        if not all(authorship.is_untouched(self._repo, commit) for commit in unpushed):
            check_bases(upstream.workspace, self.name, self.tip)
        if pull_requests:
            for commit in unpushed:
                self._check_not_declined(commit, pull_requests)
        check_push(upstream.workspace, upstream.target, self.tip, change, render=upstream.render)

    def _check_not_declined(self, commit: str, pull_requests: PullRequests) -> None:
        record = retry_in(self._repo, commit)
        if record is None or record.by_hand or record.release != pull_requests.release:
            return
        failures = [retried for retried in record.scenarios if retried.workload]
        if not failures:
            return
        beginnings = [retried.times.created for retried in record.scenarios if retried.times and retried.times.created]
        declines = pull_requests.declines(min(beginnings, default=None), pull_requests.open_retries())
        for retried in failures:
            ended = retried.times.ended if retried.times else None
            if url := declines.of({recorded_key(retried, record.run)}, ended):
                raise Refused(
                    f'the unpushed commit {commit[:7]} retries "{retried.name}", which was declined in {url}.',
                    RefusalKind.UNPUSHED,
                    remedy="Drop that commit, or push it yourself.",
                )
