"""The current branch against its remote: catching up, and what else a push would carry."""

import logging
from collections.abc import Collection
from dataclasses import dataclass

from msgspec.structs import replace

from gitgen.assess.assess import Assessment
from gitgen.core.errors import Refused
from gitgen.core.failure_keys import recorded_key
from gitgen.core.record_paths import RECORD_NAME
from gitgen.core.records import RetryRecord
from gitgen.core.refusals import RefusalKind
from gitgen.ledger import authorship, commits
from gitgen.ledger.git_process import GitFailed
from gitgen.ledger.record_files import decode_record
from gitgen.ledger.remotes import Remote
from gitgen.publish.pull_requests import PullRequests
from gitgen.publish.push_checks import check_bases, check_push
from gitgen.publish.result import Result, result_of
from gitgen.retry.change import Change, NothingToDo
from gitgen.retry.gate import Gate
from gitgen.workspace.environments import Target
from gitgen.workspace.workspace import Workspace

log = logging.getLogger(__name__)


@dataclass(frozen=True)
class LocalBranch:
    workspace: Workspace
    target: Target
    remote: Remote
    name: str
    tip: str  # the remote's

    def _unpushed(self) -> list[str]:
        return self.remote.repo.commits_between(self.tip, "HEAD")

    def _retry_in(self, commit: str) -> RetryRecord | None:
        files = authorship.changed_by(self.remote.repo, commit)
        records = (
            decode_record(data, path) for path, data in files.items() if data and path.endswith(f"/{RECORD_NAME}")
        )
        return next((record for record in records if isinstance(record, RetryRecord)), None)

    def catch_up(self, *, replans: bool) -> None:
        """With `replans`, an unpushed retry that is out of date may be dropped, since the caller makes it again."""
        repo, unpushed = self.remote.repo, self._unpushed()
        fork = self.remote.fork_point(self.name)
        if fork in unpushed:
            raise Refused(
                f'someone took commits off "{self.name}" on the remote, and a push from here would put them back.\n'
                "  Run `git pull --rebase`, which drops them here too.",
                RefusalKind.BEHIND,
            )
        if repo.is_ancestor(self.tip, "HEAD"):
            return
        # Only a plain retry can be made again from the cluster. Anything else holds a person's decision.
        if not all(
            replans and authorship.is_untouched(repo, c) and (r := self._retry_in(c)) and not r.by_hand
            for c in unpushed
        ):
            raise Refused(
                f'"{self.name}" and the remote have each moved on; run `git pull --rebase`', RefusalKind.BEHIND
            )
        for commit in unpushed:
            log.warning("gitgen's unpushed commit %s is out of date, so it is taken back and planned again", commit[:7])
            commits.take_back(repo, commit)
        try:
            repo.fast_forward(self.tip)
        except GitFailed as error:
            raise Refused(
                f'"{self.name}" is behind the remote, and cannot catch up; commit or stash first.\n  {error.detail}',
                RefusalKind.BEHIND,
            ) from None

    def take_back_stopped(self, cancelling: Collection[str]) -> None:
        """Drop a plain retry at the tip that a person has stopped, or is stopping. The next one is planned afresh."""
        repo = self.remote.repo
        while (unpushed := self._unpushed()) and authorship.is_untouched(repo, unpushed[0]):
            record = self._retry_in(unpushed[0])
            if record is None or record.by_hand:
                return
            gate = Gate(self.workspace, self.target, repo.tree(unpushed[0]), self.tip, None)
            stored = next((stored for stored in gate.retries if stored.record == record), None)
            if not stored or not (any(gate.stops_of(stored)) or any(r.name in cancelling for r in record.scenarios)):
                return
            log.warning("the unpushed %s holds what a person has stopped, so it is taken back", record.name)
            commits.take_back(repo, unpushed[0])

    def check(self, pull_requests: PullRequests | None, change: Change | None = None, *, render: bool) -> None:
        """Everything that the push would carry passes the gate, whoever made it and whenever."""
        repo, unpushed = self.remote.repo, self._unpushed()
        if not all(authorship.is_untouched(repo, commit) for commit in unpushed):
            check_bases(self.workspace, self.name, self.tip)
        if pull_requests:
            self._check_not_declined(unpushed, pull_requests)
        check_push(self.workspace, self.target, self.tip, change, render=render)

    @property
    def holds_gitgens_work(self) -> bool:
        return any(authorship.is_gitgens(self.remote.repo, commit) for commit in self._unpushed())

    @property
    def holds_a_retry(self) -> bool:
        return any(map(self._retry_in, self._unpushed()))

    def _check_not_declined(self, unpushed: list[str], pull_requests: PullRequests) -> None:
        for commit in unpushed:
            record = self._retry_in(commit)
            if record and not record.by_hand and record.release == pull_requests.release:
                declined = pull_requests.declined(
                    min((r.times.created for r in record.scenarios if r.times and r.times.created), default=None)
                )
                for retried in (retried for retried in record.scenarios if retried.workload):
                    key = recorded_key(retried, record.run)
                    if url := declined({key}, retried.times.ended if retried.times else None):
                        raise Refused(
                            f'the unpushed commit {commit[:7]} retries "{retried.name}", which was declined in {url}.\n'
                            "  Drop that commit, or push it yourself.",
                            RefusalKind.UNPUSHED,
                        )

    def push_earlier(self, assessment: Assessment) -> Result:
        """Push what an earlier call committed and did not push."""
        repo = self.remote.repo
        commit = next(commit for commit in self._unpushed() if authorship.is_gitgens(repo, commit))
        self.remote.push(repo.head(), self.name, was=self.tip)
        record = self._retry_in(commit)
        return replace(
            result_of(assessment, NothingToDo(repo.message_of(commit))),
            action="pushed",
            commit=commit,
            name=record.name if record else None,
            scenarios=tuple(retried.name for retried in record.scenarios) if record else (),
            files=tuple(sorted(authorship.changed_by(repo, commit))),
        )
