"""The commits that a remote holds for good, and that an engine can therefore be pinned to."""

from collections.abc import Sequence
from dataclasses import dataclass
from datetime import datetime

from gitgen.core.retry_names import BRANCH_ROOT
from gitgen.ledger.repository import Repository, literal


@dataclass(frozen=True)
class Published:
    """A remote's branches as a repository knows them: as remote-tracking refs, or as a bare clone's own."""

    repo: Repository
    prefix: str  # of the refs of those branches

    def tip(self, branch: str) -> str | None:
        """The newest commit of a branch. `HEAD` stands for the default one."""
        if branch == "HEAD" and self.prefix == "refs/heads/":
            return self.repo.commit_of("HEAD")
        return self.repo.commit_of(self.prefix + branch.removeprefix("refs/heads/"))

    def last_change(self, tip: str, paths: Sequence[str]) -> str:
        """The commit with which the branch last changed any of these paths, which no other commit moves.

        It is one of the branch's own, and never one that a merge brought in. A shallow clone may give the one that
        it was cut at, which holds the same files.
        """
        pathspecs = [literal(path or ".") for path in paths]
        return self.repo.text("rev-list", "-1", "--first-parent", tip, "--", *pathspecs) or tip

    def changes(self, tip: str, paths: Sequence[str], *, until: datetime | None, most: int) -> list[str]:
        """The latest commits that changed any of these paths, up to a time if one is given. The newest comes first."""
        pathspecs = [literal(path or ".") for path in paths]
        limits = [f"--max-count={most}", *([f"--until={until.isoformat()}"] if until else [])]
        return (self.repo.ask("rev-list", *limits, tip, "--", *pathspecs) or "").split()

    def tip_at(self, tip: str, time: datetime) -> str | None:
        """The commit that a branch with this tip had at a time, as far as the dates of its commits show."""
        return self.repo.ask("rev-list", "-1", "--first-parent", f"--until={time.isoformat()}", tip) or None

    def holds(self, commit: str) -> bool:
        """Whether a commit is on a branch, other than one of gitgen's own, which it replaces."""
        refs = self.repo.ask("for-each-ref", f"--contains={commit}", "--format=%(refname)", self.prefix) or ""
        return any(not ref.startswith(self.prefix + BRANCH_ROOT) for ref in refs.split())
