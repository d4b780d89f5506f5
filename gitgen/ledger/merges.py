"""What a merge would give, worked out without touching the clone."""

import tempfile
from dataclasses import dataclass
from pathlib import Path

from gitgen.core.errors import UsageError
from gitgen.core.text import some
from gitgen.ledger.git_process import GitFailed
from gitgen.ledger.repository import Repository, literal
from gitgen.system.tree import Tree


class CannotMerge(UsageError):
    """This clone cannot tell what the merge would give."""


@dataclass(frozen=True)
class Merge:
    """A branch before and after the working tree is merged into it."""

    commit: str  # the branch's newest
    before: Tree
    after: Tree
    changed: frozenset[str]  # the paths at which the two differ
    adds_a_commit: bool


def merge_into(repo: Repository, commit: str, tree: Tree) -> Merge:
    """Lay the changes of a working tree over the newest commit of a branch."""
    fork_commit = repo.merge_base(commit, "HEAD")
    if fork_commit is None:
        raise CannotMerge("this clone does not show where the two branches parted; fetch the full history")
    fork = repo.tree(fork_commit)
    before = repo.tree(commit)

    own_paths = _paths_that_differ(fork, tree)
    changed_by_both = own_paths & _paths_that_differ(fork, before) & _paths_that_differ(tree, before)
    merged_files = {path: _merged_file(repo, path, tree, fork, before) for path in sorted(changed_by_both)}
    if conflicts := [path for path, content in merged_files.items() if content is None]:
        raise CannotMerge(f"both branches have changed {some(conflicts)}; merge or rebase first")

    after = before.with_files_of(tree, own_paths).changed(merged_files)
    adds_a_commit = bool(own_paths) or fork_commit != repo.head()
    return Merge(commit, before, after, _paths_that_differ(before, after), adds_a_commit)


def between(repo: Repository, older: str, newer: str) -> Merge:
    """All that a branch has gained from one commit to a later one, as if it were one merge."""
    before = repo.tree(older)
    after = repo.tree(newer)
    return Merge(older, before, after, _paths_that_differ(before, after), adds_a_commit=older != newer)


def last_change(repo: Repository, commit: str, path: str, *, of_lines: str | None = None) -> str | None:
    """The commit with which a branch last changed a file, or the lines of it that match a pattern."""
    options = ["-m", f"-G{of_lines}"] if of_lines else []
    arguments = ["-1", "--first-parent", "--no-patch", "--format=%H", *options, commit, "--", literal(path)]
    return repo.recall("log", *arguments) or None


def _paths_that_differ(one: Tree, other: Tree) -> frozenset[str]:
    return frozenset(path for path, _blob in one.blobs.items() ^ other.blobs.items())


def _merged_file(repo: Repository, path: str, ours: Tree, fork: Tree, theirs: Tree) -> bytes | None:
    """A file with the edits of both sides, or None if they conflict."""
    trees = {"ours": ours, "fork": fork, "theirs": theirs}
    if any(path not in tree.blobs or tree.submodules_at(path) for tree in trees.values()):
        return None
    with tempfile.TemporaryDirectory(prefix="gitgen-") as folder:
        for name, tree in trees.items():
            Path(folder, name).write_bytes(tree.read(path))
        try:
            return repo.run("merge-file", "--stdout", *(str(Path(folder, name)) for name in trees))
        except GitFailed:
            return None
