"""The watcher that `init --watcher` adds to an environment: a copy of its chart, and a release of that."""

import shlex
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass, replace
from functools import cached_property
from pathlib import Path

from gitgen.checks import applied
from gitgen.config.schema import ReleaseConfig
from gitgen.core.errors import UsageError
from gitgen.core.text import one_line, some
from gitgen.core.values import Values
from gitgen.discovery.new_files import NewFiles, guard_files
from gitgen.discovery.unattended import LeftToDo, LoadedEnvironment
from gitgen.discovery.watcher_rights import rights_for
from gitgen.engines.protocol import WatcherSpec
from gitgen.engines.retry_manifest import without_empty
from gitgen.manifests import resources_list
from gitgen.manifests.documents import mapping
from gitgen.manifests.model import Layout
from gitgen.picking.release import Release, load

CHART_FOLDER = "gitgen/watcher-chart"
_SECRET = "gitgen"  # the chart's default


@dataclass(frozen=True)
class NewWatcher:
    """The watcher of one environment. It is deployed as the first release is, and in that one's namespace."""

    loaded: LoadedEnvironment
    image: str  # with its tag or digest

    @property
    def _base(self) -> Release:
        return self.loaded.releases[0]

    @property
    def _name(self) -> str:
        return f"gitgen-{self.loaded.name}"

    @property
    def layout(self) -> Layout:
        return self._base.layout(self._name)

    def add_to(self, files: NewFiles) -> LeftToDo:
        """Plan its files, and check what the engine would make of them."""
        is_new = not files.exists(self.layout.manifest)
        self._check_it_can_run_there()
        self._add_chart(files)
        own_files = self._base.engine.watcher_files(self._base.built, self._base.base, self._spec)
        files.add(own_files if is_new else {self.layout.manifest: own_files[self.layout.manifest]})
        if not is_new:
            return LeftToDo([self._secret_step, *self._steps_for_outdated_rights(files)])
        overlay = self._base.built.overlay
        if overlay.parent:
            entry = overlay.entry(self.layout.entry)
            files.add_listing(overlay.parent, resources_list.add(files.read(overlay.parent), entry, overlay.parent))
        self._check_the_build(files)
        return LeftToDo([self._secret_step], list(self._notes()))

    @cached_property
    def _rights(self) -> Values:
        return rights_for(self.loaded.environment, self.loaded.releases)

    @property
    def _spec(self) -> WatcherSpec:
        repository, _, tag = self.image.rpartition(":")
        values = {
            "image": {"repository": repository, "tag": tag},
            "repository": self.loaded.forge.clone_url,
            "branch": self.loaded.branch,
            "environment": self.loaded.selector,
            "tokenVariable": self.loaded.forge.token_variable,
            "rbac": self._rights,
        }
        return WatcherSpec(
            name=self._name,
            namespace=self._base.namespace,
            repository=self.loaded.forge.clone_url,
            branch=self.loaded.branch,
            chart=CHART_FOLDER,
            values=without_empty(values),
            comment=f"Runs `gitgen watch --forever --pr`. {CHART_FOLDER}/values.yaml explains the values.",
        )

    def _check_it_can_run_there(self) -> None:
        environment = self.loaded.environment
        if environment.config.engine_context or any(release.base.cluster for release in self.loaded.releases):
            raise UsageError(
                f"{environment.name}'s jobs and their engine are on two clusters, and a watcher reads only one.",
                remedy="Use --ci, with a kubeconfig that has both.",
            )
        for finding in applied.misplaced(self._base, self.layout):
            raise UsageError(f"the watcher goes where retries do, and {finding}")

    def _add_chart(self, files: NewFiles) -> None:
        checkout = self._base.built.checkout
        engine = self._base.engine
        readers = [applier for applier in engine.appliers(checkout, CHART_FOLDER) if applier.path != CHART_FOLDER]
        guard = guard_files(checkout, CHART_FOLDER)
        if readers and not engine.builds_plain_folders:
            problem = f"{readers[0].file} would read the templates of the watcher's chart as manifests."
            raise UsageError(problem, remedy=f"Have it exclude {CHART_FOLDER}/**.")
        files.add_together(CHART_FOLDER, _chart_files())
        files.add(guard)

    def _built(self, files: NewFiles) -> Release:
        """The watcher as its engine would get it, after the overlay's patches."""
        checkout = self._base.built.checkout
        after = replace(checkout, tree=checkout.tree.changed(files.to_write))
        config = ReleaseConfig(self.layout.manifest, self._name, self._base.config.folder)
        return load(after, config, lambda *_: None, run_kustomize=True)

    def _check_the_build(self, files: NewFiles) -> None:
        """Refuse a watcher that a patch for every release would turn into something else, such as a second suite."""
        remedy = (
            f"If a patch is for every {self._base.engine.kind}, give its target a name. Otherwise mend {CHART_FOLDER}."
        )
        try:
            watcher = self._built(files)
            watcher.render(watcher.base)
        except UsageError as error:
            raise UsageError(f"the watcher would not deploy: {one_line(error.problem, 400)}", remedy=remedy) from None
        if watcher.base.chart.name != CHART_FOLDER:
            raise UsageError(f"once built, the watcher would deploy {watcher.base.chart.name}.", remedy=remedy)

    @property
    def _secret_step(self) -> str:
        forge = self.loaded.forge
        context = self.loaded.environment.config.context
        kubectl = ["kubectl", *(["--context", context] if context else []), "-n", self._base.namespace]
        command = (
            f'{shlex.join(kubectl)} create secret generic {_SECRET} --from-literal=token="${forge.token_variable}"'
        )
        return f"Put a token in a Secret. It needs {forge.token_needs}.\n{command}"

    def _steps_for_outdated_rights(self, files: NewFiles) -> Iterator[str]:
        """Name what a watcher that is there lacks, now that the releases or the rules have changed."""
        with suppress(UsageError):  # a person has made something else of it
            granted = mapping(self._built(files).base.helm_values, "rbac")
            if lacking := [f"rbac.{key}" for key, need in self._rights.items() if not _covers(granted.get(key), need)]:
                yield f"Bring {some(lacking, 9)} in {self.layout.manifest} up to date. --dry-run shows what is needed."

    def _notes(self) -> Iterator[str]:
        rights = self._rights
        namespaces = [*rights["namespaces"], *rights.get("engineNamespaces", ())]
        cluster_role = ", and a ClusterRole" if rights.get("priorities") else ""
        yield f"whether {self._base.engine.title} may make Roles in {', '.join(namespaces)}{cluster_role}"
        yield f"whether a pod can clone {self.loaded.forge.clone_url} and pull the image"
        if doubt := applied.unknown_applier(self._base):
            yield f"whether the watcher will be applied: {doubt}"
        for release in self.loaded.releases:
            if any(rule.script for rule in release.config.policy.rules) and not rights.get("priorities"):
                yield "whether a rule's script raises a priority, which needs rbac.priorities"
            if release.base.unseen:
                yield f"whether the values in {some(release.base.unseen)} add kinds or namespaces"


def _covers(granted: object, needed: object) -> bool:
    if isinstance(needed, list):
        return isinstance(granted, list) and all(item in granted for item in needed)
    return bool(granted or not needed)


def _chart_files() -> dict[str, bytes]:
    """The chart, by the paths that it gets. A wheel carries a copy, and a checkout has the original."""
    packaged = Path(__file__).parent / "chart"
    folder = packaged if packaged.is_dir() else Path(__file__).parent.parent.parent / "charts" / "gitgen"
    paths = sorted(path for path in folder.rglob("*") if path.is_file())
    return {f"{CHART_FOLDER}/{path.relative_to(folder).as_posix()}": path.read_bytes() for path in paths}
