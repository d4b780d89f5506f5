"""The files of an Argo CD retry."""

import posixpath
from dataclasses import replace

from gitgen.core.errors import UsageError
from gitgen.core.model import Identity
from gitgen.core.paths import format_path
from gitgen.core.text import some
from gitgen.engines.argo import hooks, volumes, waves
from gitgen.engines.argo.application import KIND, PATHS_ANNOTATION, RENDERED_AS_ANNOTATION, Application
from gitgen.engines.argo.layout import MANIFESTS_NAME, as_applied_by_parent, layout, manifests_file, values_file
from gitgen.engines.argo.resolve import resolve
from gitgen.engines.argo.retry_sources import RetrySources, retry_sources
from gitgen.engines.argo.sync_policy import sync_settings
from gitgen.engines.retry_manifest import in_order, retry_metadata
from gitgen.engines.set_values import large_numbers
from gitgen.manifests import kustomizations
from gitgen.manifests.built_overlay import BuiltOverlay
from gitgen.manifests.documents import without
from gitgen.manifests.model import Document, Layout, ResolvedRelease, RetryFiles, RetrySpec
from gitgen.system.tree import Files
from gitgen.system.yaml_write import dump

# With this, removing the Application removes its Jobs.
FINALIZER = "resources-finalizer.argocd.argoproj.io"
_ABOUT_NO_REPEATS = "`retry: {}` is a limit of 0. Without it, Argo CD would repeat a failed sync, and run Jobs again."


def files(built: BuiltOverlay, base: ResolvedRelease, retry: RetrySpec) -> RetryFiles:
    """Make the retry's Application and its values, and by workload the folder that it deploys."""
    overlay = built.overlay
    where = layout(built.tree, overlay.folder, retry.name)
    sources = retry_sources(built, base, retry, where)
    claims_source = volumes.source_for_claims(built, base.manifest, sources.sources, where) if retry.claims else None
    if claims_source:
        sources = _with_last_source(sources, claims_source)

    about = _about_values(retry, sources, where)
    if retry.manifests is None and (numbers := large_numbers(built, base, retry)):
        about += f" Edit {some([format_path(path) for path in numbers])} in the Application's parameters too."
    texts = {values_file(where): dump(retry.values, about, *where.comments)}
    if retry.manifests is not None:
        texts |= _folder_files(retry, where)
    if claims_source:
        texts |= volumes.claims_files(retry.claims, where)
    own_files = {file: text.encode() for file, text in texts.items()} | dict(sources.chart.copy)

    name = overlay.built_name(retry.name)
    application = _application(base.manifest, retry, sources, name)
    workloads = _workloads(built, own_files, application, where) if retry.rendered else None
    spec = application["spec"] | sync_settings(Application(base.manifest), workloads)
    application["spec"] = in_order(spec, "project", "source", "sources", "destination", "syncPolicy")
    comments = [_ABOUT_NO_REPEATS] if "retry" in spec["syncPolicy"] else []
    manifest = as_applied_by_parent(dump(application, *comments), where).encode()

    identity = Identity("argo", name, base.identity.namespace, retry.release_name, base.identity.target_namespace)
    return RetryFiles(identity, {where.manifest: manifest, **own_files}, sources.chart.pin)


def _workloads(built: BuiltOverlay, own_files: Files, application: Document, where: Layout) -> list[Document] | None:
    """The workloads that the retry's sync makes, or None if it cannot be rendered. The proof uses this render too."""
    checkout = replace(built.checkout, tree=built.tree.changed(own_files))
    try:
        resolved = resolve(replace(built, checkout=checkout), application, where.manifest)
        rendered = checkout.render(resolved).objects
    except UsageError:  # the proof meets this too, and explains it
        return None
    return hooks.synced_workloads(rendered, built.config.known_kinds)


def _with_last_source(sources: RetrySources, source: Document) -> RetrySources:
    """Add a folder on the branch, which may sync the retry again only when it changes itself."""
    watched_paths = [*sources.watched_paths, f"/{source['path']}"]
    return replace(sources, sources=[*sources.sources, source], watched_paths=watched_paths, as_list=True)


def _application(base: Document, retry: RetrySpec, sources: RetrySources, built_name: str) -> Document:
    """The retry's Application, as yet without the settings that depend on what it renders."""
    annotations = {}
    if retry.manifests is not None and retry.release_name != built_name:
        annotations[RENDERED_AS_ANNOTATION] = retry.release_name
    if sources.watched_paths:
        annotations[PATHS_ANNOTATION] = ";".join(sources.watched_paths)
    metadata = retry_metadata(base, retry, annotations)
    metadata["finalizers"] = [FINALIZER]

    spec = without(Application(base).spec, "source", "sources", "sourceHydrator", "syncPolicy")
    return {"apiVersion": base["apiVersion"], "kind": KIND, "metadata": metadata, "spec": spec | sources.spec}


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
    documents = "---\n".join(dump(volumes.marked(manifest)) for manifest in waves.without_hooks(retry.manifests or ()))
    kustomization = {**kustomizations.HEADER, "resources": [MANIFESTS_NAME], "patches": list(retry.patches)}
    return {
        manifests_file(where): comments + documents,
        where.patches: dump(kustomization, "An edit made before the merge takes effect.", *where.comments),
    }
