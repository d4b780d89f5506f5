"""What one command works with, and which releases it was asked about."""

import logging
import weakref

from gitgen.cluster.observe import Observer
from gitgen.config.schema import Environment
from gitgen.core.errors import UsageError
from gitgen.engines.definition import define
from gitgen.ledger.repository import Repository
from gitgen.manifests.renders import Renders
from gitgen.workspace.clusters import Clusters
from gitgen.workspace.environments import Environments, Scope, Target, targets_of
from gitgen.workspace.logs import Logs
from gitgen.workspace.releases import Releases
from gitgen.workspace.scripts import Scripts

log = logging.getLogger(__name__)


class Workspace:
    """The parts that live as long as a command. Each owns its own cache, and says how long that lasts."""

    def __init__(self, scope: Scope) -> None:
        self.scope = scope
        self.repo = Repository.open(scope.path)
        self.environments = Environments(self.repo, scope.env)
        self.clusters = Clusters(scope, self.environments)
        self.renders = Renders(self.repo.common_dir / "gitgen" / "renders")
        self.releases = Releases(self.repo, self.environments, self.clusters, self.renders)
        self.observer = Observer()
        self.logs = Logs()
        self.scripts = Scripts(self.repo.root)
        # However a command ends, it lets go of its workspace or Python exits. Either stops the renders under way.
        weakref.finalize(self, self.renders.stop)

    def refresh(self) -> None:
        """Let charts and values that can move be read again, for a command that runs for long."""
        self.renders.refresh()
        self.releases.refresh()

    def reconfigure(self, environment: Environment) -> None:
        """Go on with another version of a gitgen.yaml. Its cluster stays the same."""
        self.environments.replace(environment)
        self.releases.forget(environment.file)

    def targets(self, *, reads_cluster: bool = True, at: str | None = None) -> list[Target]:
        """The releases that the command was asked about, by their names at a commit or else at HEAD."""
        targets = targets_of(self.environments.chosen)
        if self.scope.release is not None:
            commit = at or self.repo.head()
            named = self._named(targets, self.scope.release, commit)
            if reads_cluster and len(self.environments.chosen) > 1:
                # A release whose manifest cannot be read may have that name too.
                nameless = [target for target in targets if self._name_in_file(target, commit) is None]
                self.environments.keep_only(target.environment for target in (*named, *nameless))
            targets = named
        if reads_cluster:
            self._check_clusters_are_told_apart()
        return targets

    def one_target(self, *, reads_cluster: bool = True) -> Target:
        """The release that the command was asked about, which must have been named."""
        targets = self.targets(reads_cluster=reads_cluster)
        if self.scope.release is None:
            raise UsageError("this works on one release; name it")
        if len(targets) > 1:
            names = ", ".join(target.environment.name for target in targets)
            raise UsageError(f'several environments have "{self.scope.release}" ({names}); choose one with --env')
        return targets[0]

    def warn_of_uncommitted(self, target: Target) -> None:
        """Warn if the release's committed manifest has been edited since."""
        manifest = target.config.manifest
        if self.repo.uncommitted(manifest) and self.repo.tree(self.repo.head()).has(manifest):
            log.warning("%s has uncommitted changes; gitgen goes by what is committed", manifest)

    def _check_clusters_are_told_apart(self) -> None:
        """Refuse to read several environments at once, unless each has a context of its own."""
        environments = self.environments.chosen
        if len(environments) <= 1:
            return
        contexts = {environment.config.context for environment in environments}
        each_has_its_own = all(contexts) and len(contexts) == len(environments)
        if not each_has_its_own or self.scope.context or self.scope.snapshot:
            names = ", ".join(environment.name for environment in environments)
            raise UsageError(f"there are several environments ({names}); say which this cluster is with --env")

    def _named(self, targets: list[Target], name: str, commit: str) -> list[Target]:
        """Those that have this name in their file. Failing that, those that have it in the cluster."""
        names_in_files = {target: self._name_in_file(target, commit) for target in targets}
        matches = [target for target in targets if names_in_files[target] == name]
        if not matches:
            matches = [target for target in targets if name in self._built_names(target, commit)]
        if not matches:
            known_names = {known for known in names_in_files.values() if known is not None}
            raise UsageError(f'no release "{name}"; choose from: {", ".join(sorted(known_names))}')
        return matches

    def _name_in_file(self, target: Target, commit: str) -> str | None:
        try:
            return define(self.releases.checkout(target.environment, commit), target.config).name
        except UsageError:
            return None

    def _built_names(self, target: Target, commit: str) -> set[str]:
        release = self.releases.get(target, commit)
        return {release.name, release.base.identity.name, release.base.identity.release_name}
