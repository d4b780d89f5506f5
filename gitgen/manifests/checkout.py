"""One state of the repository, with the charts and the renders that follow from it."""

import json
import posixpath
from collections.abc import Callable
from dataclasses import dataclass, field
from weakref import WeakKeyDictionary

from gitgen.core.errors import Unavailable
from gitgen.core.naming import short_hash
from gitgen.core.record_paths import VALUES_NAME
from gitgen.core.values import merge
from gitgen.manifests import folders, pointers
from gitgen.manifests.chart import Chart, from_archive, from_folder
from gitgen.manifests.model import ChartSource, ResolvedRelease
from gitgen.manifests.renders import Rendered, Renders
from gitgen.system.tree import Tree
from gitgen.system.yaml_read import load_values
from gitgen.system.yaml_write import dump

# The charts that have been read from each tree. An entry lasts as long as its tree does.
_charts_in_tree: WeakKeyDictionary[Tree, dict[ChartSource, Chart]] = WeakKeyDictionary()


@dataclass(frozen=True)
class Checkout:
    """One state of the repository, and the ways to reach others."""

    tree: Tree
    remotes: tuple[str, ...]
    branches: frozenset[str]  # those that a commit made here may be meant for
    tree_at: Callable[[str | None, str], Tree]  # by URL (None for this repository) and revision
    renders: Renders
    fetched_charts: dict[ChartSource, Chart] = field(default_factory=dict)  # those from outside this tree
    possible_branches: frozenset[str] = frozenset()  # those that it could also be merged into

    def chart(self, source: ChartSource) -> Chart:
        """Get a chart, from this repository or from elsewhere."""
        charts = _charts_in_tree.setdefault(self.tree, {}) if source.in_this_commit else self.fetched_charts
        if source not in charts:
            charts[source] = self._fetch(source)
        return charts[source]

    def tree_of(self, source: ChartSource) -> Tree:
        """The files of the repository that a chart in git is read from, at its revision."""
        return self.tree if source.in_this_commit else self.tree_at(source.url, source.revision or "HEAD")

    def local_chart(self, source: ChartSource) -> Chart | None:
        """Get a chart, if it can be had without the network."""
        if source.kind != "git" or source.url is not None:
            return None
        try:
            return self.chart(source)
        except Unavailable:
            return None

    def render(self, resolved: ResolvedRelease, *, outline: bool = False, again: bool = False) -> Rendered:
        """Render a release. `Renders.render` explains the options."""
        return self.renders.render(self.chart(resolved.chart), resolved, outline=outline, again=again)

    def start_render(self, resolved: ResolvedRelease, *, outline: bool = False, again: bool = False) -> None:
        """Begin a render in the background, so that `render` need not wait as long."""
        self.local_chart(resolved.chart)  # read in this thread, so that several do not each ask git for it
        self.renders.start(lambda: self.render(resolved, outline=outline, again=again))

    def fingerprint(self, resolved: ResolvedRelease) -> str:
        """A hash that is equal for two deployments only if the engine would see no change between them."""
        source = resolved.chart
        chart = self.local_chart(source) if source.in_this_commit else None
        chart_version = chart.digest if chart else [source.name, source.revision]
        parts = [resolved.marks, resolved.manifest.get("spec"), resolved.helm_values, chart_version]
        return short_hash(json.dumps(parts, sort_keys=True), 16)

    def _fetch(self, source: ChartSource) -> Chart:
        if source.kind == "git":
            tree = pointers.as_the_engine_gets_it(self.tree_of(source), source)
            return _with_values_files(_read_chart(tree, source), source, tree)
        if source.url is None:
            raise Unavailable(
                f"git does not say where the chart {source.name} comes from; "
                "commit its source's manifest as the cluster has it"
            )
        chart = self.renders.pull(source)
        return _with_values_files(chart, source, chart.files)


def _read_chart(tree: Tree, source: ChartSource) -> Chart:
    if source.is_folder:
        return Chart(folders.files_of(tree, source.name), source.name)
    if source.name.endswith(".tgz") and tree.has(source.name):
        return from_archive(tree.read_large(source.name), source.name)
    if tree.has(posixpath.join(source.name, "Chart.yaml")):
        return from_folder(tree, source.name)
    problem = f"git holds no chart at {source.name} {source.revision or ''}".strip()
    raise Unavailable(f"{problem}; check the path")


def _with_values_files(chart: Chart, source: ChartSource, tree: Tree) -> Chart:
    """Put the merged `valuesFiles`, read from the tree, in the place of the chart's own values, as Flux does."""
    if not source.values_files:
        return chart
    layers = [load_values(tree.text(path), path) for path in source.values_files if tree.has(path)]
    return Chart(chart.files.changed({VALUES_NAME: dump(merge(*layers)).encode()}), chart.where)
