"""Keeping and deleting the claims of an Argo CD retry.

Nothing can patch what Argo CD renders from a chart. But where two sources of an Application give the same object, the
later one wins. So a retry has a last source that holds its claims again, with the mark.

The mark holds when the Application is deleted, and not when it prunes. So an Application with nothing left in its
source deletes marked claims.
"""

import posixpath
from collections.abc import Collection
from dataclasses import replace

from gitgen.core.model import RETRY_OF_LABEL, Identity
from gitgen.core.paths import set_path
from gitgen.core.text import some
from gitgen.core.volumes import Fate
from gitgen.engines.argo import hooks
from gitgen.engines.argo.application import PATHS_ANNOTATION, Application, AppSource
from gitgen.engines.argo.git_source import git_source_of
from gitgen.engines.argo.layout import CLAIMS_NAME, as_applied_by_parent, values_file, volumes_folder
from gitgen.engines.argo.marks import LABELS, is_from_the_annotation
from gitgen.engines.retry_manifest import in_order, without_empty
from gitgen.engines.volumes import CannotEmpty, Emptying
from gitgen.manifests import claims, kustomizations, objects
from gitgen.manifests.built_overlay import BuiltOverlay
from gitgen.manifests.documents import items, mapping, namespace_of, without
from gitgen.manifests.model import Applier, ChartSource, Document, Layout, ResolvedRelease
from gitgen.system.tree import Files, Tree
from gitgen.system.yaml_write import dump

_OPTIONS = "argocd.argoproj.io/sync-options"
_MARK = "Delete=false"
_NOT_PRUNED = {"Prune=false", "Prune=confirm"}
_ABOUT_CLAIMS = (
    "The chart's claims, marked so that they outlast the retry. Argo CD deploys these in the place of the chart's.",
    "An edit of ../values.yaml does not reach them, so make it here too.",
)
_ABOUT_EMPTIED = (
    "`gitgen finish --delete-volumes` left this of a retry. It runs nothing, and the next run's `finish` removes it.",
    "Its source is empty, so that Argo CD prunes all that the retry had, with its claims.",
)


def marked(item: Document) -> Document:
    """The object with the mark, if it is a claim that needs one."""
    if item.get("kind") != claims.KIND or _outlasts_application(item):
        return item
    others = sorted(option for option in _options(item) if not option.startswith("Delete="))
    annotations = {**mapping(item, "metadata", "annotations"), _OPTIONS: ",".join([*others, _MARK])}
    with_mark: Document = set_path(item, ("metadata", "annotations"), annotations)
    return with_mark


def source_for_claims(built: BuiltOverlay, base: Document, sources: list[Document], where: Layout) -> Document | None:
    """The source that deploys a retry's marked claims. None if git shows no URL by which it may read them."""
    repository = _this_branch(built, [*map(AppSource, sources), *Application(base).sources], where)
    if repository is None:
        return None
    return {**repository, "path": volumes_folder(where)}


def claims_files(unmarked: tuple[Document, ...], where: Layout) -> dict[str, str]:
    """The files of that source. A parent must skip them, and so would the retry if this were a plain folder."""
    folder = volumes_folder(where)
    first, *others = map(marked, unmarked)
    documents = [dump(first, *_ABOUT_CLAIMS, *where.comments), *map(dump, others)]
    kustomization = {**kustomizations.HEADER, "resources": [CLAIMS_NAME]}
    return {
        f"{folder}/{CLAIMS_NAME}": "---\n".join(documents),
        f"{folder}/kustomization.yaml": dump(kustomization, *where.comments),
    }


class ArgoVolumes:
    """Claims under Argo CD, which are committed with their marks. `Volumes` says what each method does."""

    def fate(self, claim: Document) -> Fate | None:
        if not hooks.is_synced(claim) or hooks.is_deleted_after_sync(claim):
            return None
        return Fate.MARKED if _outlasts_application(claim) else Fate.UNMARKED

    def is_labelled(self, identity: Identity, claim: Document) -> bool:
        labels = mapping(claim, "metadata", "labels")
        return any(labels.get(label) == identity.name for label in LABELS) and not _outlasts_application(claim)

    def may_track_by_label(self, marks: Collection[str]) -> bool:
        return not any(map(is_from_the_annotation, marks))

    def replacements(self, built: BuiltOverlay, retry: ResolvedRelease, layout: Layout) -> list[Document]:
        folder = volumes_folder(layout)
        if Application(retry.manifest).sources[-1].path != folder:
            return []
        return built.checkout.render(replace(retry, chart=ChartSource("git", folder, is_folder=True))).objects

    def marks_every_claim(self, tree: Tree, layout: Layout) -> bool:
        return False

    def selector(self, identity: Identity) -> str | None:
        return None  # it tracks objects by an annotation

    def prunes(self, applier: Applier) -> bool:
        parent = Application(applier.document)
        return parent.automated and not parent.automates_without_pruning

    def is_suspended(self, manifest: Document) -> bool:
        return mapping(manifest, "metadata", "annotations").get("argocd.argoproj.io/skip-reconcile") == "true"

    def emptied_files(self, emptying: Emptying) -> Files:
        _check_prunes_no_more_than_a_removal(emptying.rendered)
        where = emptying.new_layout
        repository = _this_branch(emptying.built, Application(emptying.retry.manifest).sources, emptying.layout)
        if repository is None:
            raise CannotEmpty("git does not show by which URL its project may read this repository")
        manifest = _emptied(emptying, {**repository, "path": where.folder})
        application = as_applied_by_parent(dump(manifest, *_ABOUT_EMPTIED), where)
        nothing = dump({**kustomizations.HEADER, "resources": []}, *where.comments)
        return {where.manifest: application.encode(), where.patches: nothing.encode()}

    def deleted_by(self, emptied: list[Document], claims: list[Document]) -> list[Document]:
        if emptied:
            return []
        return [claim for claim in claims if not (hooks.is_hook(claim) or _options(claim) & _NOT_PRUNED)]


def _options(item: Document) -> set[str]:
    return objects.hook_events(item, _OPTIONS)


def _outlasts_application(item: Document) -> bool:
    return _MARK in _options(item) or claims.has_helms_mark(item)


def _this_branch(built: BuiltOverlay, sources: list[AppSource], retry: Layout) -> Document | None:
    """The keys of a source for the branch that gitgen commits to, by a URL that one of these sources uses."""
    value_files = [file for source in sources for file in items(source.helm, "valueFiles")]
    pinned_urls = []
    for source in sources:
        if f"${source.ref}/{values_file(retry)}" in value_files:
            return source.repository
        if source.is_packaged or not source.path:
            continue
        reads = git_source_of(built, source, posixpath.normpath(source.path))
        if reads.in_this_commit:
            return source.repository
        if reads.url is None:
            pinned_urls.append(source.url)
    parent = built.overlay.applier
    if not (pinned_urls and parent):
        return None
    return {"repoURL": pinned_urls[0], "targetRevision": parent.branch or "HEAD"}


def _check_prunes_no_more_than_a_removal(rendered: list[Document]) -> None:
    others = [item for item in rendered if item.get("kind") != claims.KIND]
    lasting = [item for item in others if _outlasts_application(item) or item["kind"] == "CustomResourceDefinition"]
    if lasting:
        titles = [objects.title(item) for item in lasting]
        raise CannotEmpty(f"Argo CD would also delete {some(titles)}, which is meant to stay")


def _emptied(emptying: Emptying, source: Document) -> Document:
    """The retry's Application, with this source alone, and made to prune all that it no longer has."""
    manifest = emptying.retry.manifest
    metadata = {
        "name": emptying.name,
        "namespace": namespace_of(manifest),
        "labels": without(mapping(manifest, "metadata", "labels"), RETRY_OF_LABEL),
        "annotations": without(mapping(manifest, "metadata", "annotations"), PATHS_ANNOTATION),
        "finalizers": items(manifest, "metadata", "finalizers"),
    }
    spec = without(Application(manifest).spec, "source", "sources")
    spec["sources"] = [source]
    spec["syncPolicy"] = {"automated": {"prune": True, "allowEmpty": True, "selfHeal": False}}
    return {
        "apiVersion": manifest["apiVersion"],
        "kind": manifest["kind"],
        "metadata": without_empty(metadata),
        "spec": in_order(spec, "project", "sources", "destination", "syncPolicy"),
    }
