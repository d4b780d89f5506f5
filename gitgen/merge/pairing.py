"""Which releases a merge is checked for, and which is which on its two sides.

The branch's own gitgen.yaml files go first, so that a pull request cannot hide an effect by editing one.
"""

import posixpath
from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property

from gitgen.config import loading
from gitgen.core.errors import GitgenError
from gitgen.core.text import one_line
from gitgen.engines.definition import Definition
from gitgen.ledger.merges import Merge
from gitgen.merge.deployed import Deployed, deployed_in
from gitgen.system.tree import Tree
from gitgen.workspace.environments import Target, targets_of
from gitgen.workspace.workspace import Workspace


@dataclass(frozen=True)
class Pair:
    """One release, before and after."""

    before: Deployed
    after: Deployed


@dataclass(frozen=True)
class Unreadable:
    """A release or a gitgen.yaml that one side does not let gitgen read."""

    name: str
    environment: str
    file: str
    reason: str


class Pairing:
    """Finds the releases that the command was asked about, on both sides of a merge."""

    def __init__(self, workspace: Workspace, merge: Merge) -> None:
        self._workspace = workspace
        self._merge = merge
        self._unreadable_configs: list[Unreadable] = []
        self._old_targets = self._targets_in(merge.before)
        self._new_targets = self._targets_in(merge.after)

    def pairs(self) -> list[Pair | Unreadable]:
        """The branch's releases, and then those that only the pull request lists."""
        pairs = [self._of_the_branch(target) for target in self._old_targets]
        pairs += self._newly_listed([pair for pair in pairs if isinstance(pair, Pair)])
        return [*dict.fromkeys(self._unreadable_configs), *filter(self._is_asked_for, pairs)]

    def _targets_in(self, tree: Tree) -> list[Target]:
        root = self._workspace.repo.root
        wanted = self._workspace.scope.env
        environments = []
        for file in tree.paths:
            if posixpath.basename(file) not in loading.FILE_NAMES or not loading.is_chosen(root, file, wanted):
                continue
            try:
                environments.append(loading.parse_environment(root, file, tree.text(file)))
            except GitgenError as error:
                name = loading.environment_name(root, file)
                self._unreadable_configs.append(Unreadable(file, name, file, one_line(error.problem)))
        return targets_of(environments)

    def _is_asked_for(self, pair: Pair | Unreadable) -> bool:
        wanted = self._workspace.scope.release
        # Nothing shows the name of a release that cannot be read, so it may be the one.
        if wanted is None or isinstance(pair, Unreadable):
            return True
        names = set()
        for side in (pair.before, pair.after):
            names |= {side.name, side.definition.name}
            if base := side.attempts.get(0):
                names |= {base.resolved.identity.name, base.resolved.identity.release_name}
        return wanted in names

    def _load(self, target: Target, tree: Tree, elsewhere: Definition | None = None) -> Deployed | Unreadable:
        try:
            return deployed_in(self._workspace.releases.checkout(target.environment, tree), target, elsewhere)
        except GitgenError as error:
            manifest = target.config.manifest
            name = elsewhere.name if elsewhere else target.config.name or manifest
            return Unreadable(name, target.environment.name, manifest, one_line(error.problem))

    def _of_the_branch(self, target: Target) -> Pair | Unreadable:
        before = self._load(target, self._merge.before)
        if isinstance(before, Unreadable):
            return before
        after = self._load(target, self._merge.after, before.definition)
        if isinstance(after, Unreadable) or not _has_the_base_of(after, before):
            after = self._moved(before) or after
        return after if isinstance(after, Unreadable) else Pair(before, after)

    def _moved(self, before: Deployed) -> Deployed | None:
        """The same release under another entry of the same environment, as when its file has moved."""
        for listed in self._as_listed_after:
            if isinstance(listed, Deployed) and _is_same_release(listed, before):
                return listed
        return None

    @cached_property
    def _as_listed_after(self) -> list[Deployed | Unreadable]:
        """The releases whose entries in gitgen.yaml are new or edited, once merged."""
        old_configs = [target.config for target in self._old_targets]
        targets = [target for target in self._new_targets if target.config not in old_configs]
        return [self._load(target, self._merge.after) for target in targets]

    def _newly_listed(self, known: list[Pair]) -> Iterator[Pair | Unreadable]:
        for after in self._as_listed_after:
            if isinstance(after, Unreadable):
                yield after
            elif not any(_is_same_release(after, pair.before) for pair in known):
                before = self._load(after.target, self._merge.before, after.definition)
                yield before if isinstance(before, Unreadable) else Pair(before, after)


def _has_the_base_of(one: Deployed, other: Deployed) -> bool:
    if one.definition.is_generator or other.definition.is_generator:
        return one.definition.name == other.definition.name
    return 0 in one.attempts and 0 in other.attempts and one.attempts[0].key == other.attempts[0].key


def _is_same_release(one: Deployed, other: Deployed) -> bool:
    """Whether both are one release of one cluster. Two environments may each have a release of one name."""
    is_same_place = one.target.environment.name == other.target.environment.name or (
        one.target.config.folder == other.target.config.folder
    )
    return is_same_place and _has_the_base_of(one, other)
