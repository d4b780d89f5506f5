"""Telling gitgen's commits from other people's, by a trailer that holds a hash of what they changed."""

import json

from gitgen.core.naming import short_hash
from gitgen.ledger.repository import Repository
from gitgen.system.tree import Files, blob_id

CONTENT_TRAILER = "Gitgen-Content"


def with_content_trailer(message: str, files: Files) -> str:
    """Add the trailer to a message that already ends with its other trailers."""
    return f"{message.rstrip()}\n{CONTENT_TRAILER}: {_content_hash(files)}\n"


def changed_by(repo: Repository, commit: str) -> dict[str, bytes | None]:
    """The files that a commit changed, as it left them. None stands for one that it removed."""
    tree = repo.tree(commit)
    paths = repo.paths_changed_by(commit)
    tree.prefetch(paths)
    files = tree.blobs.keys() - tree.submodules_at("")
    return {path: tree.read(path) if path in files else None for path in paths}


def is_gitgens(repo: Repository, commit: str) -> bool:
    """Whether gitgen made this commit, even if someone has amended it since."""
    return bool(repo.recall("show", "--no-patch", f"--format=%(trailers:key={CONTENT_TRAILER})", commit))


def is_untouched(repo: Repository, commit: str) -> bool:
    """Whether gitgen made this commit, and nobody has amended or rebased it since."""
    layout = f"--format=%P%x00%ae%x00%ce%x00%(trailers:key={CONTENT_TRAILER},valueonly)"
    parents, author, committer, trailers = repo.recall("show", "--no-patch", layout, commit).split("\0")
    recorded_hash, _, _ = trailers.partition("\n")
    is_merge = len(parents.split()) > 1
    if is_merge or not recorded_hash:
        return False
    # Both identities come from the environment, where a bot's two may differ.
    if committer != author and not _commits_as(repo, committer):
        return False
    return recorded_hash == _content_hash(changed_by(repo, commit))


def next_author(repo: Repository) -> str | None:
    """The name and the address that a commit made now would have as its author."""
    identity, closing, _time = (repo.ask("var", "GIT_AUTHOR_IDENT") or "").rpartition(">")
    return identity + closing or None


def _commits_as(repo: Repository, email: str) -> bool:
    return f"<{email}>" in (repo.ask("var", "GIT_COMMITTER_IDENT") or "")


def _content_hash(files: Files) -> str:
    blobs = {path: None if data is None else blob_id(data) for path, data in files.items()}
    return short_hash(json.dumps(sorted(blobs.items())), 12)
