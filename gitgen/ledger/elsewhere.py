"""Getting what a commit only points to: the files of its submodules, and those in Git LFS."""

import os
import posixpath
import re
import tempfile
from collections.abc import Callable
from dataclasses import dataclass, field
from typing import NamedTuple

from gitgen.core.errors import Unavailable, UsageError
from gitgen.core.text import one_line
from gitgen.ledger.git_process import GitFailed
from gitgen.ledger.repository import Repository
from gitgen.system import lfs
from gitgen.system.timeout import request_timeout
from gitgen.system.tree import Tree

_MODULES_FILE = ".gitmodules"
_HOST = re.compile(r"\A(?:[\w+]+://[^/]*|[^/]*:)")  # as a URL begins, or as scp has it


class Address(NamedTuple):
    """Where a repository is fetched from."""

    url: str
    is_beside_ours: bool  # so this clone's own way in may be used there

    def joined(self, relative_url: str) -> "Address":
        """The address of another repository on the same host."""
        path = _HOST.sub("", self.url)
        host = self.url.removesuffix(path)
        return Address(host + posixpath.normpath(f"{path}/{relative_url}"), self.is_beside_ours)


@dataclass(frozen=True)
class Pointers:
    """Follows the pointers of one repository. What this machine lacks is fetched, away from the user's files."""

    repo: Repository
    address: Callable[[], Address]
    fetch: Callable[[Address, str], Tree]  # by commit
    _submodules: dict[str, Tree] = field(default_factory=dict)  # by commit
    _large_files: dict[bytes, bytes] = field(default_factory=dict)  # by pointer

    def submodule(self, tree: Tree, path: str) -> Tree:
        commit = tree.blobs[path]
        if commit not in self._submodules:
            try:
                self._submodules[commit] = self._checked_out(tree, path) or self.fetch(self._of(tree, path), commit)
            except UsageError as error:
                remedy = "Check your access to it, or run `git submodule update --init --recursive`."
                raise Unavailable(f"the submodule {path} cannot be read: {error.problem}", remedy=remedy) from None
        return self._submodules[commit]

    def large_file(self, pointer: bytes, path: str) -> bytes:
        if pointer not in self._large_files:
            try:
                content = self._smudged(pointer, path)
            except GitFailed as error:
                raise _not_fetched(path, one_line(error.detail)) from None
            if lfs.id_of(content) != lfs.id_in(pointer):
                raise _not_fetched(path, "git-lfs passed over it")
            self._large_files[pointer] = content
        return self._large_files[pointer]

    def _checked_out(self, tree: Tree, path: str) -> Tree | None:
        """The submodule's files from the user's own clone of it, if that has the commit."""
        clone = Repository(self.repo.root / path)
        commit = tree.blobs[path]
        if not os.path.exists(clone.root / ".git") or not clone.commit_of(commit):
            return None
        clone.elsewhere = Pointers(clone, lambda: self._of(tree, path), self.fetch)
        return clone.tree(commit)

    def _of(self, tree: Tree, path: str) -> Address:
        """The address of a submodule."""
        source = f"--blob={tree.blobs.get(_MODULES_FILE)}"
        listed = self.repo.ask("config", "-z", source, "--get-regexp", r"^submodule\.") or ""
        settings = dict(setting.partition("\n")[::2] for setting in listed.split("\0"))
        for key, value in settings.items():
            url = settings.get(key.removesuffix("path") + "url")
            if url and key.endswith(".path") and value == path:
                is_relative = url.startswith(("./", "../"))
                return self.address().joined(url) if is_relative else Address(url, is_beside_ours=False)
        raise Unavailable(f"{_MODULES_FILE} has no URL for it")

    def _smudged(self, pointer: bytes, path: str) -> bytes:
        config = {} if self.repo.remote_urls else {"remote.origin.url": self.address().url}
        # git-lfs installs its hooks wherever it runs, and CI often has it skip every file.
        with tempfile.TemporaryDirectory(prefix="gitgen-") as hooks:
            return self.repo.run(
                *("lfs", "smudge", "--", path),
                stdin=pointer,
                env={"GIT_LFS_SKIP_SMUDGE": "0"},
                config={**config, "core.hooksPath": hooks},
                timeout=20 * request_timeout(),
            )


def _not_fetched(path: str, reason: str) -> Unavailable:
    return Unavailable(
        f"{path} is in Git LFS, and could not be fetched: {reason}", remedy="Install git-lfs, and run `git lfs pull`."
    )
