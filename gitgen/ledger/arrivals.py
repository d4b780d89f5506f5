"""When a file reached the applied branch, as far as this clone has seen.

Git does not keep that, and a commit can be pushed or merged long after its date. Each time that is given here is one at
which the file was seen on the branch, so it is never too early.
"""

from collections.abc import Collection
from contextlib import suppress
from datetime import UTC, datetime
from typing import NamedTuple

from gitgen.core.retry_names import BRANCH_ROOT
from gitgen.ledger.remotes import Remote
from gitgen.ledger.repository import Repository, literal

_MOST_MOVES = 200  # of a branch, newest first


class _Move(NamedTuple):
    """An entry of a reflog."""

    commit: str
    time: datetime


class Written(NamedTuple):
    """The commit that last wrote a file, which cannot have landed before its date."""

    commit: str
    date: datetime


def last_written(repo: Repository, commit: str, path: str) -> Written:
    """The commit that last wrote one of this commit's files, or that merged it."""
    said = repo.recall("log", "-1", "--first-parent", "--format=%H %cI", commit, "--", literal(path))
    written_in, date = said.split()
    return Written(written_in, datetime.fromisoformat(date))


def applied_refs(repo: Repository, branch: str | None, defaults: Collection[str]) -> list[str]:
    """The refs that may stand for the applied branch. A repository with no remote is itself what an engine reads."""
    if not repo.remote_urls:
        return ["HEAD"]
    prefix = f"refs/remotes/{Remote.of(repo).name}/"
    names = [ref.removeprefix(prefix) for ref in repo.text("for-each-ref", "--format=%(refname)", prefix).split()]
    if branch:
        return [prefix + name for name in names if name == branch]
    usual = [name for name in names if name in defaults]
    others = [name for name in names if not name.startswith(BRANCH_ROOT)]
    return [prefix + name for name in usual or others]


def seen_since(repo: Repository, ref: str, commit: str, path: str) -> datetime | None:
    """Since when this clone has known a ref to hold a file as this commit has it. None if it does not hold it."""
    moves = _moves_of(repo, ref)
    wanted, held, *earlier = _blobs_at(repo, [commit, ref, *(move.commit for move in moves)], path)
    if held != wanted:
        return None
    times = []
    for move, blob in zip(moves, earlier, strict=True):
        if blob != wanted:
            break
        times.append(move.time)
    saw_it_arrive = 0 < len(times) < len(moves)
    if not saw_it_arrive:
        # A fresh clone has no reflog of the remote's branches.
        times.append(_first_sight(repo, last_written(repo, commit, path).commit))
    return min(times)


def _moves_of(repo: Repository, ref: str) -> list[_Move]:
    options = ("--walk-reflogs", f"--max-count={_MOST_MOVES}", "--date=unix", "--format=%H %gd")
    moves = []
    for line in (repo.ask("log", *options, ref, "--") or "").splitlines():
        commit, selector = line.split()
        _, _, seconds = selector.removesuffix("}").rpartition("{")
        moves.append(_Move(commit, datetime.fromtimestamp(int(seconds), UTC)))
    return moves


def _blobs_at(repo: Repository, revisions: list[str], path: str) -> list[bytes]:
    """For each revision, a line that is the same where the file is."""
    question = "".join(f"{revision}:{path}\n" for revision in revisions)
    return repo.run("cat-file", "--batch-check", stdin=question.encode(errors="surrogateescape")).splitlines()


def _first_sight(repo: Repository, commit: str) -> datetime:
    """When gitgen first saw in this clone that a commit had landed, which is now unless that was noted."""
    note = repo.common_dir / "gitgen-seen" / commit
    with suppress(OSError):
        if not note.exists():
            note.parent.mkdir(exist_ok=True)
            note.touch()
        return datetime.fromtimestamp(note.stat().st_mtime, UTC)
    return datetime.now(UTC)
