"""The branches that a commit made in this clone may be meant for."""

import re
from functools import cached_property

from gitgen.core.retry_names import BRANCH_ROOT
from gitgen.ledger.repository import Repository

_REF_PREFIX = re.compile(r"^refs/(heads|remotes/[^/]+)/")


class Branches:
    """Sets of branch names, each read once for a command."""

    def __init__(self, repo: Repository) -> None:
        self._repo = repo

    @cached_property
    def defaults(self) -> frozenset[str]:
        """Each remote's default branch, and the usual names for one."""
        defaults = self._repo.text("for-each-ref", "--format=%(symref:lstrip=3)", "refs/remotes/*/HEAD").split()
        return frozenset((*defaults, "main", "master"))

    @cached_property
    def likely(self) -> frozenset[str]:
        """The default branches, and the one that is checked out."""
        if self._current:
            return self.defaults | {self._current}
        return self.defaults | self._at("HEAD")

    @cached_property
    def possible(self) -> frozenset[str]:
        """Off a default branch, each branch that HEAD may have been cut from, since it is as near as the default is."""
        if self._current in self.defaults:
            return frozenset()
        if fork := self._fork_from_a_default():
            return self._named(f"--contains={fork}")
        return self._named()

    def expect_merge_into(self, name: str | None, commit: str | None) -> None:
        """Count a pull request's target as likely. With no word of it, that is a branch that HEAD was cut from."""
        if name:
            self.likely |= {name}
        elif commit:
            self.likely |= self._at(commit)
        elif self._current is None or self._current.startswith(BRANCH_ROOT):
            self.likely |= self._named("--contains=HEAD^") | self._named("--merged=HEAD")

    @cached_property
    def _current(self) -> str | None:
        return self._repo.branch()

    def _at(self, commit: str) -> frozenset[str]:
        """The branches that a commit was checked out from. CI checks out a commit, and its branch may move on."""
        return self._named(f"--points-at={commit}") or self._named(f"--contains={commit}")

    def _named(self, *filters: str) -> frozenset[str]:
        """The local and remote branches that pass these filters of `git for-each-ref`."""
        refs = self._repo.ask("for-each-ref", *filters, "--format=%(refname)", "refs/heads", "refs/remotes") or ""
        return frozenset(_REF_PREFIX.sub("", ref) for ref in refs.split())

    def _fork_from_a_default(self) -> str | None:
        for default in sorted(self.defaults):
            fork = self._repo.merge_base("HEAD", f"origin/{default}") or self._repo.merge_base("HEAD", default)
            if fork:
                return fork
        return None
