"""Making one commit of gitgen's own files, whole or not at all.

The commit is made by `git commit`, so the user's identity, signing and hooks apply. It is staged
in an index of its own, so the user's staged work stays out. If a hook formats the files, they
are committed again as it left them.
"""

import os
import shutil
import tempfile
from collections.abc import Callable, Mapping
from dataclasses import dataclass
from pathlib import Path

from gitgen.core.errors import Behind, Refused, UsageError
from gitgen.core.refusals import RefusalKind
from gitgen.ledger import hook_edits
from gitgen.ledger.authorship import changed_by, with_content_trailer
from gitgen.ledger.git_process import GitFailed
from gitgen.ledger.journal import check_idle, journalled
from gitgen.ledger.repository import Repository, literal
from gitgen.system.tree import Files, Tree

# By path. None removes the file.
_Blobs = Mapping[str, str | None]

_COMMIT_HOOKS = ("pre-commit", "prepare-commit-msg", "commit-msg", "post-commit")
_MOST_TRIES = 4  # several formatters may each stop the commit in turn


@dataclass(frozen=True)
class _Try:
    """How one call of `git commit` ended."""

    commit: str | None
    files: Files  # as its hooks left them
    complaint: str = ""


def commit_here(repo: Repository, files: Files, message: str, parent: str) -> str:
    """Commit on the current branch, which must still be at `parent`."""
    check_idle(repo)
    if repo.head() != parent:
        raise Behind("the branch moved while gitgen was planning; try again", RefusalKind.BEHIND)
    before = repo.tree(parent)
    _check_no_links(files, lambda path: (repo.root / path).resolve() != repo.root / path)
    _check_no_edits(repo, list(files), before)

    def try_once(files: Files) -> _Try:
        blobs = _store(repo, files)
        with journalled(repo, {path: [before.blobs.get(path), blob] for path, blob in blobs.items()}):
            return _try_commit(repo, blobs, files, message, config={})

    return _until_hooks_are_content(try_once, files)


def commit_apart(repo: Repository, parent: str, files: Files, message: str) -> str:
    """Commit on top of `parent` in a scratch worktree, away from the user's files and index."""
    before = repo.tree(parent)
    _check_no_links(files, lambda path: before.real(path) != path)
    scratch = repo.common_dir / "gitgen" / "gitgen-scratch"
    hooks = (repo.root / repo.text("rev-parse", "--git-path", "hooks")).resolve()
    # Hooks may need the repository's other files. Without any, checking those out is wasted.
    has_hooks = any((hooks / name).exists() for name in _COMMIT_HOOKS)
    checkout = "--checkout" if has_hooks else "--no-checkout"

    def try_once(files: Files) -> _Try:
        config = {"core.hooksPath": str(hooks)}
        return _try_commit(Repository(scratch), _store(repo, files), files, message, config=config)

    _remove_worktree(repo, scratch)
    try:
        no_hooks = {"core.hooksPath": os.devnull}
        repo.run("worktree", "add", "--quiet", "--detach", checkout, str(scratch), parent, config=no_hooks)
        return _until_hooks_are_content(try_once, files)
    finally:
        _remove_worktree(repo, scratch)


def take_back(repo: Repository, commit: str) -> None:
    """Undo gitgen's own unpushed commit at HEAD."""
    check_idle(repo)
    paths = repo.paths_changed_by(commit)
    if edited := repo.uncommitted(*paths):
        raise Refused(
            f"{edited[0]} has uncommitted changes, in a commit that gitgen has to make again; stash them",
            RefusalKind.BUSY,
        )
    parent = repo.text("rev-parse", f"{commit}^")
    before = repo.tree(parent).blobs
    after = repo.tree(commit).blobs
    with journalled(repo, {path: [after.get(path), before.get(path)] for path in paths}):
        repo.run("update-ref", "-m", "gitgen: take back an unpushed commit", "HEAD", parent, commit)


def _remove_worktree(repo: Repository, worktree: Path) -> None:
    shutil.rmtree(worktree, ignore_errors=True)
    shutil.rmtree(repo.common_dir / "worktrees" / worktree.name, ignore_errors=True)


def _check_no_links(files: Files, is_behind_a_link: Callable[[str], bool]) -> None:
    for path in files:
        if is_behind_a_link(path):
            raise Refused(
                f"{path} is behind a symbolic link, which gitgen does not write through; use a real folder",
                RefusalKind.BUSY,
            )


def _check_no_edits(repo: Repository, paths: list[str], committed: Tree) -> None:
    edited = repo.uncommitted(*paths, ignored=True) or _overlooked_edits(repo, paths, committed)
    if edited:
        raise Refused(
            f"{edited[0]} has uncommitted changes, and gitgen has to write there; commit or stash them",
            RefusalKind.BUSY,
        )


def _overlooked_edits(repo: Repository, paths: list[str], committed: Tree) -> list[str]:
    """The edited files that `git status` does not look at, being marked assume-unchanged or skip-worktree."""
    edited = []
    for entry in repo.names("ls-files", "-z", "-v", "--", *map(literal, paths)):
        tag, _, path = entry.partition(" ")
        is_watched = tag == "H"
        if is_watched or not (repo.root / path).is_file():
            continue
        if repo.text("hash-object", "--", path) != committed.blobs.get(path):
            edited.append(path)
    return edited


def _store(repo: Repository, files: Files) -> _Blobs:
    """Put the files' contents into git's object store, byte for byte."""
    written = {path: data for path, data in files.items() if data is not None}
    with tempfile.TemporaryDirectory(prefix="gitgen-") as folder:
        copies = []
        for number, data in enumerate(written.values()):
            copy = Path(folder, str(number))
            copy.write_bytes(data)
            copies.append(str(copy))
        ids = repo.text("hash-object", "-w", "--no-filters", "--", *copies).split()
    stored = dict(zip(written, ids, strict=True))
    return {path: stored.get(path) for path in files}


def _until_hooks_are_content(try_once: Callable[[Files], _Try], files: Files) -> str:
    """Try to commit, and again for as long as a hook has formatted the files."""
    for _ in range(_MOST_TRIES):
        tried = try_once(files)
        if tried.commit:
            return tried.commit
        if tried.files == files:
            break
        files = hook_edits.taken_over(tried.files, files)
    last_lines = tried.complaint.splitlines()[-12:]
    raise UsageError(
        "git did not make the commit, and nothing was changed. Check its hooks, identity, signing and disk:",
        remedy="\n  ".join(last_lines) or "(it gave no reason)",
    )


def _try_commit(repo: Repository, blobs: _Blobs, files: Files, message: str, *, config: Mapping[str, str]) -> _Try:
    """Commit the stored blobs on HEAD, and undo that if a hook changed them."""
    parent = repo.head()
    index = repo.git_dir / "gitgen-index"
    own_index = {"GIT_INDEX_FILE": str(index)}
    text = with_content_trailer(message, files).encode()
    index.with_suffix(".lock").unlink(missing_ok=True)
    try:
        _stage(repo, parent, blobs, own_index)
        try:
            repo.run("commit", "--quiet", "--cleanup=whitespace", "--file=-", stdin=text, env=own_index, config=config)
        except GitFailed as error:
            return _Try(None, _as_on_disk(repo, files, own_index), error.detail)
    except GitFailed as error:
        return _Try(None, files, error.detail)
    finally:
        index.unlink(missing_ok=True)
    commit = repo.head()
    committed = changed_by(repo, commit)
    if committed == files:
        return _Try(commit, files)
    repo.run("update-ref", "HEAD", parent, commit)
    return _Try(None, committed, "A hook changes the files again each time.")


def _as_on_disk(repo: Repository, files: Files, own_index: Mapping[str, str]) -> Files:
    """The files with a hook's edits, as `git add` would take them."""
    written = [path for path, data in files.items() if data is not None]
    repo.run("update-index", "--remove", "--", *written, env=own_index)
    tree = repo.tree(repo.text("write-tree", env=own_index))
    tree.prefetch(written)
    return {path: tree.read(path) if tree.has(path) else None for path in files}


def _stage(repo: Repository, parent: str, blobs: _Blobs, own_index: Mapping[str, str]) -> None:
    """Fill the index with the parent's files and these changes. The changes go to disk too, where hooks look."""
    no_blob = "0" * len(parent)
    entries = [f"100644 {blob}\t{path}\0" if blob else f"0 {no_blob}\t{path}\0" for path, blob in blobs.items()]
    written = [path for path, blob in blobs.items() if blob]
    repo.run("read-tree", parent, env=own_index)
    repo.run("update-index", "-z", "--index-info", stdin="".join(entries).encode(), env=own_index)
    repo.run("checkout-index", "--force", "--", *written, env=own_index)
    for path in blobs.keys() - written:
        (repo.root / path).unlink(missing_ok=True)
