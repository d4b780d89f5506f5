"""One of gitgen's branches, at the commit that was inspected. All that is known of it is read from its commits."""

from contextlib import suppress
from dataclasses import dataclass
from datetime import datetime
from functools import cached_property

from gitgen.core.copy_records import CopyRecord
from gitgen.core.errors import UsageError
from gitgen.core.failure_keys import recorded_key
from gitgen.core.record_paths import RECORD_NAME
from gitgen.core.records import RetryRecord
from gitgen.ledger import authorship
from gitgen.ledger.record_files import AnyRecord, decode_record
from gitgen.ledger.repository import Repository
from gitgen.system.tree import Tree

# Trailers that only the commit of a pull request has.
NOTE = "Note"  # a paragraph of its description
FOLLOWS = "Follows"  # the last pull request that had been closed on a branch of this name


@dataclass(frozen=True)
class Branch:
    """A branch on the remote, against the `tip` of the applied branch. A push to it is leased on `head`."""

    repo: Repository
    name: str
    head: str
    tip: str

    @property
    def tree(self) -> Tree:
        return self.repo.tree(self.head)

    @cached_property
    def commits(self) -> list[str]:
        """Those that a merge would bring, newest first."""
        return self.repo.commits_between(self.tip, self.head)

    @cached_property
    def commits_by_others(self) -> list[str]:
        """Those that someone else made, amended or rebased, newest first."""
        return [commit for commit in self.commits if not authorship.is_untouched(self.repo, commit)]

    @cached_property
    def own_commit(self) -> str:
        """gitgen's newest commit. The head stands in if someone has rewritten them all."""
        return next((commit for commit in self.commits if authorship.is_gitgens(self.repo, commit)), self.head)

    @cached_property
    def message(self) -> str:
        """That of gitgen's newest commit."""
        return self.repo.message_of(self.own_commit)

    @property
    def subject(self) -> str:
        return self.message.partition("\n")[0]

    @property
    def committed(self) -> datetime:
        """When gitgen's newest commit was made."""
        return datetime.fromisoformat(self.repo.recall("show", "--no-patch", "--format=%cI", self.own_commit))

    def trailers(self, name: str) -> list[str]:
        """The values of one of gitgen's trailers in its newest commit."""
        start = f"Gitgen-{name}: "
        return [line.removeprefix(start) for line in self.message.split("\n") if line.startswith(start)]

    @property
    def plan_hash(self) -> str:
        return next(reversed(self.trailers("Plan")), "")

    @property
    def follows(self) -> int:
        """The number of the last pull request that was closed on this branch before its commit was made, or 0."""
        return max((int(number) for number in self.trailers(FOLLOWS) if number.isdecimal()), default=0)

    @cached_property
    def records(self) -> dict[str, AnyRecord]:
        """The records that it adds, by path, as gitgen last wrote them. One that cannot be read is left out."""
        tree = self.repo.tree(self.own_commit)
        paths = [path for path in self.repo.added_since_fork(self.tip, self.own_commit) if path.endswith(".yaml")]
        tree.prefetch(paths)
        records = {}
        for path in paths:
            with suppress(UsageError):
                if record := decode_record(tree.read(path), path):
                    records[path] = record
        return records

    @cached_property
    def retries(self) -> list[RetryRecord]:
        """The parts of its retry, in their order. A cancel, a finish or a start has none."""
        parts = [
            record
            for path, record in self.records.items()
            if isinstance(record, RetryRecord) and path.endswith(f"/{RECORD_NAME}")
        ]
        return sorted(parts, key=lambda part: part.attempt)

    @cached_property
    def copies(self) -> list[CopyRecord]:
        """The copies of its trial, in their order."""
        copies = [record for record in self.records.values() if isinstance(record, CopyRecord)]
        return sorted(copies, key=lambda copy: copy.trial.copy)

    @property
    def by_hand(self) -> bool:
        """Whether its retry was made with options."""
        return any(part.by_hand for part in self.retries)

    @cached_property
    def failure_keys(self) -> set[str]:
        """The keys of the failures that gitgen put into it."""
        return {recorded_key(retried, part.run) for part in self.retries for retried in part.scenarios}
