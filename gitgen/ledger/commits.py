"""Making one commit of gitgen's own files, whole or not at all.

The commit is made by `git commit`, so the user's identity, signing and hooks apply. It is staged
in an index of its own, so the user's staged work stays out.
"""

import os
import shutil
import tempfile
from collections.abc import Mapping
from pathlib import Path

from gitgen.core.errors import Behind, Refused, UsageError
from gitgen.core.refusals import RefusalKind
from gitgen.ledger.authorship import changed_by, with_content_trailer
from gitgen.ledger.git_process import GitFailed
from gitgen.ledger.journal import check_idle, journalled
from gitgen.ledger.repository import Repository, literal
from gitgen.system.files import decode
from gitgen.system.tree import Files, Tree
from gitgen.system.yaml_read import load_all

# By path. None removes the file.
_Blobs = Mapping[str, str | None]

_COMMIT_HOOKS = ("pre-commit", "prepare-commit-msg", "commit-msg", "post-commit")


def commit_here(repo: Repository, files: Files, message: str, parent: str) -> str:
    """Commit on the current branch, which must still be at `parent`."""
    check_idle(repo)
    if repo.head() != parent:
        raise Behind("the branch moved while gitgen was planning; try again", RefusalKind.BEHIND)
    before = repo.tree(parent)
    _check_no_links(repo.root, list(files))
    _check_no_edits(repo, list(files), before)
    blobs = _store(repo, files)
    with journalled(repo, {path: [before.blobs.get(path), blob] for path, blob in blobs.items()}):
        return _commit(repo, blobs, files, message, config={})


def commit_apart(repo: Repository, parent: str, files: Files, message: str) -> str:
    """Commit on top of `parent` in a scratch worktree, away from the user's files and index."""
    scratch = repo.common_dir / "gitgen" / "gitgen-scratch"
    hooks = (repo.root / repo.text("rev-parse", "--git-path", "hooks")).resolve()
    # Hooks may need the repository's other files. Without any, checking those out is wasted.
    has_hooks = any((hooks / name).exists() for name in _COMMIT_HOOKS)
    checkout = "--checkout" if has_hooks else "--no-checkout"
    _remove_worktree(repo, scratch)
    try:
        no_hooks = {"core.hooksPath": os.devnull}
        repo.run("worktree", "add", "--quiet", "--detach", checkout, str(scratch), parent, config=no_hooks)
        return _commit(Repository(scratch), _store(repo, files), files, message, config={"core.hooksPath": str(hooks)})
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


def _check_no_links(root: Path, paths: list[str]) -> None:
    for path in paths:
        if (root / path).resolve() != root / path:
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


def _commit(repo: Repository, blobs: _Blobs, files: Files, message: str, *, config: Mapping[str, str]) -> str:
    """Commit the stored blobs on HEAD, and undo that if a hook changed what they mean."""
    parent = repo.head()
    index = repo.git_dir / "gitgen-index"
    own_index = {"GIT_INDEX_FILE": str(index)}
    text = with_content_trailer(message, files).encode()
    index.with_suffix(".lock").unlink(missing_ok=True)
    try:
        _stage(repo, parent, blobs, own_index)
        repo.run("commit", "--quiet", "--cleanup=whitespace", "--file=-", stdin=text, env=own_index, config=config)
    except GitFailed as error:
        last_lines = error.detail.splitlines()[-12:]
        raise UsageError(
            "git did not make the commit, and nothing was changed. Check its hooks, identity, signing and disk:",
            remedy="\n  ".join(last_lines) or "(it gave no reason)",
        ) from None
    finally:
        index.unlink(missing_ok=True)
    commit = repo.head()
    if not _same_meaning(changed_by(repo, commit), files):
        repo.run("update-ref", "HEAD", parent, commit)
        raise Refused(
            "a commit hook changed what gitgen had checked, so the commit was undone; exempt gitgen's files",
            RefusalKind.BUSY,
        )
    return commit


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


def _same_meaning(made: Files, meant: Files) -> bool:
    """Whether the files are the same, but for what a formatter may change."""
    if made.keys() != meant.keys():
        return False
    differing = [path for path in made if made[path] != meant[path]]
    return all(_meaning(made[path], path) == _meaning(meant[path], path) for path in differing)


def _meaning(data: bytes | None, path: str) -> object:
    try:
        return data and load_all(decode(data, path), path)
    except UsageError:  # a chart's template, in which every byte counts
        return data
