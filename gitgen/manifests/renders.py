"""The owner of every call to Helm and kustomize, and of the one cache of their results."""

import os
import threading
from collections.abc import Callable, Mapping
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from typing import Any, Generic, TypeVar

from gitgen.core.naming import short_hash
from gitgen.manifests import chart_edits, folders, helm, kustomize, strvals
from gitgen.manifests.chart import Chart
from gitgen.manifests.helm import RenderFailed
from gitgen.manifests.model import ChartSource, Document, ResolvedRelease
from gitgen.manifests.programs import Programs
from gitgen.manifests.render_cache import RenderCache, content_key, load_saved, save
from gitgen.manifests.rendered import (
    Rendered,
    as_stream,
    as_yaml,
    objects_in,
    post_rendered,
    stored_size,
    with_common_metadata,
)
from gitgen.system.background import in_background
from gitgen.system.tree import Tree, blob_id

__all__ = ["Fact", "RenderFailed", "Rendered", "Renders"]

T = TypeVar("T")
_MOST_IN_BACKGROUND = 4


@dataclass(frozen=True)
class Fact(Generic[T]):
    """Something that renders show about a release, and that is worth saving between commands."""

    name: str
    result_type: type[T]
    settings: object = None  # what it depends on, besides the release
    is_worth_saving: Callable[[T], bool] = lambda _: True


class Renders:
    """Renders charts and builds kustomizations, each distinct input once. Any thread may ask."""

    def __init__(self, saved_folder: Path | None = None) -> None:
        self._saved_folder = saved_folder
        self._programs = Programs()
        self._cache = RenderCache()
        self._background_slots = threading.Semaphore(_MOST_IN_BACKGROUND)
        # A part of the key of each result for which a program may have fetched something.
        self._refresh_count = 0

    def refresh(self) -> None:
        """Let dependencies and remote bases be fetched again, since they can change unseen."""
        self._refresh_count += 1

    def stop(self) -> None:
        """Kill the programs that still run, and remove their scratch folders. Nothing is rendered afterwards."""
        self._programs.stop()

    def start(self, render: Callable[[], object]) -> None:
        """Begin a render in the background. Whoever asks for it later gets its result, or meets its error."""

        def render_in_turn() -> None:
            with self._background_slots:
                render()

        in_background(render_in_turn)

    def pull(self, source: ChartSource) -> Chart:
        """Download a chart from a Helm repository or an OCI registry."""
        return helm.pull(self._programs, source)

    def with_dependencies(self, chart: Chart) -> Chart:
        """Return the chart with all its dependencies, fetching those that it lacks."""
        if chart.has_all_dependencies:
            return chart
        key = content_key("dependencies", chart.digest, self._refresh_count)
        return self._cache.get(key, partial(helm.fetch_dependencies, self._programs, chart))

    def kustomize(
        self, tree: Tree, content: Mapping[str, Any], where: str, *, with_helm: bool = False
    ) -> list[Document]:
        """Build a kustomization whose paths start at the tree's root."""
        build = kustomize.prepare(tree, content, where, with_helm=with_helm)
        blobs = {path: blob_id(data) for path, data in build.files.items()}
        key = content_key("kustomize", build.command, build.kustomization, blobs, self._refresh_count)
        return self._cache.get(key, partial(kustomize.run, self._programs, build, where))

    def render(
        self, chart: Chart, resolved: ResolvedRelease, *, outline: bool = False, again: bool = False
    ) -> Rendered:
        """Render a release from this chart, as its engine would.

        An `outline` may lack containers and volumes. `again` asks for a second render, to see what is random.
        """
        try:
            if resolved.chart.is_folder:
                key = content_key("folder", chart.digest, _inputs(resolved), again, self._refresh_count)
                return self._cache.get(key, partial(self._render_folder, chart, resolved))
            return self._cached_chart_render(chart, resolved, outline=outline, again=again)
        except kustomize.BuildFailed as error:
            raise RenderFailed(error.problem) from None

    def saved(self, fact: Fact[T], chart: Chart, resolved: ResolvedRelease, work: Callable[[], T]) -> T:
        """Return a fact as an earlier command saved it for these very inputs, or else work it out and save it."""
        if self._saved_folder is None or resolved.chart.is_folder or not _is_pinned(chart):
            return work()
        # Another Helm or another gitgen may give another result.
        program_times = [os.stat(path).st_mtime_ns for path in (helm.program(), __file__)]
        edits = [resolved.revision, resolved.check_schema, resolved.version_suffix, chart.oci_digest]
        key = content_key(fact.name, repr(fact.settings), chart.digest, edits, _inputs(resolved), program_times)
        # One file for each fact of each release, so that old results do not pile up.
        release_hash = short_hash(f"{resolved.file} {resolved.identity}", 16)
        file = self._saved_folder / f"{release_hash}-{fact.name}.json"

        def load_or_work() -> T:
            result = load_saved(file, key, fact.result_type)
            if result is None:
                result = work()
                if fact.is_worth_saving(result):
                    save(file, key, result)
            return result

        return self._cache.get(key, load_or_work)

    def _render_folder(self, chart: Chart, resolved: ResolvedRelease) -> Rendered:
        objects = folders.build(chart.files, resolved.chart.name, resolved.folder_options, self.kustomize)
        return Rendered(post_rendered(as_stream(objects), resolved, self.kustomize) or objects)

    def _cached_chart_render(self, chart: Chart, resolved: ResolvedRelease, *, outline: bool, again: bool) -> Rendered:
        helm.program()  # its absence is the first thing to report
        chart = chart_edits.with_version_suffix(chart, resolved.version_suffix)
        chart = chart_edits.at_revision(self.with_dependencies(chart), resolved.revision)
        if not resolved.check_schema:
            chart = chart_edits.without_schemas(chart)
        key = content_key("chart", chart.digest, _inputs(resolved), again)
        # A whole render serves as an outline too.
        if outline and key not in self._cache:
            return self._cache.get(f"{key} outline", partial(self._render_chart, chart, resolved, outline=True))
        return self._cache.get(key, partial(self._render_chart, chart, resolved, outline=False))

    def _render_chart(self, chart: Chart, resolved: ResolvedRelease, *, outline: bool) -> Rendered:
        installation = helm.Installation(
            release_name=resolved.identity.release_name,
            namespace=resolved.identity.target_namespace,
            values=as_yaml(resolved.helm_values),
            flags=(*resolved.helm_flags, *strvals.flags_for(resolved.helm_values, resolved.set_paths)),
        )
        manifests = helm.template(self._programs, chart, installation)
        objects = post_rendered(manifests, resolved, self.kustomize)
        if objects is None:
            objects = objects_in(manifests, f"the render of {installation.release_name}", outline=outline)
        else:
            manifests = as_stream(objects)
        objects = with_common_metadata(objects, resolved)
        if outline:
            return Rendered(objects)
        return Rendered(objects, stored_size(chart, installation.values, manifests))


def _inputs(resolved: ResolvedRelease) -> list[object]:
    """All that a render depends on besides its chart's files, so that releases with equal inputs share one."""
    return [
        resolved.chart.name,
        resolved.identity.release_name,
        resolved.identity.target_namespace,
        resolved.helm_values,
        strvals.flags_for(resolved.helm_values, resolved.set_paths),
        resolved.helm_flags,
        resolved.post_renderers,
        resolved.common_metadata,
        resolved.folder_options,
    ]


def _is_pinned(chart: Chart) -> bool:
    """Whether the chart holds each of its dependencies, or locks it to one version."""
    if chart.has_all_dependencies:
        return True
    pinned = {*chart.subcharts, *helm.locked_dependencies(chart)}
    return all(dependency.get("name") in pinned for dependency in chart.dependencies)
