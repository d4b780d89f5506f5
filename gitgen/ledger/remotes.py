"""Fetching and pushing."""

from collections.abc import Mapping
from dataclasses import dataclass

from gitgen.core.errors import Behind, NoRemote, PushRejected, UsageError
from gitgen.core.refusals import RefusalKind
from gitgen.core.text import one_line
from gitgen.ledger.git_process import GitFailed
from gitgen.ledger.repository import Repository
from gitgen.system.timeout import request_timeout


def run_remote(repo: Repository, *arguments: str, config: Mapping[str, str] | None = None) -> str:
    """Run a git command that uses the network, and give up on a transfer that stalls."""
    timeout = request_timeout()
    stall = {"http.lowSpeedLimit": "1", "http.lowSpeedTime": str(max(1, round(2 * timeout)))}
    return repo.run(*arguments, config={**stall, **(config or {})}, timeout=20 * timeout).decode(errors="replace")


def reason_of(error: GitFailed) -> str:
    """What git said of a failed transfer, on one line and without its hints."""
    lines = [line for line in error.detail.splitlines() if not line.startswith(("hint:", "To ", "Done"))]
    return one_line(" ".join(lines), 600)


def keeps_moving(branch: str) -> Behind:
    """The error for a race that someone else has won."""
    return Behind(f'"{branch}" keeps moving on the remote; try again', RefusalKind.BEHIND)


@dataclass(frozen=True)
class Remote:
    """One of a clone's remotes."""

    repo: Repository
    name: str
    url: str

    @staticmethod
    def of(repo: Repository) -> "Remote":
        """The current branch's remote, or else origin, or else the first."""
        urls = repo.remote_urls
        if not urls:
            raise UsageError("this repository has no remote; add one with `git remote add origin URL`")
        upstream = repo.ask("config", f"branch.{repo.branch()}.remote") if len(urls) > 1 else None
        name = next(name for name in (upstream, "origin", *urls) if name in urls)
        return Remote(repo, name, urls[name])

    def last_fetched(self, branch: str) -> str | None:
        """The branch's commit when it was last fetched."""
        return self.repo.commit_of(self._tracking_ref(branch))

    def fork_point(self, branch: str) -> str | None:
        """The newest commit of HEAD that the remote's branch has ever been seen to hold."""
        return self.repo.ask("merge-base", "--fork-point", self._tracking_ref(branch), "HEAD")

    def default_branch(self) -> str | None:
        """Ask the remote which branch is its default."""
        try:
            answer = run_remote(self.repo, "ls-remote", "--symref", "--", self.name, "HEAD")
        except GitFailed as error:
            raise self._unreachable("reach", error) from None
        if not answer.startswith("ref: "):
            return None
        _, ref, *_ = answer.split()
        return ref.removeprefix("refs/heads/")

    def fetch(self, branch: str) -> str | None:
        """Fetch a branch, and return its newest commit. None if the remote has no such branch."""
        if self.repo.ask("check-ref-format", f"refs/heads/{branch}") is None:
            raise UsageError(f'"{branch}" is not a branch name; set `branch` in gitgen.yaml')
        try:
            self._fetch(branch)
        except GitFailed as error:
            if "couldn't find remote ref" in error.detail:
                return None
            raise self._unreachable("fetch from", error) from None
        return self.last_fetched(branch)

    def fetch_below(self, folder: str) -> dict[str, str]:
        """Fetch every branch whose name starts with a folder such as "gitgen/", and return each one's newest commit."""
        try:
            self._fetch(f"{folder}*", "--prune")
        except GitFailed as error:
            raise self._unreachable("fetch from", error) from None
        listing = self.repo.text("for-each-ref", "--format=%(refname) %(objectname)", self._tracking_ref(folder))
        heads = dict(line.split(" ") for line in listing.split("\n") if line)
        return {ref.removeprefix(self._tracking_ref("")): head for ref, head in heads.items()}

    def _fetch(self, branches: str, *more_options: str) -> None:
        # A `git pull` in this clone merges whatever FETCH_HEAD names, so that file is the user's.
        options = ["--quiet", "--no-tags", "--no-write-fetch-head", *more_options]
        if self.repo.shallow:
            # Reverted retries are known only from history, and they must stay stopped.
            options.append("--unshallow")
            self.repo.forget_history()
        refspec = f"+refs/heads/{branches}:{self._tracking_ref(branches)}"
        run_remote(self.repo, "fetch", *options, "--", self.name, refspec)

    def push(self, commit: str, branch: str, *, was: str | None, replace: bool = False) -> None:
        """Move the branch from `was` to a commit. Only gitgen's own branches are ever replaced."""
        options = ["--porcelain", "--no-follow-tags"]
        if replace:
            options.append(f"--force-with-lease=refs/heads/{branch}:{was or ''}")
        try:
            run_remote(self.repo, "push", *options, "--", self.name, f"{commit}:refs/heads/{branch}")
        except GitFailed as error:
            # Servers word a lost race in many ways, so look at the branch instead.
            tip = self.fetch(branch)
            if tip and self.repo.is_ancestor(commit, tip):
                return
            if tip != was:
                raise keeps_moving(branch) from None
            remedy = "Check your access." if replace else "If the branch is protected, use --pr."
            raise PushRejected(
                f'the remote rejected the push to "{branch}": {reason_of(error)}', remedy=remedy
            ) from None

    def _tracking_ref(self, branch: str) -> str:
        return f"refs/remotes/{self.name}/{branch}"

    def _unreachable(self, doing: str, error: GitFailed) -> NoRemote:
        return NoRemote(
            f'cannot {doing} the remote "{self.name}": {reason_of(error)}', remedy="Check its URL and your access."
        )
