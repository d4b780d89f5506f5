"""The environments that a command works on, and the others in the repository."""

import logging
from collections.abc import Iterable
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path

from gitgen.config import loading
from gitgen.config.schema import Environment, ReleaseConfig
from gitgen.core.errors import UsageError
from gitgen.ledger.repository import Repository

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
    trust_cluster: bool = False


@dataclass(frozen=True, eq=False)
class Target:
    environment: Environment
    config: ReleaseConfig

    def __eq__(self, other: object) -> bool:
        return isinstance(other, Target) and other.config is self.config

    def __hash__(self) -> int:
        # A configuration holds maps, so it cannot be hashed by value.
        return id(self.config)

    @property
    def other_releases(self) -> list["Target"]:
        return [
            Target(self.environment, other) for other in self.environment.config.releases if other is not self.config
        ]


def targets_of(environments: Iterable[Environment]) -> list[Target]:
    return [Target(environment, config) for environment in environments for config in environment.config.releases]


class Environments:
    """Each gitgen.yaml is read from the working tree, once for each command."""

    def __init__(self, repo: Repository, name: str | None) -> None:
        self._repo, self._name = repo, name

    @cached_property
    def files(self) -> list[str]:
        return self._repo.find(*loading.FILE_NAMES)

    @cached_property
    def chosen(self) -> list[Environment]:
        files = loading.choose_files(self._repo.root, self.files, self._name)
        return [loading.load_environment(self._repo.root, file) for file in files]

    @cached_property
    def every(self) -> list[Environment]:
        """With those that --env leaves out, since a commit reaches them all the same."""
        found = {environment.file: environment for environment in self.chosen}
        for file in [file for file in self.files if file not in found]:
            try:
                found[file] = loading.load_environment(self._repo.root, file)
            except UsageError as error:
                log.warning("%s is left out of the checks: %s", file, error)
        return list(found.values())

    def exists(self, name: str | None) -> bool:
        return any(file.split("/")[-2:-1] == [name] for file in self.files)
