"""An Application's sources: which is the chart, and which repository each means."""

import logging
import posixpath
from dataclasses import dataclass

from gitgen.core.errors import Unavailable
from gitgen.core.model import RETRY_LABEL
from gitgen.core.paths import dig
from gitgen.core.urls import same_repository
from gitgen.core.values import merge, without_nulls
from gitgen.engines.argo.application import Application, AppSource
from gitgen.engines.protocol import NoChart
from gitgen.manifests import kustomizations
from gitgen.manifests.built_overlay import BuiltOverlay
from gitgen.manifests.charts import chart_path
from gitgen.manifests.documents import items, mapping, name_of, namespace_of, search, without
from gitgen.manifests.model import Applier, ChartSource, Checkout, Document
from gitgen.manifests.overlay import reaches
from gitgen.system.tree import Tree, inside
from gitgen.system.yaml_read import load_map

log = logging.getLogger(__name__)
GROUP = "argoproj.io"


def appliers(checkout: Checkout, root: str) -> list[Applier]:
    found = []
    for file, document in search(checkout.tree, "Application", GROUP):
        if dig(document, "metadata", "labels", RETRY_LABEL):
            continue
        for source in Application(document).sources:
            path = inside("", source.path.lstrip("/")) if source.path else None
            recursive = bool(source.directory.get("recurse"))
            if path is None or not (path == root or (recursive and reaches(checkout.tree, path, root))):
                continue
            pinned = source.revision if source.is_pinned and source.revision not in checkout.branches else None
            options = source.kustomize if kustomizations.file_in(checkout.tree, path) else {}
            found.append(
                Applier(
                    file,
                    {**document, "spec": {**without(mapping(document, "spec"), "sources"), "source": source.document}},
                    path,
                    url=source.document.get("repoURL"),
                    branch=None if pinned or source.revision == "HEAD" else source.revision,
                    pinned=pinned,
                    recursive=recursive,
                    doubt=None if Application(document).automated else f"{file} syncs only when someone asks it to",
                    kustomize={
                        k: options[k] for k in ("namePrefix", "nameSuffix", "namespace", "patches") if options.get(k)
                    },
                )
            )
    ours = [a for a in found if any(same_repository(str(a.url), remote) for remote in checkout.remotes)]
    return ours or found


@dataclass(frozen=True)
class GitSource:
    """A git source. `url` is None for this repository, and `revision` for the branch that gitgen commits to."""

    url: str | None
    revision: str | None

    @property
    def in_this_commit(self) -> bool:
        return self.url is None and self.revision is None

    def tree(self, built: BuiltOverlay) -> Tree:
        return built.tree if self.in_this_commit else built.checkout.tree_at(self.url, self.revision or "HEAD")


def git_source_of(built: BuiltOverlay, source: AppSource, sample: str | None) -> GitSource:
    """Argo CD may know this repository by another URL, so a path that exists here counts as a sign."""
    url, revision, applier = source.url, source.revision, built.overlay.applier
    here = (
        sample is not None
        and not (applier and applier.url)
        and (built.tree.has(sample) or bool(built.tree.under(sample)))
    )
    if not built.is_ours(url) and not here:
        return GitSource(url, revision)
    return GitSource(None, None if revision == "HEAD" or revision in built.branches else revision)


def is_folder(built: BuiltOverlay, source: AppSource, file: str) -> bool:
    """It is a kustomization or plain manifests."""
    if source.is_packaged or "helm" in source.document or not source.path:
        return False
    path = chart_path(source.path, file)
    try:
        tree = git_source_of(built, source, path).tree(built)
    except Unavailable:
        return "kustomize" in source.document or "directory" in source.document
    return bool(tree.under(path)) and not tree.has(posixpath.join(path, "Chart.yaml"))


def folder_options(source: AppSource) -> Document:
    """The source's settings, as a kustomization around its folder would give them."""
    given, images = source.kustomize, []
    for image in map(str, items(source.kustomize, "images")):
        old, _, new = image.rpartition("=")
        name, digest = new.partition("@")[::2]
        bare, _, tag = name.rpartition(":") if ":" in name.rpartition("/")[2] else (name, "", "")
        fields = {"name": old or bare, "newName": bare, "newTag": tag, "digest": digest}
        images.append({key: value for key, value in fields.items() if value})
    same = ("namePrefix", "nameSuffix", "namespace", "patches", "commonAnnotations", "replicas")
    labels = {"pairs": given.get("commonLabels"), "includeSelectors": not given.get("labelWithoutSelector")}
    options = {
        **{key: given.get(key) for key in same},
        "images": images,
        "labels": [labels] if labels["pairs"] else None,
        "components": [inside(source.path or "", str(each)) for each in items(given, "components")],
        "recurse": source.directory.get("recurse"),
    }
    return {key: value for key, value in options.items() if value}


def main_source(built: BuiltOverlay, application: Application, file: str) -> AppSource:
    """The chart, or else the one folder of manifests."""

    def is_chart(source: AppSource) -> bool:
        local = source.path and built.tree.has(posixpath.join(chart_path(source.path, file), "Chart.yaml"))
        return bool(source.is_packaged or "helm" in source.document or local)

    found = [source for source in application.sources if is_chart(source)] or [
        source
        for source in application.sources
        if source.path and not git_source_of(built, source, chart_path(source.path, file)).in_this_commit
    ]
    found = found or [source for source in application.sources if is_folder(built, source, file)]
    if len(found) > 1:
        word = str(built.config.scenarios.at[0])
        found = [s for s in found if word in repr(s.helm)] or [s for s in found if s.helm.get("valueFiles")]
    if len(found) != 1 or "plugin" in found[0].document:
        raise NoChart(
            f"{file}: gitgen needs one source with the scenarios, and no plugin. "
            "Between runs, give them an Application of their own."
        )
    return found[0]


def chart_of(built: BuiltOverlay, source: AppSource, file: str) -> ChartSource:
    if source.is_packaged:
        over_http = source.url.startswith(("http://", "https://"))
        return ChartSource("helm" if over_http else "oci", source.chart or "", source.url, source.revision)
    path = chart_path(source.path, file)
    folder = is_folder(built, source, file)
    place = git_source_of(built, source, path if folder else posixpath.join(path, "Chart.yaml"))
    return ChartSource("git", path, place.url, place.revision, is_folder=folder)


def with_overrides(built: BuiltOverlay, source: AppSource, application: Document, file: str) -> AppSource:
    """Argo CD lays these files of the chart's folder over the source. Image Updater writes one of them."""
    if source.is_packaged:
        return source
    chart, name = chart_of(built, source, file), name_of(application)
    try:
        tree = GitSource(chart.url, chart.revision).tree(built)
    except Unavailable as error:
        log.debug("cannot look for .argocd-source.yaml: %s", error)
        return source
    merged = source.document
    for ending in ("", f"-{name}", f"-{namespace_of(application)}_{name}"):
        if tree.has(path := posixpath.join(chart.name, f".argocd-source{ending}.yaml")):
            override = without(load_map(tree.text(path), path), "chart", "path", "repoURL", "targetRevision")
            merged = {
                k: without_nulls(v) if k in override and isinstance(v, dict) else v
                for k, v in merge(merged, override).items()
            }
    return AppSource(merged)
