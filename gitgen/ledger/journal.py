"""Keeping a clone tidy: one writer at a time, and a journal by which the next cleans up after one that was killed."""

import json
import os
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

from filelock import FileLock, Timeout

from gitgen.core.errors import Refused
from gitgen.core.refusals import RefusalKind
from gitgen.ledger.git_process import LONGEST_GIT_CALL, GitFailed
from gitgen.ledger.repository import Repository
from gitgen.system.files import write_atomically

# By path, the blobs that gitgen may leave there. None stands for no file.
Versions = dict[str, list[str | None]]

# What a person is in the middle of, by the file that git keeps for it.
_IN_PROGRESS = {
    "MERGE_HEAD": "merge",
    "rebase-merge": "rebase",
    "rebase-apply": "rebase",
    "CHERRY_PICK_HEAD": "cherry-pick",
    "REVERT_HEAD": "revert",
}


@contextmanager
def locked(repo: Repository) -> Iterator[None]:
    """Be the only gitgen that writes in a clone. The lock dies with its process."""
    folder = repo.common_dir / "gitgen"
    try:
        folder.mkdir(exist_ok=True)
        with FileLock(folder / "lock", timeout=LONGEST_GIT_CALL):
            yield
    except Timeout:
        raise Refused(
            "another gitgen is at work in this clone; try again when it has ended", RefusalKind.BUSY
        ) from None


def check_idle(repo: Repository) -> None:
    """Refuse if a person or another git is in the middle of something."""
    for marker, what in _IN_PROGRESS.items():
        if (repo.git_dir / marker).exists():
            raise Refused(f"a {what} is in progress; finish it, or run `git {what} --abort`", RefusalKind.BUSY)
    lock = repo.git_dir / "index.lock"
    if lock.exists():
        raise Refused(f"{lock} exists, so another git may be at work. If none is, delete that file.", RefusalKind.BUSY)


@contextmanager
def journalled(repo: Repository, versions: Versions) -> Iterator[None]:
    """Make these paths match HEAD at the end, whatever happens inside."""
    write_atomically(_journal(repo), json.dumps(versions).encode())
    try:
        yield
    finally:
        # If even this fails, as on a full disk, the journal stays for the next call.
        with suppress(GitFailed, OSError):
            _restore(repo, list(versions))
            _journal(repo).unlink()


def recover(repo: Repository) -> None:
    """Clean up after a call that was killed. A file that someone has edited since is left alone."""
    journal = _journal(repo)
    if not journal.exists():
        return
    check_idle(repo)
    versions: Versions = json.loads(journal.read_bytes())
    unedited = [path for path, blobs in versions.items() if _is_as_gitgen_left_it(repo, path, blobs)]
    if unedited:
        _restore(repo, unedited)
    journal.unlink()


def _journal(repo: Repository) -> Path:
    return repo.git_dir / "gitgen-journal"


def _is_as_gitgen_left_it(repo: Repository, path: str, blobs: list[str | None]) -> bool:
    file = repo.root / path
    # A kill in the middle of a write leaves no file, or an empty one.
    if not file.is_file() or not file.stat().st_size:
        return True
    return repo.text("hash-object", "--", path) in blobs


def _restore(repo: Repository, paths: list[str]) -> None:
    """Make these paths match HEAD, in the index and on disk."""
    committed = repo.tree(repo.head()).blobs
    for path in paths:
        if path not in committed:
            _remove_with_empty_folders(repo.root / path)
    repo.run("reset", "--quiet", "--", *paths, env={"GIT_LITERAL_PATHSPECS": "1"})
    kept = [path for path in paths if path in committed]
    if kept:
        repo.run("checkout-index", "--force", "--index", "--", *kept)


def _remove_with_empty_folders(file: Path) -> None:
    file.unlink(missing_ok=True)
    with suppress(OSError):
        os.removedirs(file.parent)
