"""The cluster, or the snapshot, that each environment stands for."""

from pathlib import Path
from typing import TYPE_CHECKING

from gitgen.cluster.source import Source
from gitgen.config.schema import Environment
from gitgen.core.errors import UsageError
from gitgen.engines.definition import ENGINE_RESOURCES
from gitgen.workspace.environments import Environments, Scope

if TYPE_CHECKING:
    from gitgen.cluster.live import LiveCluster


class Clusters:
    """One source for each environment, opened when it is first needed and kept for the command.

    Each kind of source is imported only by the commands that need it, since that takes time.
    """

    def __init__(self, scope: Scope, environments: Environments) -> None:
        self._scope = scope
        self._environments = environments
        self._sources: dict[str, Source] = {}  # by the environment's file

    def source(self, environment: Environment) -> Source:
        """The snapshot if one was given, or else the environment's cluster."""
        if environment.file not in self._sources:
            file = self._scope.snapshot
            source = self.live(environment) if file is None else self._snapshot(file, environment)
            self._sources[environment.file] = source
        return self._sources[environment.file]

    def use(self, environment: Environment, source: Source) -> None:
        """Read the environment from this source for the rest of the command."""
        self._sources[environment.file] = source

    def live(self, environment: Environment) -> "LiveCluster":
        """Open a new connection to the environment's cluster."""
        from gitgen.cluster.live import LiveCluster

        config = environment.config
        context = self._scope.context or config.context
        return LiveCluster(self._scope.kubeconfig, context, config.engine_context, engines=ENGINE_RESOURCES)

    def _snapshot(self, file: Path, environment: Environment) -> Source:
        """Open a snapshot, unless it was taken of another of the repository's environments."""
        from gitgen.cluster.snapshots import Snapshot

        snapshot = Snapshot(file, engines=ENGINE_RESOURCES)
        taken_of = snapshot.environment
        # An environment at the root is named after the clone's folder, which differs from one clone to the next.
        has_own_folder = "/" in environment.file
        if has_own_folder and taken_of not in (None, environment.name) and self._environments.exists(taken_of):
            raise UsageError(f'{file} was taken of "{taken_of}"; give --env {taken_of}')
        return snapshot
