"""The environments that a command works on, and the others in the repository."""

import logging
from collections.abc import Iterable
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path, PurePosixPath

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
    """One release of one environment, as gitgen.yaml configures it."""

    environment: Environment
    config: ReleaseConfig

    def __eq__(self, other: object) -> bool:
        return isinstance(other, Target) and other.config is self.config

    def __hash__(self) -> int:
        # A configuration holds maps, so it cannot be hashed by value.
        return id(self.config)

    @property
    def other_releases(self) -> list["Target"]:
        """The other releases of its environment."""
        return [target for target in targets_of([self.environment]) if target != self]


def targets_of(environments: Iterable[Environment]) -> list[Target]:
    """Every release of these environments."""
    targets = []
    for environment in environments:
        targets += [Target(environment, config) for config in environment.config.releases]
    return targets


class Environments:
    """The repository's environments. Each gitgen.yaml is read from the working tree, once for each command."""

    def __init__(self, repo: Repository, name: str | None) -> None:
        self._repo = repo
        self._name = name

    @cached_property
    def files(self) -> list[str]:
        """The path of each gitgen.yaml."""
        return self._repo.find(*loading.FILE_NAMES)

    @cached_property
    def chosen(self) -> list[Environment]:
        """Those that the command is to work on."""
        files = loading.choose_files(self._repo.root, self.files, self._name)
        return [loading.load_environment(self._repo.root, file) for file in files]

    @cached_property
    def every(self) -> list[Environment]:
        """All that can be read, even those that --env leaves out, since a commit reaches them all the same."""
        by_file = {environment.file: environment for environment in self.chosen}
        for file in self.files:
            if file in by_file:
                continue
            try:
                by_file[file] = loading.load_environment(self._repo.root, file)
            except UsageError as error:
                log.warning("%s is left out of the checks: %s", file, error)
        return list(by_file.values())

    def replace(self, new: Environment) -> None:
        """Use this in the place of the chosen environment that has its file."""
        self.chosen = [new if environment.file == new.file else environment for environment in self.chosen]
        vars(self).pop("every", None)

    def keep_only(self, environments: Iterable[Environment]) -> None:
        """Work on these alone, as if --env had chosen them."""
        files = {environment.file for environment in environments}
        self.chosen = [environment for environment in self.chosen if environment.file in files]

    def exists(self, name: str | None) -> bool:
        """Whether a folder of this name holds a gitgen.yaml."""
        return any(PurePosixPath(file).parent.name == name for file in self.files if "/" in file)
