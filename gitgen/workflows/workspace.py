"""The repository, the environments and the clusters that one command works on."""

import logging
import re
import tempfile
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import Any, TypeVar

from gitgen.cluster.contents import Source
from gitgen.config import loading
from gitgen.config.schema import Environment, ReleaseConfig
from gitgen.core.errors import Unavailable, UsageError
from gitgen.delivery import release as releases
from gitgen.delivery.model import Checkout
from gitgen.ledger import remotes
from gitgen.ledger.archive import Archive
from gitgen.ledger.repository import Repository
from gitgen.system.tree import Tree

T = TypeVar("T")
log = logging.getLogger(__name__)


@dataclass(frozen=True)
class Scope:
    """Which repository, environment, release and cluster. The defaults are the command line's."""

    path: Path = Path()
    release: str | None = None
    env: str | None = None
    kubeconfig: Path | None = None
    context: str | None = None
    snapshot: Path | None = None


@dataclass(frozen=True, eq=False)
class Target:
    environment: Environment
    config: ReleaseConfig

    @property
    def siblings(self) -> list["Target"]:
        return [
            Target(self.environment, other) for other in self.environment.config.releases if other is not self.config
        ]


class Workspace:
    def __init__(self, scope: Scope) -> None:
        self.scope = scope
        self.repo = Repository.open(scope.path)
        self.sources: dict[str, Source] = {}
        self.memo: dict[Any, Any] = {}  # answers that cost a request or a process, and do not change
        self._latest: dict[Any, tuple[str, Any]] = {}
        self._charts: dict[Any, Any] = {}

    @cached_property
    def environments(self) -> list[Environment]:
        files = loading.choose_files(self.repo.root, self.repo.find(*loading.FILE_NAMES), self.scope.env)
        return [loading.load_environment(self.repo.root, file) for file in files]

    def targets(self, *, reads_cluster: bool = True) -> list[Target]:
        scope, environments = self.scope, self.environments
        contexts = [environment.config.context for environment in environments]
        apart = all(contexts) and len(set(contexts)) == len(contexts) and not (scope.context or scope.snapshot)
        if reads_cluster and len(environments) > 1 and not apart:
            names = ", ".join(environment.name for environment in environments)
            raise UsageError(f"there are several environments ({names}); say which this cluster is with --env")
        every = [Target(environment, config) for environment in environments for config in environment.config.releases]
        if scope.release is None:
            return every
        known = {target: set(self._names(target, deeply=False)) for target in every}
        plain = sorted(set().union(*known.values()))
        if scope.release not in plain:
            known = {target: set(self._names(target, deeply=True)) for target in every}
        if chosen := [target for target, names in known.items() if scope.release in names]:
            return chosen
        raise UsageError(f'no release "{scope.release}"; there is: {", ".join(plain)}')

    @cached_property
    def elsewhere(self) -> list[Target]:
        """The releases of the environments that --env leaves out. A commit reaches them all the same."""
        chosen, found = {environment.file for environment in self.environments}, []
        for file in (file for file in self.repo.find(*loading.FILE_NAMES) if file not in chosen):
            try:
                environment = loading.load_environment(self.repo.root, file)
                found += [Target(environment, config) for config in environment.config.releases]
            except UsageError as error:
                log.warning("%s is left out of the checks: %s", file, error)
        return found

    def distant(self, target: Target, at: str | Tree) -> list[releases.Release]:
        """The other environments' releases, as far as git alone tells."""
        others = [
            Target(e, config) for e in self.environments if e is not target.environment for config in e.config.releases
        ]
        found = []
        for other in (*others, *self.elsewhere):
            try:
                found.append(releases.load(self.checkout(other.environment, at), other.config, lambda *_: None))
            except UsageError as error:
                log.debug("%s is left out of the checks: %s", other.config.manifest, error)
        return found

    def one_target(self) -> Target:
        targets = self.targets()
        if self.scope.release is None or len(targets) > 1:
            raise UsageError("this works on one release; name it, and give --env if several environments have it")
        return targets[0]

    def _names(self, target: Target, *, deeply: bool) -> Iterator[str]:
        """A release answers to its name in its file, and to those that it has in the cluster."""
        try:
            yield releases.define(self.checkout(target.environment, self.repo.head()), target.config).name
            if deeply:
                release = self.release(target, self.repo.head())
                yield from (release.name, release.base.identity.name, release.base.identity.release_name)
        except UsageError:
            if deeply:
                raise

    def source(self, environment: Environment) -> Source:
        # Each import is paid for only by the commands that need it.
        if environment.file in self.sources:
            return self.sources[environment.file]
        source: Source
        if self.scope.snapshot:
            from gitgen.cluster.snapshots import Snapshot

            source = snapshot = Snapshot(self.scope.snapshot)
            if (
                "/" in environment.file
                and snapshot.environment not in (None, environment.name)
                and self._exists(snapshot.environment)
            ):
                raise UsageError(
                    f'{self.scope.snapshot} was taken of "{snapshot.environment}"; give --env {snapshot.environment}'
                )
        else:
            from gitgen.cluster.live import Live

            source = Live(self.scope.kubeconfig, self.scope.context or environment.config.context)
        return self.sources.setdefault(environment.file, source)

    def _exists(self, name: str | None) -> bool:
        return any(file.split("/")[-2:-1] == [name] for file in self.repo.find(*loading.FILE_NAMES))

    @cached_property
    def _remotes(self) -> dict[str, str]:
        return remotes.remote_urls(self.repo)

    @cached_property
    def _trunks(self) -> frozenset[str]:
        defaults = self.repo.text("for-each-ref", "--format=%(symref:lstrip=3)", "refs/remotes/*/HEAD").split()
        return frozenset((*defaults, "main", "master"))

    @cached_property
    def _branches(self) -> frozenset[str]:
        return self._trunks.union(filter(None, [self.repo.branch()]))

    @cached_property
    def _forks(self) -> frozenset[str]:
        """On a topic branch, the branches that it may have been cut from."""
        if self.repo.branch() in self._trunks:
            return frozenset()
        refs = self.repo.text("for-each-ref", "--merged=HEAD", "--format=%(refname)", "refs/heads", "refs/remotes")
        return frozenset(re.sub(r"^refs/(heads|remotes/[^/]+)/", "", ref) for ref in refs.split())

    @cached_property
    def _scratch(self) -> tempfile.TemporaryDirectory[str]:
        return tempfile.TemporaryDirectory(prefix="gitgen-")

    def revision(self, url: str | None, name: str) -> tuple[str, Tree]:
        """The commit and the files at a revision of this repository, for None, or of another."""
        if url is None:
            tried = [f"refs/remotes/{remote}/{name}" for remote in self._remotes if name != "HEAD"] + [name]
            if commit := next(filter(None, map(self.repo.commit_of, tried)), None):
                return commit, self.repo.tree(commit)
            if not self._remotes:
                raise Unavailable(f'this repository has no revision "{name}"; check it, or fetch it')
            url = self.repo.text("remote", "get-url", "--", remotes.Remote.of(self.repo).name)
            url = str(self.repo.root / url) if url.startswith(".") else url
        if (url, name) not in self.memo:
            self.memo[url, name] = remotes.foreign_tree(url, name, Path(self._scratch.name))
        found: tuple[str, Tree] = self.memo[url, name]
        return found

    def checkout(self, environment: Environment | None, at: str | Tree) -> Checkout:
        branch = environment and environment.config.branch
        return Checkout(
            self.repo.tree(at) if isinstance(at, str) else at,
            tuple(self._remotes.values()),
            frozenset([branch]) if branch else self._branches,
            lambda url, name: self.revision(url, name)[1],
            self._charts,
            frozenset() if branch else self._forks,
        )

    def _at(self, key: Any, commit: str, make: Callable[[], T]) -> T:
        """Keep one answer, for the newest commit asked about."""
        if self._latest.get(key, ("",))[0] != commit:
            self._latest[key] = commit, make()
        answer: T = self._latest[key][1]
        return answer

    def release(self, target: Target, commit: str, *, for_real: bool = False) -> releases.Release:
        def load() -> releases.Release:
            def find(namespace: str, name: str) -> dict[str, Any] | None:
                return self.source(target.environment).application(namespace, name)

            return releases.load(self.checkout(target.environment, commit), target.config, find, for_real=for_real)

        return self._at((id(target.config), for_real), commit, load)

    def archive(self, folder: str, commit: str) -> Archive:
        return self._at(folder, commit, lambda: Archive(self.repo, commit, self.repo.tree(commit), folder))

    def warn_of_uncommitted(self, target: Target) -> None:
        if self.repo.uncommitted(target.config.manifest) and self.repo.tree(self.repo.head()).has(
            target.config.manifest
        ):
            log.warning("%s has uncommitted changes; gitgen goes by what is committed", target.config.manifest)
