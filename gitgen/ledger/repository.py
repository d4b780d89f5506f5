"""A git repository: asking git about it, and reading its commits as trees."""

import io
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from datetime import datetime
from functools import cached_property, lru_cache
from pathlib import Path

from gitgen.core.errors import UsageError
from gitgen.ledger.git_process import LONGEST_GIT_CALL, GitFailed, run_git
from gitgen.system.files import read_bytes
from gitgen.system.tree import Elsewhere, Tree

_MOST_TREES = 16
_MOST_RECALLED = 32
_BLOBS_AT_A_TIME = 100
_LARGEST_EDITED_FILE = 2**24
_LINK_MODE = "120000"


def literal(path: str) -> str:
    """A pathspec in which no character is a wildcard."""
    return f":(literal){path}"


def _split_names(output: str) -> list[str]:
    return [name for name in output.split("\0") if name]


@dataclass(frozen=True)
class _Folders:
    """Where a clone keeps its files. A linked worktree has a git folder of its own, and shares the common one."""

    root: Path
    git_dir: Path
    common_dir: Path


class Repository:
    """A clone, or a worktree of one."""

    def __init__(self, root: Path) -> None:
        self.root = root
        self.elsewhere: Elsewhere | None = None  # without it, its trees do not reach into submodules or Git LFS
        self._contents: dict[str, bytes] = {}  # by blob, shared by all the trees
        self._trees: dict[str, Tree] = {}
        self._recalled = lru_cache(maxsize=_MOST_RECALLED)(self.text)

    @staticmethod
    def open(path: Path) -> "Repository":
        """Find the repository that a path is in."""
        try:
            folders = Repository(path)._folders
        except GitFailed as error:
            why = "" if "not a git repository" in error.detail else f" ({error.detail})"
            raise UsageError(
                f"{path} is not in a git repository{why}. Run gitgen in your GitOps repository, or try `gitgen demo`."
            ) from None
        repo = Repository(folders.root)
        repo._folders = folders
        return repo

    @staticmethod
    def create(folder: Path, settings: Mapping[str, str], message: str) -> "Repository":
        """Make a new repository whose first commit, on main, holds the folder's files."""
        repo = Repository(folder)
        repo.run("init", "--quiet")
        repo.run("symbolic-ref", "HEAD", "refs/heads/main")
        for name, value in settings.items():
            repo.run("config", name, value)
        repo.run("add", "--all", "--force")
        repo.run("commit", "--quiet", f"--message={message}")
        return repo

    # Running git

    def run(
        self,
        *arguments: str,
        stdin: bytes = b"",
        env: Mapping[str, str] | None = None,
        config: Mapping[str, str] | None = None,
        timeout: float = LONGEST_GIT_CALL,
    ) -> bytes:
        """Run git here, and return its output. A failure raises GitFailed."""
        return run_git(self.root, arguments, stdin=stdin, env=env or {}, config=config or {}, timeout=timeout)

    def text(self, *arguments: str, env: Mapping[str, str] | None = None) -> str:
        return self.run(*arguments, env=env).decode(errors="surrogateescape").rstrip("\n")

    def names(self, *arguments: str) -> list[str]:
        """The names that a command with `-z` lists."""
        return _split_names(self.text(*arguments))

    def ask(self, *arguments: str) -> str | None:
        """The answer to a question that git answers by failing when there is none."""
        try:
            return self.text(*arguments)
        except GitFailed:
            return None

    def recall(self, *arguments: str) -> str:
        """The answer to a question about commit ids, which is asked once since it cannot change."""
        return self._recalled(*arguments)

    def forget_history(self) -> None:
        """Drop what `recall` knows. A shallow clone that is deepened gives its commits new parents."""
        self._recalled.cache_clear()

    # The clone

    @cached_property
    def _folders(self) -> _Folders:
        questions = ("--show-toplevel", "--absolute-git-dir", "--git-common-dir")
        answers = self.text("rev-parse", *questions).split("\n")
        if len(answers) != len(questions):  # a folder's name holds a line break
            answers = [self.text("rev-parse", question) for question in questions]
        root, git_dir, common_dir = answers
        return _Folders(Path(root).resolve(), Path(git_dir), (self.root / common_dir).resolve())

    @property
    def git_dir(self) -> Path:
        return self._folders.git_dir

    @property
    def common_dir(self) -> Path:
        return self._folders.common_dir

    @property
    def shallow(self) -> bool:
        return (self.common_dir / "shallow").exists()

    @cached_property
    def remote_urls(self) -> dict[str, str]:
        """Each remote's URL, by its name."""
        urls = {}
        for setting in _split_names(self.ask("config", "-z", "--get-regexp", r"^remote\..*\.url$") or ""):
            key, _, url = setting.partition("\n")
            urls[key.removeprefix("remote.").removesuffix(".url")] = url
        return urls

    # Branches and commits

    def commit_of(self, revision: str) -> str | None:
        return self.ask("rev-parse", "--verify", "--quiet", "--end-of-options", f"{revision}^{{commit}}")

    def head(self) -> str:
        if commit := self.commit_of("HEAD"):
            return commit
        raise UsageError("this repository has no commit yet; commit the manifests, since gitgen reads them from git")

    def branch(self) -> str | None:
        """The branch that is checked out, or None if HEAD is detached."""
        ref = self.ask("symbolic-ref", "--quiet", "HEAD")
        return ref and ref.removeprefix("refs/heads/")

    def is_ancestor(self, older: str, newer: str) -> bool:
        return self.ask("merge-base", "--is-ancestor", older, newer) is not None

    def behind_upstream(self) -> int:
        """How many commits were fetched for the current branch and not merged."""
        return int(self.ask("rev-list", "--count", "HEAD..@{upstream}") or 0)

    def merge_base(self, one: str, other: str) -> str | None:
        return self.ask("merge-base", one, other)

    def commits_between(self, older: str, newer: str) -> list[str]:
        """The commits that only `newer` has, newest first."""
        return self.text("rev-list", f"{older}..{newer}").split()

    def last_commit_by(self, commit: str, time: datetime) -> str | None:
        """The last commit that a branch had at a time, going by dates. None if it has none so old."""
        return self.recall("rev-list", "-1", "--first-parent", f"--until={time.isoformat()}", commit) or None

    def written_between(self, older: str, newer: str, folder: str) -> list[str]:
        """The files below a folder that were added or changed by the commits that only `newer` has."""
        options = ("-z", "--format=", "--name-only", "--no-renames", "--diff-filter=AM")
        return [path.strip() for path in self.names("log", *options, f"{older}..{newer}", "--", literal(folder))]

    def added_since_fork(self, applied: str, commit: str) -> list[str]:
        """The files that a commit has gained since its history left that of another. Unrelated ones have no fork."""
        fork = self.merge_base(applied, commit) or applied
        return self.names("diff-tree", "-r", "-z", "--name-only", "--no-renames", "--diff-filter=A", fork, commit)

    def with_text(self, commits: Sequence[str], text: str) -> set[str]:
        """Those of the commits whose message holds a text."""
        if not commits:
            return set()
        options = ("--no-walk", "--stdin", "--fixed-strings", f"--grep={text}")
        return set(self.run("rev-list", *options, stdin="\n".join(commits).encode()).decode().split())

    def paths_changed_by(self, commit: str) -> list[str]:
        options = ("-r", "-z", "--name-only", "--no-commit-id", "--no-renames")
        return _split_names(self.recall("diff-tree", *options, commit))

    def renamed_by(self, commit: str) -> list[tuple[str, str]]:
        """The old and the new path of each file that a commit renamed."""
        options = ("-r", "-z", "-M", "--diff-filter=R", "--name-status", "--no-commit-id")
        # Each rename is a status, an old path and a new path.
        names = _split_names(self.recall("diff-tree", *options, commit))
        return list(zip(names[1::3], names[2::3], strict=True))

    def message_of(self, commit: str) -> str:
        return self.text("show", "--no-patch", "--format=%B", commit)

    def short_log(self) -> str:
        return self.text("log", "--oneline", "--no-decorate")

    def fast_forward(self, commit: str) -> None:
        self.run("merge", "--quiet", "--ff-only", "--no-autostash", commit)

    # Committed files

    def blobs(self, ids: list[str]) -> dict[str, bytes]:
        """The contents of these blobs, by id."""
        return dict(zip(ids, self._read_blobs(ids), strict=True))

    def stream_blobs(self, ids: Sequence[str]) -> Iterator[bytes]:
        """The contents of these blobs in their order, with only a few in memory at a time."""
        for start in range(0, len(ids), _BLOBS_AT_A_TIME):
            yield from self._read_blobs(ids[start : start + _BLOBS_AT_A_TIME])

    def _read_blobs(self, ids: Sequence[str]) -> Iterator[bytes]:
        question = "".join(f"{blob}\n" for blob in ids)
        answer = io.BytesIO(self.run("cat-file", "--batch", stdin=question.encode()))
        for blob in ids:
            *_, size = answer.readline().split()
            if size == b"missing":
                raise UsageError(f"this clone lacks the object {blob}; fetch it in full")
            yield answer.read(int(size))
            answer.readline()

    def tree(self, commit: str) -> Tree:
        """The files of a commit. Their contents are read when they are asked for."""
        tree = self._trees.get(commit)
        if tree is None:
            tree = self._list_tree(commit)
            self._trees[commit] = tree
        return tree

    def _list_tree(self, commit: str) -> Tree:
        blobs = {}
        links = []
        submodules = []
        for entry in self.names("ls-tree", "-r", "-z", "--full-tree", commit):
            facts, _, path = entry.partition("\t")
            mode, kind, blob = facts.split()
            blobs[path] = blob
            if kind == "commit":
                submodules.append(path)
            if mode == _LINK_MODE:
                links.append(path)
        if len(self._trees) >= _MOST_TREES:  # so that a long watch does not keep every file that there ever was
            self._contents = {blob: self._contents[blob] for blob in blobs.values() if blob in self._contents}
            self._trees = {}
        return Tree(blobs, self.blobs, links, self._contents, submodules, self.elsewhere)

    # The user's files

    def find(self, *file_names: str) -> list[str]:
        """The files with these names that git does not ignore, committed or not."""
        patterns = [f":(glob)**/{name}" for name in file_names]
        paths = self.names("ls-files", "-z", "--cached", "--others", "--exclude-standard", "--", *patterns)
        return sorted({path for path in paths if (self.root / path).is_file()})

    def uncommitted(self, *paths: str, ignored: bool = False) -> list[str]:
        """The files that differ from HEAD, staged or not, untracked ones included."""
        flags = ["-z", "--porcelain", "--no-renames", "--untracked-files=all"]
        if ignored:
            flags.append("--ignored")
        # Without the optional lock, a status never writes the index.
        environment = {"GIT_OPTIONAL_LOCKS": "0", "GIT_LITERAL_PATHSPECS": "1"}
        output = self.text("status", *flags, "--", *(path or "." for path in paths), env=environment)
        return [entry[len("XY ") :] for entry in _split_names(output)]

    def working_tree(self) -> Tree:
        """HEAD with the user's uncommitted edits on top."""
        edited: dict[str, bytes | None] = {}
        for path in self.uncommitted():
            file = self.root / path
            if file.is_symlink() or file.is_dir():
                continue
            if not file.exists():
                edited[path] = None
            elif file.stat().st_size <= _LARGEST_EDITED_FILE:
                edited[path] = read_bytes(file)
        return self.tree(self.head()).changed(edited)
