"""The HelmRelease that deploys the watcher beside a base."""

from collections.abc import Iterable

from gitgen.core.errors import UsageError
from gitgen.engines.flux.helm_release import HOME_NAMESPACE, KIND, HelmRelease
from gitgen.engines.flux.layout import KUSTOMIZATION_NAME, MANIFEST_NAME, layout
from gitgen.engines.flux.source_ignore import ignored_by
from gitgen.engines.flux.sources import origin_of
from gitgen.engines.protocol import WatcherSpec
from gitgen.engines.retry_manifest import without_empty
from gitgen.manifests import kustomizations
from gitgen.manifests.built_overlay import BuiltOverlay
from gitgen.manifests.documents import mapping, namespace_of
from gitgen.manifests.model import Applier, Document, ResolvedRelease
from gitgen.system.tree import Files
from gitgen.system.yaml_write import dump


def files(built: BuiltOverlay, base: ResolvedRelease, watcher: WatcherSpec) -> Files:
    """Make the watcher's HelmRelease, and the kustomization that lists it."""
    if culprit := ignored_by(built.tree, built.overlay.applier, f"{watcher.chart}/Chart.yaml"):
        problem = f"{culprit} keeps {watcher.chart} from Flux, and the watcher's chart goes there."
        raise UsageError(problem, remedy=f"Let it through, with a last rule such as `!/{watcher.chart}/`.")
    own_namespace = base.identity.namespace
    spec = {
        "interval": "10m",
        "releaseName": watcher.name,
        "targetNamespace": watcher.namespace if watcher.namespace != own_namespace else None,
        "serviceAccountName": HelmRelease(base.manifest).spec.get("serviceAccountName"),
        "chart": {"spec": {"chart": f"./{watcher.chart}", "sourceRef": _this_repository(built, base)}},
        # Otherwise an image or a Secret that comes late fails the release for good.
        "install": {"disableWait": True},
        "upgrade": {"disableWait": True},
        "values": watcher.values,
    }
    manifest = {
        "apiVersion": base.manifest["apiVersion"],
        "kind": KIND,
        "metadata": {"name": watcher.name, "namespace": own_namespace},
        "spec": without_empty(spec),
    }
    where = layout(built.overlay.folder, watcher.name)
    kustomization = {**kustomizations.HEADER, "resources": [MANIFEST_NAME]}
    return {
        where.manifest: dump(manifest, watcher.comment).encode(),
        f"{where.folder}/{KUSTOMIZATION_NAME}": dump(kustomization).encode(),
    }


def source_namespaces(built: BuiltOverlay, base: ResolvedRelease, appliers: Iterable[Applier]) -> set[str]:
    """The namespaces of the base's source, and of those of the Kustomizations above it."""
    namespaces = {origin_of(built, base).source_namespace}
    return namespaces | {_source_of(applier)["namespace"] for applier in appliers}


def _this_repository(built: BuiltOverlay, base: ResolvedRelease) -> Document:
    """A reference to a source that holds this commit: the base's own, or else that of what applies it."""
    origin = origin_of(built, base)
    if origin.follows_commits:
        return {**mapping(origin.template, "sourceRef"), "namespace": origin.source_namespace}
    applier = built.overlay.applier
    if applier and _source_of(applier).get("kind") == "GitRepository":
        return _source_of(applier)
    raise UsageError(
        "git does not show a GitRepository by which Flux reads this repository, and the watcher's chart needs one.",
        remedy=f"Commit the Flux Kustomization that applies {built.overlay.root or 'its root'} from one.",
    )


def _source_of(applier: Applier) -> Document:
    reference = mapping(applier.document, "spec", "sourceRef")
    return {**reference, "namespace": reference.get("namespace") or namespace_of(applier.document) or HOME_NAMESPACE}
