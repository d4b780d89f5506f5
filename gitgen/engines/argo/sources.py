"""An Application's sources: which holds the scenarios, and where its chart is."""

import logging
import posixpath
from collections.abc import Collection

from gitgen.core.errors import Unavailable
from gitgen.core.values import merge, without_nulls
from gitgen.engines.argo.application import Application, AppSource
from gitgen.engines.argo.encrypted import FileEntry
from gitgen.engines.argo.git_source import GitSource, git_source_of
from gitgen.engines.protocol import NoChart
from gitgen.manifests.built_overlay import BuiltOverlay
from gitgen.manifests.chart import chart_path
from gitgen.manifests.documents import name_of, namespace_of, without
from gitgen.manifests.globs import matches_path
from gitgen.manifests.model import ChartSource, Document
from gitgen.system.tree import inside, is_under
from gitgen.system.yaml_read import load_map

log = logging.getLogger(__name__)
_NOT_OVERRIDDEN = ("chart", "path", "repoURL", "targetRevision")


def choose(built: BuiltOverlay, application: Application, file: str) -> AppSource:
    """The source with the scenarios: the chart, or else the one folder of manifests."""
    candidates = _candidates(built, application.sources, file)
    if len(candidates) > 1:
        candidates = _likely_to_set(str(built.config.scenarios.at[0]), candidates)
    if len(candidates) != 1 or "plugin" in candidates[0].document:
        raise NoChart(
            f"{file}: gitgen needs one source with the scenarios, and no plugin. "
            "Between runs, give them an Application of their own."
        )
    return candidates[0]


def _candidates(built: BuiltOverlay, sources: list[AppSource], file: str) -> list[AppSource]:
    """The sources that are surely charts; or else those that may be; or else the folders."""
    for fits in (_is_chart, _is_path_elsewhere, _is_folder):
        candidates = [source for source in sources if fits(built, source, file)]
        if candidates:
            return candidates
    return []


def _likely_to_set(key: str, sources: list[AppSource]) -> list[AppSource]:
    """The sources whose Helm settings mention a key of the values, or else those with values files that could."""
    mentioning = [source for source in sources if key in repr(source.helm)]
    return mentioning or [source for source in sources if source.helm.get("valueFiles")]


def _is_chart(built: BuiltOverlay, source: AppSource, file: str) -> bool:
    if source.path and built.tree.has(posixpath.join(chart_path(source.path, file), "Chart.yaml")):
        return True
    return source.is_packaged or "helm" in source.document


def _is_path_elsewhere(built: BuiltOverlay, source: AppSource, file: str) -> bool:
    """Whether the source is a path in another repository, or at another revision."""
    if not source.path:
        return False
    return not git_source_of(built, source, chart_path(source.path, file)).in_this_commit


def _is_folder(built: BuiltOverlay, source: AppSource, file: str) -> bool:
    """Whether the source is a kustomization or plain manifests."""
    if source.is_packaged or "helm" in source.document or not source.path:
        return False
    path = chart_path(source.path, file)
    try:
        tree = git_source_of(built, source, path).tree(built)
    except Unavailable:
        return "kustomize" in source.document or "directory" in source.document
    return bool(tree.under(path)) and not tree.has(posixpath.join(path, "Chart.yaml"))


def on_the_branch(built: BuiltOverlay, application: Application) -> list[AppSource]:
    """The sources that Argo CD renders from the branch that gitgen commits to, by their path or through a `ref`."""
    refs = {source.ref: source for source in application.sources if source.ref}

    def reads_the_branch(source: AppSource) -> bool:
        if source.path and not source.is_packaged and git_source_of(built, source, source.path).in_this_commit:
            return True
        for entry in map(FileEntry.parse, source.value_paths):
            if entry.ref in refs:
                _, _, path = entry.path.partition("/")
                if git_source_of(built, refs[entry.ref], path).in_this_commit:
                    return True
        return False

    return list(filter(reads_the_branch, application.sources))


def watches_any(built: BuiltOverlay, application: Application, files: Collection[str]) -> bool:
    """Whether a commit that changes these files is a new revision, given the paths that the Application watches."""
    if not application.watched_paths:
        return True
    for source in on_the_branch(built, application) or application.sources:
        if any(_covers(watched, source, file) for watched in application.watched_paths for file in files):
            return True
    return False


def _covers(watched: str, source: AppSource, file: str) -> bool:
    """Whether a watched path takes in a file.

    It starts at the source's path. With a `/`, or for a chart from a Helm repository, it starts at the top.
    """
    start = "" if watched.startswith("/") else source.path or ""
    path = inside(start, watched.removeprefix("/"))
    return path is not None and (is_under(file, path) or matches_path(path, file))


def chart_of(built: BuiltOverlay, source: AppSource, file: str) -> ChartSource:
    """Where to get the source's chart, or its folder of manifests."""
    if source.is_packaged:
        over_http = source.url.startswith(("http://", "https://"))
        return ChartSource("helm" if over_http else "oci", source.chart or "", source.url, source.revision)
    path = chart_path(source.path, file)
    is_folder = _is_folder(built, source, file)
    sample = path if is_folder else posixpath.join(path, "Chart.yaml")
    repository = git_source_of(built, source, sample)
    return ChartSource("git", path, repository.url, repository.revision, is_folder=is_folder)


def with_overrides(built: BuiltOverlay, source: AppSource, manifest: Document, file: str) -> AppSource:
    """Lay the `.argocd-source` files of the chart's folder over the source. Image Updater writes one of them."""
    if source.is_packaged:
        return source
    chart = chart_of(built, source, file)
    try:
        tree = GitSource(chart.url, chart.revision).tree(built)
    except Unavailable as error:
        log.debug("cannot look for .argocd-source.yaml: %s", error)
        return source
    name = name_of(manifest)
    settings = source.document
    for ending in ("", f"-{name}", f"-{namespace_of(manifest)}_{name}"):
        path = posixpath.join(chart.name, f".argocd-source{ending}.yaml")
        if tree.has(path):
            override = without(load_map(tree.text(path), path), *_NOT_OVERRIDDEN)
            settings = _overridden(settings, override)
    return AppSource(settings)


def _overridden(settings: Document, override: Document) -> Document:
    """Merge an override into a source's settings. A null in a section that it touches removes that key."""
    merged = merge(settings, override)
    for section in override:
        if isinstance(merged[section], dict):
            merged[section] = without_nulls(merged[section])
    return merged
