"""What git's log says about the files of a folder."""

import posixpath
import re
from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from enum import StrEnum
from functools import cached_property

from gitgen.core.record_paths import RUN_RECORD
from gitgen.core.retry_names import BRANCH_ROOT, branch_key_in
from gitgen.ledger.authorship import CONTENT_TRAILER
from gitgen.ledger.repository import Repository, literal
from gitgen.system.tree import is_under

_NUMBERED = re.compile(r"\(#(\d+)\)$|^Merge pull request #(\d+)|^Merge pull request '.*' \(#(\d+)\)")
_LINKED = re.compile(r"^Reviewed-on: (\S+)|^See merge request \S*(![0-9]+)", re.MULTILINE)
# `git merge --squash` lists each commit with its "Author".
_CO_AUTHOR = re.compile(r"^(?:Co-authored-by|Author): *(.*\S)", re.MULTILINE | re.IGNORECASE)
_APPROVED_BY = re.compile(r"^Approved-by: *(.*\S)", re.MULTILINE)
_REVIEWED_BY = re.compile(r"^Reviewed-by: *(.*\S)", re.MULTILINE)
# \x01 starts a commit, and \x02 ends each of its fields.
_FORMAT = "--format=%x01%H%x02%P%x02%an <%ae>%x02%aI%x02%B%x02"


@dataclass(frozen=True)
class Commit:
    """A commit, as the log shows it."""

    id: str
    author: str
    date: str
    message: str
    parents: tuple[str, ...] = ()
    position: int = 0  # in the log that showed it, where the newest comes first

    @property
    def pull_request(self) -> str | None:
        """The pull request that this commit merged. Forges name it in the message."""
        if linked := _LINKED.search(self.message):
            return _matched_group(linked)
        subject, _, _ = self.message.partition("\n")
        if numbered := _NUMBERED.search(subject):
            return f"#{_matched_group(numbered)}"
        return None

    @property
    def is_gitgens(self) -> bool:
        """Whether it has gitgen's message."""
        return f"\n{CONTENT_TRAILER}: " in self.message

    @property
    def co_authors(self) -> tuple[str, ...]:
        """The other people whose commits it says that it squashed."""
        return tuple(dict.fromkeys(name for name in _CO_AUTHOR.findall(self.message) if name != self.author))

    @property
    def approvers(self) -> tuple[str, ...]:
        """Those whose approval it names. Gitea's word for that is Reviewed-by, which on GitLab means any review."""
        is_giteas = "\nReviewed-on: " in self.message
        return tuple((_REVIEWED_BY if is_giteas else _APPROVED_BY).findall(self.message))


def _matched_group(match: re.Match[str]) -> str:
    """The group of whichever alternative matched."""
    return next(filter(None, match.groups()))


class Status(StrEnum):
    """What a commit did to a file, in git's letters."""

    ADDED = "A"
    MODIFIED = "M"
    DELETED = "D"
    RETYPED = "T"  # a file became a link, or the other way round


@dataclass(frozen=True)
class FileChange:
    """What one commit did to one file."""

    commit: Commit
    path: str
    status: Status
    blob: str  # after the commit, or before it for a removal


@dataclass(frozen=True)
class FormerFolder:
    """Where a folder was before it was renamed, and the last commit that had it there."""

    folder: str
    commit: str


class FolderHistory:
    """Every change to the files of a folder up to a commit, from one pass over the log."""

    def __init__(self, repo: Repository, commit: str, folder: str) -> None:
        self._repo = repo
        self._commit = commit
        self._folder = folder
        self._first_commit: Commit | None = None  # that touched the folder
        self.changes: dict[str, list[FileChange]] = defaultdict(list)  # by path, newest first
        self._modifications: dict[str, list[FileChange]] = defaultdict(list)  # by the retry that they may be of
        options = ("--full-history", "--topo-order", "--no-merges", "--raw", "--root", "--no-renames", "--no-abbrev")
        for logged, raw in _log(repo, *options, commit, "--", literal(folder or ".")):
            self._first_commit = logged
            own_changes = list(_file_changes(logged, raw))
            for change in own_changes:
                self.changes[change.path].append(change)
            for change in _by_a_person(logged, own_changes):
                self._modifications[self._owner_of(change.path)].append(change)

    def last_change(self, path: str) -> FileChange | None:
        return next(iter(self.changes.get(path, ())), None)

    def added(self, path: str) -> Commit | None:
        """The commit that first added a file. None where a shallow clone would blame the one that it was cut at."""
        for change in reversed(self.changes.get(path, ())):
            if change.status is Status.ADDED:
                return None if change.commit.id in self._cut_at else change.commit
        return None

    def edits(self, retry_folder: str) -> list[FileChange]:
        """How people changed the files of a retry, oldest first."""
        return self._modifications.get(posixpath.basename(retry_folder), [])[::-1]

    def has_held(self, blob: str) -> bool:
        """Whether any file of the folder has ever had this content."""
        return blob in self._blobs

    @cached_property
    def _blobs(self) -> set[str]:
        return {change.blob for changes in self.changes.values() for change in changes}

    def last_written(self, paths: Iterable[str]) -> Commit | None:
        """The last commit that added or changed one of these files."""
        changes = [change for path in paths for change in self.changes.get(path, ())]
        commits = [change.commit for change in changes if change.status is not Status.DELETED]
        return min(commits, key=lambda commit: commit.position, default=None)

    def _owner_of(self, path: str) -> str:
        """The retry whose file this would be. Argo CD's manifest lies beside its folder, or in `templates`."""
        below = path.removeprefix(self._folder).removeprefix("/").removeprefix("templates/")
        name, _, _ = below.partition("/")
        return name.removesuffix(".yaml")

    def remover(self, last_change: FileChange) -> Commit:
        """The commit that removed a file which is gone."""
        if last_change.status is Status.DELETED:
            return last_change.commit
        # A merge can remove a file that none of the commits it merges has removed.
        options = ("-1", "--merges", "-m", "--full-history", "--diff-filter=D", "--raw")
        for merge, _ in _log(self._repo, *options, self._commit, "--", literal(last_change.path)):
            return merge
        return last_change.commit

    def former_folder(self) -> FormerFolder | None:
        """The folder that this one was, if it came about by a rename."""
        first = self._first_commit
        if first is None or not first.parents or not self._folder:
            return None
        # Each file that was moved here votes for the folder that it came from.
        votes: Counter[str] = Counter()
        for old_path, new_path in self._repo.renamed_by(first.id):
            below = new_path.removeprefix(self._folder)
            if is_under(new_path, self._folder) and old_path.endswith(below):
                votes[old_path.removesuffix(below)] += 1
        if not votes:
            return None
        return FormerFolder(max(votes, key=votes.__getitem__), first.parents[0])

    @cached_property
    def _cut_at(self) -> set[str]:
        if not self._repo.shallow:
            return set()
        return set((self._repo.common_dir / "shallow").read_text().split())


def _by_a_person(commit: Commit, changes: Sequence[FileChange]) -> list[FileChange]:
    """What a commit modified, unless it is gitgen's. A squashed `finish` shows only by the record that it adds."""
    if commit.is_gitgens:
        return []
    if any(change.status is Status.ADDED and RUN_RECORD.fullmatch(change.path) for change in changes):
        return []
    return [change for change in changes if change.status is Status.MODIFIED]


def merged_pull_requests(repo: Repository, commit: str) -> dict[str, Commit]:
    """The commits that merged the pull requests of gitgen's branches, by environment/name."""
    pull_requests = {}
    for merge, _ in _log(repo, "--merges", "--fixed-strings", f"--grep={BRANCH_ROOT}", commit):
        key = branch_key_in(merge.message)
        if key and merge.pull_request:
            pull_requests[key] = merge
    return pull_requests


def _log(repo: Repository, *options: str) -> Iterator[tuple[Commit, str]]:
    """Run `git log`, and give each commit with whatever git printed after it."""
    for position, entry in enumerate(repo.recall("log", "-z", _FORMAT, *options).split("\x01")):
        if entry.count("\x02") < 5:
            continue
        name, parents, author, date, rest = entry.split("\x02", 4)
        message, _, raw = rest.rpartition("\x02")
        yield Commit(name, author, date, message, tuple(parents.split()), position), raw


def _file_changes(commit: Commit, raw: str) -> Iterator[FileChange]:
    """Read the output of `--raw -z`, in which a file's modes, blobs and status come before its path."""
    parts = raw.strip("\0\n").split("\0")
    for facts, path in zip(parts[::2], parts[1::2], strict=False):
        *_, old_blob, new_blob, letter = facts.split()
        status = Status(letter)
        yield FileChange(commit, path, status, old_blob if status is Status.DELETED else new_blob)
