"""Merging two versions of one file, as git does."""

import tempfile
from pathlib import Path

from gitgen.ledger.git_process import GitFailed
from gitgen.ledger.repository import Repository


def merged(repo: Repository, original: bytes, one: bytes, other: bytes) -> bytes | None:
    """The original with the changes of both versions, or None if those conflict."""
    with tempfile.TemporaryDirectory() as folder:
        versions = {Path(folder, "one"): one, Path(folder, "original"): original, Path(folder, "other"): other}
        for file, content in versions.items():
            file.write_bytes(content)
        try:
            return repo.run("merge-file", "--stdout", *map(str, versions))
        except GitFailed:
            return None


def paths_edited_in(repo: Repository, commit: str) -> list[str]:
    """The files that a commit changed. For a merge, those that differ from every parent's."""
    return repo.names("diff-tree", "-r", "-c", "-z", "--name-only", "--no-commit-id", "--no-renames", commit)
