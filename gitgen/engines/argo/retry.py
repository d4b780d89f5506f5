"""The files of an Argo CD retry."""

import posixpath
from dataclasses import replace

from gitgen.core.model import Identity
from gitgen.engines.argo import volumes
from gitgen.engines.argo.application import KIND, PATHS_ANNOTATION, RENDERED_AS_ANNOTATION, Application
from gitgen.engines.argo.layout import MANIFESTS_NAME, as_applied_by_parent, layout, manifests_file, values_file
from gitgen.engines.argo.retry_sources import RetrySources, retry_sources
from gitgen.engines.retry_manifest import in_order, retry_metadata
from gitgen.manifests import kustomizations
from gitgen.manifests.built_overlay import BuiltOverlay
from gitgen.manifests.documents import without
from gitgen.manifests.model import Document, Layout, ResolvedRelease, RetryFiles, RetrySpec
from gitgen.system.yaml_write import dump

# These would recreate the retry's Jobs, let it share an object, or keep its Jobs once it is removed.
_OPTIONS_NOT_INHERITED = ("Replace=", "Force=", "FailOnSharedResource=", "Delete=")
# With this, removing the Application removes its Jobs.
_FINALIZER = "resources-finalizer.argocd.argoproj.io"


def files(built: BuiltOverlay, base: ResolvedRelease, retry: RetrySpec) -> RetryFiles:
    """Make the retry's Application and its values, and by workload the folder that it deploys."""
    overlay = built.overlay
    where = layout(built.tree, overlay.folder, retry.name)
    sources = retry_sources(built, base, retry, where)
    claims_source = volumes.source_for_claims(built, base.manifest, sources.sources, where) if retry.claims else None
    if claims_source:
        sources = _with_last_source(sources, claims_source)

    name = overlay.built_name(retry.name)
    application = as_applied_by_parent(dump(_application(base.manifest, retry, sources, name)), where)
    texts = {
        where.manifest: application,
        values_file(where): dump(retry.values, _about_values(retry, sources, where), *where.comments),
    }
    if retry.manifests is not None:
        texts |= _folder_files(retry, where)
    if claims_source:
        texts |= volumes.claims_files(retry.claims, where)

    identity = Identity("argo", name, base.identity.namespace, retry.release_name, base.identity.target_namespace)
    own_files = {file: text.encode() for file, text in texts.items()}
    return RetryFiles(identity, {**own_files, **sources.chart.copy}, sources.chart.pin)


def _with_last_source(sources: RetrySources, source: Document) -> RetrySources:
    """Add a folder on the branch, which may sync the retry again only when it changes itself."""
    watched_paths = [*sources.watched_paths, f"/{source['path']}"]
    return replace(sources, sources=[*sources.sources, source], watched_paths=watched_paths, as_list=True)


def _application(base: Document, retry: RetrySpec, sources: RetrySources, built_name: str) -> Document:
    annotations = {}
    if retry.manifests is not None and retry.release_name != built_name:
        annotations[RENDERED_AS_ANNOTATION] = retry.release_name
    if sources.watched_paths:
        annotations[PATHS_ANNOTATION] = ";".join(sources.watched_paths)
    metadata = retry_metadata(base, retry, annotations)
    metadata["finalizers"] = [_FINALIZER]

    base_application = Application(base)
    spec = without(base_application.spec, "source", "sources", "sourceHydrator", "syncPolicy")
    spec |= sources.spec
    spec["syncPolicy"] = _sync_policy(base_application)
    return {
        "apiVersion": base["apiVersion"],
        "kind": KIND,
        "metadata": metadata,
        "spec": in_order(spec, "project", "source", "sources", "destination", "syncPolicy"),
    }


def _sync_policy(base: Application) -> Document:
    """A policy under which the retry starts by itself, and never brings back a Job or takes another's object."""
    options = [option for option in base.sync_options if not option.startswith(_OPTIONS_NOT_INHERITED)]
    return {"automated": {"selfHeal": False}, "syncOptions": [*options, "FailOnSharedResource=true"]}


def _about_values(retry: RetrySpec, sources: RetrySources, where: Layout) -> str:
    """The comment that tells a reviewer what an edit of the values file does."""
    if retry.manifests is not None:
        return f"The values that {MANIFESTS_NAME} was rendered from. Editing them changes nothing."
    if sources.has_inline_values:
        manifest_name = posixpath.basename(where.manifest)
        return f"A copy of helm.values in {manifest_name}. Edit both: `gitgen verify` holds them equal."
    return f"The values of {retry.name}. An edit made before the merge takes effect."


def _folder_files(retry: RetrySpec, where: Layout) -> dict[str, str]:
    """The rendered objects, and a kustomization that patches them.

    A parent must skip these files, and the retry's own Application would too if this were a plain folder.
    """
    about = f"What {retry.name} runs, as it was rendered. kustomization.yaml holds the changes."
    comments = "".join(f"# {line}\n" for line in (about, *where.comments))
    documents = "---\n".join(dump(volumes.marked(manifest)) for manifest in retry.manifests or ())
    kustomization = {**kustomizations.HEADER, "resources": [MANIFESTS_NAME], "patches": list(retry.patches)}
    return {
        manifests_file(where): comments + documents,
        where.patches: dump(kustomization, "An edit made before the merge takes effect.", *where.comments),
    }
