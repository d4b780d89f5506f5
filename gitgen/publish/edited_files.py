"""Laying a retry that was built again over a branch that people have committed to, so that their work stays."""

import posixpath
from collections import Counter
from contextlib import suppress

from gitgen.core.errors import Refused, UsageError
from gitgen.core.record_paths import RECORD_NAME, VALUES_NAME
from gitgen.core.refusals import RefusalKind
from gitgen.ledger import text_merges
from gitgen.ledger.repository import Repository
from gitgen.publish.branches import Branch
from gitgen.system.files import decode
from gitgen.system.tree import Files
from gitgen.system.yaml_edit import with_document_changed
from gitgen.system.yaml_read import load_map


def edit_would_be_lost(path: str) -> Refused:
    return Refused(f"someone's edit to {path} would be lost.", RefusalKind.CANNOT_WRITE)


def over_the_edits(branch: Branch, rebuilt: Files, folders: set[str]) -> Files:
    """The files to commit on top of the branch. `folders` are those of the retry's parts."""
    repo = branch.repo
    applied = repo.tree(branch.tip)
    by_others = _paths_edited_in(repo, branch.commits_by_others)
    by_anyone = _paths_edited_in(repo, branch.commits)
    files: dict[str, bytes | None] = {}
    # The branch has already listed the retry in the files that the applied branch has.
    for path in sorted(path for path in rebuilt.keys() | by_anyone if not applied.has(path)):
        new = rebuilt.get(path)
        edited = branch.tree.read(path) if branch.tree.has(path) else None
        if new == edited:
            continue
        if path not in by_others:
            files[path] = new
        elif new is not None and edited is not None:
            folder, name = posixpath.split(path)
            was_read_back = folder in folders and name in (VALUES_NAME, RECORD_NAME)
            both = _to_mean(edited, new, path) if was_read_back else _merged(branch, path, edited, new)
            if both != edited:
                files[path] = both
    return files


def _paths_edited_in(repo: Repository, commits: list[str]) -> set[str]:
    return {path for commit in commits for path in text_merges.paths_edited_in(repo, commit)}


def _to_mean(edited: bytes, new: bytes, path: str) -> bytes:
    """The edited file with its comments and layout, where the new one already has its values."""
    wanted = load_map(decode(new, path), path)
    with suppress(UsageError):
        text = with_document_changed(decode(edited, path), wanted)
        if load_map(text, path) == wanted:
            return text.encode()
    raise edit_would_be_lost(path)


def _merged(branch: Branch, path: str, edited: bytes, new: bytes) -> bytes:
    first_commit = branch.commits[-1]
    written = branch.repo.tree(first_commit)
    # Once someone has amended gitgen's commit, nothing tells which lines are theirs.
    if first_commit not in branch.commits_by_others and written.has(path):
        original = written.read(path)
        merged = text_merges.merged(branch.repo, original, edited, new)
        if merged is not None:
            return merged
        if _has_the_edit(new, original, edited):
            return new
    raise edit_would_be_lost(path)


def _has_the_edit(new: bytes, original: bytes, edited: bytes) -> bool:
    """Whether a file has each line that an edit added, and none that it removed.

    A manifest can hold a copy of the edited values. git sees a conflict if the next lines are taken out of that.
    """
    before, after, rebuilt = (Counter(content.splitlines()) for content in (original, edited, new))
    added = after - before
    has_the_added = all(rebuilt[line] >= after[line] for line in added)
    return bool(added) and has_the_added and all(rebuilt[line] <= after[line] for line in before - after)
