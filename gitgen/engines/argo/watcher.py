"""The Application that deploys the watcher beside a base."""

from gitgen.engines.argo.application import KIND, Application
from gitgen.engines.argo.layout import as_applied_by_parent, layout
from gitgen.engines.argo.retry import FINALIZER
from gitgen.engines.protocol import WatcherSpec
from gitgen.manifests.built_overlay import BuiltOverlay
from gitgen.manifests.documents import mapping
from gitgen.manifests.model import ResolvedRelease
from gitgen.system.tree import Files
from gitgen.system.yaml_write import dump


def files(built: BuiltOverlay, base: ResolvedRelease, watcher: WatcherSpec) -> Files:
    """Make the watcher's Application, in the base's project."""
    application = Application(base.manifest)
    source = {
        "repoURL": _this_repository(built, application) or watcher.repository,
        "targetRevision": watcher.branch or "HEAD",
        "path": watcher.chart,
        "helm": {"releaseName": watcher.name, "valuesObject": watcher.values},
    }
    manifest = {
        "apiVersion": base.manifest["apiVersion"],
        "kind": KIND,
        "metadata": {"name": watcher.name, "namespace": base.identity.namespace, "finalizers": [FINALIZER]},
        "spec": {
            "project": application.project,
            "source": source,
            "destination": {**mapping(application.spec, "destination"), "namespace": watcher.namespace},
            "syncPolicy": {"automated": {"prune": True, "selfHeal": True}},
        },
    }
    where = layout(built.tree, built.overlay.folder, watcher.name)
    return {where.manifest: as_applied_by_parent(dump(manifest, watcher.comment), where).encode()}


def _this_repository(built: BuiltOverlay, base: Application) -> str | None:
    """This repository's URL as Argo CD is known to have it, since its credentials go by that spelling."""
    if applier := built.overlay.applier:
        return applier.url
    return next((source.url for source in base.sources if built.is_ours(source.url)), None)
