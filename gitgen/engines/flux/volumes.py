"""Keeping and deleting the claims of a Flux retry.

Helm reads the mark from the release that it has stored, so only an upgrade could take it off, and then a second commit
would have to remove the release. To delete marked claims in one commit, that upgrade gives each an owner that does not
exist, and Kubernetes' garbage collector does the rest.
"""

import posixpath
from collections.abc import Collection

from gitgen.core.errors import UsageError
from gitgen.core.model import RETRY_OF_LABEL, Identity
from gitgen.core.paths import dig
from gitgen.core.text import some
from gitgen.core.volumes import Fate
from gitgen.engines.flux.helm_release import GROUP, HelmRelease
from gitgen.engines.flux.layout import KUSTOMIZATION_NAME
from gitgen.engines.flux.substitution import Variables, escape
from gitgen.engines.volumes import CannotEmpty, Emptying
from gitgen.manifests import claims, objects
from gitgen.manifests.built_overlay import BuiltOverlay
from gitgen.manifests.documents import items, mapping, name_of, without
from gitgen.manifests.model import Applier, Document, Layout, ResolvedRelease
from gitgen.system.tree import Files, Tree, is_under
from gitgen.system.yaml_read import load_map
from gitgen.system.yaml_write import dump

_DOOMED = "gitgen/deleted"
_MISSING_OWNER = {
    "apiVersion": "v1",
    "kind": "ConfigMap",
    "name": "deleted-by-gitgen",
    "uid": "00000000-0000-0000-0000-000000000000",
}
_ABOUT_EMPTIED = (
    "`gitgen finish --delete-volumes` left this of a retry. It runs nothing, and the next run's `finish` removes it.",
    "It gives the retry's claims an owner that does not exist, so that Kubernetes deletes them.",
)


def _patch(target: Document, **content: object) -> Document:
    """A patch that merges this into each object of the target. kustomize wants a name in it, and ignores that."""
    return {"target": target, "patch": dump({"apiVersion": "v1", "kind": claims.KIND, **content})}


# It reaches every claim, even one that only a value which gitgen cannot see brings about.
MARK = _patch({"kind": claims.KIND}, metadata={"name": "any", "annotations": {claims.HELM_POLICY: claims.KEEP}})


class FluxVolumes:
    """Claims under Flux, which a post-renderer marks. `Volumes` says what each method does."""

    def fate(self, claim: Document) -> Fate | None:
        if not objects.is_hook(claim):
            return Fate.MARKED if claims.has_helms_mark(claim) else Fate.UNMARKED
        is_made_on_install = bool(objects.hook_events(claim) & {"pre-install", "post-install"})
        is_deleted_at_once = "hook-succeeded" in objects.hook_events(claim, "helm.sh/hook-delete-policy")
        if is_deleted_at_once or not is_made_on_install:
            return None
        return Fate.APART  # no post-renderer reaches a hook, and no uninstall deletes one

    def is_labelled(self, identity: Identity, claim: Document) -> bool:
        return False

    def may_track_by_label(self, marks: Collection[str]) -> bool:
        return False  # Helm deletes what its stored release lists

    def replacements(self, built: BuiltOverlay, retry: ResolvedRelease, layout: Layout) -> list[Document]:
        return []

    def marks_every_claim(self, tree: Tree, layout: Layout) -> bool:
        try:
            release = HelmRelease(load_map(tree.text(layout.manifest), layout.manifest))
        except UsageError:
            return False
        listed = [patch for step in release.post_renderers for patch in items(step, "kustomize", "patches")]
        return listed[-1:] == [MARK]  # a later patch could take the mark off

    def selector(self, identity: Identity) -> str | None:
        return f"{GROUP}/name={identity.name},{GROUP}/namespace={identity.namespace}"

    def prunes(self, applier: Applier) -> bool:
        return bool(dig(applier.document, "spec", "prune"))

    def is_suspended(self, manifest: Document) -> bool:
        return HelmRelease(manifest).suspended

    def emptied_files(self, emptying: Emptying) -> Files:
        _check_names_are_its_own(emptying)
        tree = emptying.built.tree
        layout = emptying.layout
        chart = emptying.retry.chart
        has_own_chart = chart.in_this_commit and is_under(chart.name, layout.folder)
        files = {}
        for path in tree.under(layout.folder):
            name = posixpath.relpath(path, layout.folder)
            if has_own_chart and is_under(path, chart.name):
                files[path] = tree.read(path)  # its own copy of the chart stays where the manifest names it
            elif layout.is_generated(path) or name == KUSTOMIZATION_NAME:
                files[f"{emptying.new_layout.folder}/{name}"] = tree.read(path)
        manifest = _emptied(load_map(tree.text(layout.manifest), layout.manifest), emptying)
        files[emptying.new_layout.manifest] = dump(manifest, *_ABOUT_EMPTIED).encode()
        return files

    def deleted_by(self, emptied: list[Document], claims: list[Document]) -> list[Document]:
        doomed = {name_of(item) for item in emptied if items(item, "metadata", "ownerReferences") == [_MISSING_OWNER]}
        return [claim for claim in claims if name_of(claim) in doomed]


def _check_names_are_its_own(emptying: Emptying) -> None:
    """Raise if a later release could have a claim of the same name, which another upgrade of this one would delete."""
    release_name = emptying.retry.identity.release_name
    reusable = [name_of(claim) for claim in emptying.claims if release_name not in name_of(claim)]
    if reusable:
        raise CannotEmpty(f"{some(reusable)} is not named after it, so a later release could have that claim too")


def _emptied(manifest: Document, emptying: Emptying) -> Document:
    """The retry's HelmRelease, made to render its claims alone, and to run no hook as it gets there."""
    release = HelmRelease(manifest)
    names = "|".join(name_of(claim).replace(".", "[.]") for claim in emptying.claims)
    doomed = {"name": "any", "annotations": {_DOOMED: "true"}, "ownerReferences": [_MISSING_OWNER]}
    added = [
        _patch({"kind": claims.KIND, "name": names}, metadata=doomed),
        _patch({"annotationSelector": f"!{_DOOMED}"}, metadata={"name": "any"}, **{"$patch": "delete"}),
    ]
    if Variables.of(emptying.built).in_use:
        added = escape(added)
    spec = {**release.spec, "postRenderers": [*release.post_renderers, {"kustomize": {"patches": added}}]}
    for action in release.actions:
        spec[action.name] = {**action.settings, "disableHooks": True}
    labels = without(mapping(manifest, "metadata", "labels"), RETRY_OF_LABEL)
    return {**manifest, "metadata": {**mapping(manifest, "metadata"), "labels": labels}, "spec": spec}
