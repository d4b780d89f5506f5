"""The cluster, or the snapshot, that each environment stands for."""

from typing import TYPE_CHECKING

from gitgen.cluster.source import Source
from gitgen.config.schema import Environment
from gitgen.core.errors import UsageError
from gitgen.workspace.environments import Environments, Scope

if TYPE_CHECKING:
    from gitgen.cluster.live import LiveCluster


class Clusters:
    """One source for each environment, opened when it is first needed and kept for the command."""

    def __init__(self, scope: Scope, environments: Environments) -> None:
        self._scope, self._environments = scope, environments
        self._sources: dict[str, Source] = {}  # by the environment's file

    def source(self, environment: Environment) -> Source:
        if environment.file not in self._sources:
            self._sources[environment.file] = self._open(environment)
        return self._sources[environment.file]

    def use(self, environment: Environment, source: Source) -> None:
        self._sources[environment.file] = source

    def live(self, environment: Environment) -> "LiveCluster":
        # Each import is paid for only by the commands that need it.
        from gitgen.cluster.live import LiveCluster

        config = environment.config
        return LiveCluster(self._scope.kubeconfig, self._scope.context or config.context, config.engine_context)

    def _open(self, environment: Environment) -> Source:
        scope = self._scope
        if scope.snapshot is None:
            return self.live(environment)
        from gitgen.cluster.snapshots import Snapshot

        snapshot = Snapshot(scope.snapshot)
        taken_of = snapshot.environment
        if "/" in environment.file and taken_of not in (None, environment.name) and self._environments.exists(taken_of):
            raise UsageError(f'{scope.snapshot} was taken of "{taken_of}"; give --env {taken_of}')
        return snapshot
