"""What one command works with, and which releases it was asked about."""

import logging
from collections.abc import Iterator

from gitgen.cluster.observe import Observer
from gitgen.core.errors import UsageError
from gitgen.engines.definition import define
from gitgen.ledger.repository import Repository
from gitgen.workspace.chart_facts import ChartFacts
from gitgen.workspace.clusters import Clusters
from gitgen.workspace.environments import Environments, Scope, Target, targets_of
from gitgen.workspace.logs import Logs
from gitgen.workspace.releases import Releases
from gitgen.workspace.scripts import Scripts

log = logging.getLogger(__name__)


class Workspace:
    """It holds the parts together. Each part owns its own cache, and says how long that lasts."""

    def __init__(self, scope: Scope) -> None:
        self.scope = scope
        self.repo = Repository.open(scope.path)
        self.environments = Environments(self.repo, scope.env)
        self.clusters = Clusters(scope, self.environments)
        self.releases = Releases(self.repo, self.environments, self.clusters)
        self.chart_facts = ChartFacts()
        self.observer = Observer()
        self.logs = Logs()
        self.scripts = Scripts(self.repo.root)

    def refresh(self) -> None:
        """For a command that runs for long: let charts and values that can move be read again."""
        if self.releases.refresh():
            self.chart_facts.forget()

    def targets(self, *, reads_cluster: bool = True) -> list[Target]:
        scope, environments = self.scope, self.environments.chosen
        contexts = [environment.config.context for environment in environments]
        apart = all(contexts) and len(set(contexts)) == len(contexts) and not (scope.context or scope.snapshot)
        if reads_cluster and len(environments) > 1 and not apart:
            names = ", ".join(environment.name for environment in environments)
            raise UsageError(f"there are several environments ({names}); say which this cluster is with --env")
        every = targets_of(environments)
        if scope.release is None:
            return every
        known = {target: set(self._names(target, deeply=False)) for target in every}
        plain = sorted(set().union(*known.values()))
        if scope.release not in plain:
            known = {target: set(self._names(target, deeply=True)) for target in every}
        if chosen := [target for target, names in known.items() if scope.release in names]:
            return chosen
        raise UsageError(f'no release "{scope.release}"; there is: {", ".join(plain)}')

    def one_target(self) -> Target:
        targets = self.targets()
        if self.scope.release is None or len(targets) > 1:
            raise UsageError("this works on one release; name it, and give --env if several environments have it")
        return targets[0]

    def _names(self, target: Target, *, deeply: bool) -> Iterator[str]:
        """A release answers to its name in its file, and to those that it has in the cluster."""
        try:
            yield define(self.releases.checkout(target.environment, self.repo.head()), target.config).name
            if deeply:
                release = self.releases.get(target, self.repo.head())
                yield from (release.name, release.base.identity.name, release.base.identity.release_name)
        except UsageError:
            if deeply:
                raise

    def warn_of_uncommitted(self, target: Target) -> None:
        if self.repo.uncommitted(target.config.manifest) and self.repo.tree(self.repo.head()).has(
            target.config.manifest
        ):
            log.warning("%s has uncommitted changes; gitgen goes by what is committed", target.config.manifest)
