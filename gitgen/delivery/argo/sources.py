"""An Application's sources: which is the chart, and which repository each means."""

import posixpath
import re
from dataclasses import dataclass

from gitgen.core.errors import UsageError
from gitgen.core.model import RETRY_LABEL
from gitgen.core.paths import dig
from gitgen.core.urls import same_repository
from gitgen.delivery import kustomizations
from gitgen.delivery.charts import chart_path
from gitgen.delivery.manifests import items, mapping, search
from gitgen.delivery.model import Applier, ChartSource, Checkout, Document
from gitgen.delivery.overlay import reaches
from gitgen.delivery.site import Site
from gitgen.system.tree import Tree, inside

GROUP = "argoproj.io"
_PINNED = re.compile(r"[0-9a-f]{7,64}|v?\d+(\.[\dx*]+)+.*|refs/tags/.*|.*[*<>~^].*")


def sources_of(application: Document) -> list[Document]:
    found = items(application, "spec", "sources") or [dig(application, "spec", "source")]
    return [source for source in found if isinstance(source, dict)]


def revision_of(source: Document) -> str:
    return str(source.get("targetRevision") or "HEAD").removeprefix("refs/heads/")


def is_pinned(revision: str) -> bool:
    return bool(_PINNED.fullmatch(revision))


def appliers(checkout: Checkout, root: str) -> list[Applier]:
    found = []
    for file, document in search(checkout.tree, "Application", GROUP):
        for source in sources_of(document) if not dig(document, "metadata", "labels", RETRY_LABEL) else ():
            path = inside("", str(source["path"]).lstrip("/")) if source.get("path") else None
            recursive = bool(dig(source, "directory", "recurse"))
            if path is None or not (path == root or (recursive and reaches(checkout.tree, path, root))):
                continue
            revision = revision_of(source)
            pinned = revision if is_pinned(revision) and revision not in checkout.branches else None
            options = mapping(source, "kustomize") if kustomizations.file_in(checkout.tree, path) else {}
            kustomize = {
                key: options[key] for key in ("namePrefix", "nameSuffix", "namespace", "patches") if options.get(key)
            }
            branch = None if pinned or revision == "HEAD" else revision
            document = {**document, "spec": {**mapping(document, "spec"), "source": source}}
            found.append(Applier(file, document, path, source.get("repoURL"), branch, pinned, recursive, kustomize))
    ours = [a for a in found if any(same_repository(str(a.url), remote) for remote in checkout.remotes)]
    return ours or found


@dataclass(frozen=True)
class Place:
    """A git source. `url` is None for this repository, and `revision` for the branch that gitgen commits to."""

    url: str | None
    revision: str | None

    @property
    def in_hand(self) -> bool:
        return self.url is None and self.revision is None

    def tree(self, site: Site) -> Tree:
        return site.tree if self.in_hand else site.checkout.tree_at(self.url, self.revision or "HEAD")


def place_of(site: Site, source: Document, sample: str | None) -> Place:
    """Argo CD may know this repository by another URL, so a path that exists here counts as a sign."""
    url, revision, applier = str(source.get("repoURL")), revision_of(source), site.overlay.applier
    here = (
        sample is not None
        and not (applier and applier.url)
        and (site.tree.has(sample) or bool(site.tree.under(sample)))
    )
    if not site.is_ours(url) and not here:
        return Place(url, revision)
    return Place(None, None if revision == "HEAD" or revision in site.branches else revision)


def helm_source(site: Site, application: Document, file: str) -> Document:
    def is_chart(source: Document) -> bool:
        local = source.get("path") and site.tree.has(posixpath.join(chart_path(source["path"], file), "Chart.yaml"))
        return bool(source.get("chart") or "helm" in source or local or str(source.get("repoURL")).startswith("oci://"))

    found = [source for source in sources_of(application) if is_chart(source)]
    found = found or [
        source
        for source in sources_of(application)
        if source.get("path") and not place_of(site, source, chart_path(source["path"], file)).in_hand
    ]
    if len(found) > 1:
        word = str(site.config.scenarios.at[0])
        found = [s for s in found if word in repr(s.get("helm"))] or [s for s in found if dig(s, "helm", "valueFiles")]
    if len(found) != 1:
        raise UsageError(
            f"{file}: gitgen needs one Helm source with the scenarios; give that chart an Application of its own"
        )
    return found[0]


def chart_of(site: Site, source: Document, file: str) -> ChartSource:
    url = str(source.get("repoURL"))
    if url.startswith("oci://") or source.get("chart"):
        kind_is_helm = url.startswith(("http://", "https://"))
        return ChartSource("helm" if kind_is_helm else "oci", str(source.get("chart") or ""), url, revision_of(source))
    path = chart_path(source.get("path"), file)
    place = place_of(site, source, posixpath.join(path, "Chart.yaml"))
    return ChartSource("git", path, place.url, place.revision)
