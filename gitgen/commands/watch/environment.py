"""One environment under `gitgen watch`: its releases, as the applied branch's gitgen.yaml lists them."""

import logging
from collections.abc import Callable

from gitgen.assess.assess import assess
from gitgen.commands.watch.release import WatchedRelease
from gitgen.config.loading import parse_environment
from gitgen.config.reloading import needing_a_restart
from gitgen.config.schema import Environment
from gitgen.core.errors import GitgenError, UsageError
from gitgen.core.text import some
from gitgen.workspace.environments import Target
from gitgen.workspace.workspace import Workspace

log = logging.getLogger(__name__)
# It is given the commit whose gitgen.yaml lists the target, unless that is the checkout's.
MakeRelease = Callable[[Target, str | None], WatchedRelease]


class WatchedEnvironment:
    """Starts from the checkout's gitgen.yaml, and takes up each change that the applied branch makes to it."""

    def __init__(self, workspace: Workspace, environment: Environment, make: MakeRelease) -> None:
        self._workspace = workspace
        self._make = make
        self._at_start = environment
        self._current = environment
        self._head_at_start = workspace.repo.head()
        self._forked_from: str | None = None  # the commit of the applied branch that the checkout is based on
        self._branch: str | None = None  # the one whose gitgen.yaml counts, should the releases follow several
        self._follows_the_branch = False  # the file in use is one that the branch has held
        self.releases = [make(target, None) for target in self._targets(None)]

    def fetch_if_due(self, now: float) -> bool:
        """Fetch for each release that is due. Say whether that has brought a new gitgen.yaml, and new releases."""
        fetched = [release for release in self.releases if release.fetch_if_due(now)]
        if fetched and self._branch is None:
            self._branch = fetched[0].branch
        commits = [release.commit for release in fetched if release.branch == self._branch]
        if not commits:
            return False
        try:
            has_changed = self._take_up(commits[-1])
        except GitgenError as error:
            log.warning("going on with the last good %s, since %s", self._current.file, error)
            self._note(error)
            return False
        self._note(None)
        if has_changed:
            self.fetch_if_due(now)
        return has_changed

    def _note(self, error: GitgenError | None) -> None:
        for release in self.releases:
            release.note_reload(error)

    def _take_up(self, commit: str) -> bool:
        """Use this commit's gitgen.yaml, if the branch has changed it. Nothing changes if that raises an error."""
        if not (self._follows_the_branch or self._differs_from_the_fork(commit)):
            return False
        new = self._read(commit)
        if new == self._current:
            self._follows_the_branch = True
            return False
        self._check_may_replace(new)
        old = self._current
        self._use(new)
        try:
            releases = [self._make(target, commit) for target in self._usable_targets(commit, old)]
        except GitgenError:
            self._use(old)
            raise
        for release in self.releases:
            release.send_last_notices()
        self.releases = releases
        self._follows_the_branch = True
        log.info("Using %s as of %s.", new.file, commit[:7])
        return True

    def _differs_from_the_fork(self, commit: str) -> bool:
        """Whether the branch has changed the file since the checkout left it."""
        repo = self._workspace.repo
        self._forked_from = self._forked_from or repo.merge_base(self._head_at_start, commit)
        if self._forked_from is None:
            return True
        return self._text(self._forked_from) != self._text(commit)

    def _check_may_replace(self, new: Environment) -> None:
        if not (self._follows_the_branch or self._was_started_with_the_branchs()):
            raise UsageError(
                "the applied branch has changed it, and the checkout has changes of its own to it.",
                remedy="Merge the two, and restart `watch`.",
            )
        if keys := needing_a_restart(self._at_start.config, new.config):
            raise UsageError(
                f"the applied branch changes {some(keys)}, which `watch` takes only from its checkout.",
                remedy="Pull, and restart `watch`.",
            )

    def _was_started_with_the_branchs(self) -> bool:
        try:
            return self._forked_from is not None and self._read(self._forked_from) == self._at_start
        except UsageError:
            return False

    def _text(self, commit: str) -> str | None:
        tree = self._workspace.repo.tree(commit)
        return tree.text(self._at_start.file) if tree.has(self._at_start.file) else None

    def _read(self, commit: str) -> Environment:
        text = self._text(commit)
        if text is None:
            raise UsageError("the applied branch no longer has it.", remedy="If it has moved, restart `watch`.")
        return parse_environment(self._workspace.repo.root, self._at_start.file, text)

    def _use(self, environment: Environment) -> None:
        self._workspace.reconfigure(environment)
        self._current = environment

    def _targets(self, commit: str | None) -> list[Target]:
        return [target for target in self._workspace.targets(at=commit) if target.environment is self._current]

    def _usable_targets(self, commit: str, old: Environment) -> list[Target]:
        """The releases to watch. It is an error if one that is new or changed cannot be assessed."""
        targets = self._targets(commit)
        if not targets:
            raise UsageError(f'the applied branch no longer lists "{self._workspace.scope.release}" in it.')
        for target in targets:
            if target.config not in old.config.releases:
                assess(self._workspace, target, commit)
        return targets
