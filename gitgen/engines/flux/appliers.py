"""Which Flux Kustomization applies a folder, once the Kustomizations above it have patched it."""

import posixpath
from dataclasses import replace
from functools import cache, partial
from typing import NamedTuple

from gitgen.core.errors import UsageError
from gitgen.core.paths import dig
from gitgen.core.text import one_line
from gitgen.engines.flux.git_repository import SOURCE_GROUP, git_ref, is_another_repository
from gitgen.engines.flux.helm_release import HOME_NAMESPACE
from gitgen.manifests import kustomizations, overlay
from gitgen.manifests.built_overlay import find_in
from gitgen.manifests.checkout import Checkout
from gitgen.manifests.documents import is_kind, items, mapping, name_of, namespace_of, search
from gitgen.manifests.model import Applier, Document
from gitgen.manifests.overlay import Overlay, reaches
from gitgen.system.tree import Tree, inside

_KIND = "Kustomization"
_GROUP = "kustomize.toolkit.fluxcd.io"
_SAME_IN_KUSTOMIZE = ("namePrefix", "nameSuffix", "patches", "images")
# The keys by which a kustomization can change a spec.
_PATCHING_KEYS = frozenset(
    {
        "patches",
        "patchesStrategicMerge",
        "patchesJson6902",
        "components",
        "replacements",
        "transformers",
        "configurations",
    }
)


class _Child(NamedTuple):
    """A Kustomization whose own parent is being looked for, and which is therefore no candidate."""

    file: str
    name: str


def find_appliers(checkout: Checkout, root: str, children: tuple[_Child, ...] = ()) -> list[Applier]:
    """The Kustomizations in git that apply this folder, by the path that is nearest to it."""
    appliers = []
    for file, document in search(checkout.tree, _KIND, _GROUP):
        if _Child(file, name_of(document)) in children:
            continue
        if applier := _applier(checkout, file, document, root):
            appliers.append(applier)
    nearest = max((applier.path for applier in appliers), key=len, default=None)
    return [_as_patched(checkout, applier, root, children) for applier in appliers if applier.path == nearest]


def _as_patched(checkout: Checkout, applier: Applier, root: str, children: tuple[_Child, ...]) -> Applier:
    """The applier as the cluster gets it, after the build of the folder that holds it."""
    file = applier.file
    name = name_of(applier.document)
    find_parents = cache(partial(find_appliers, checkout, children=(*children, _Child(file, name))))
    try:
        place = overlay.locate(checkout.tree, posixpath.dirname(file), file, find_parents, always_kustomize=True)
        if not has_patches(checkout.tree, place):
            return applier
        documents = overlay.build(checkout.tree, place, run_kustomize=True, build=checkout.renders.kustomize)
    except UsageError as error:
        return replace(applier, doubt=f"what patches {file} cannot be built: {one_line(str(error), 150)}")
    for document in documents:
        has_its_name = is_kind(document, _KIND, _GROUP) and name_of(document) == place.built_name(name)
        if has_its_name and dig(document, "spec", "path") == dig(applier.document, "spec", "path"):
            return _applier(checkout, file, document, root) or applier
    return applier


def has_patches(tree: Tree, place: Overlay) -> bool:
    """Whether anything between a folder and the cluster can change a spec."""
    layers = [kustomizations.read(tree, file) for file in place.chain]
    parents = [parent.kustomize for parent in place.appliers]
    return any(not _PATCHING_KEYS.isdisjoint(settings) for settings in (*layers, *parents))


def _applier(checkout: Checkout, file: str, document: Document, root: str) -> Applier | None:
    """The Kustomization as an Applier, or None if it does not apply `root` of this repository."""
    spec = mapping(document, "spec")
    path = _path_if_it_reads(checkout.tree, spec, root)
    if path is None:
        return None
    repository = _git_repository(checkout.tree, file, document)
    url = dig(repository, "spec", "url")
    if url and is_another_repository(checkout, str(url)):
        return None
    ref = git_ref(repository)
    ignore = dig(repository, "spec", "ignore")
    return Applier(
        file,
        document,
        path,
        url=str(url) if url else None,
        branch=ref.branch,
        pinned=ref.pin,
        kustomize=_kustomize_options(spec, path),
        ignore=None if ignore is None else str(ignore),
    )


def _path_if_it_reads(tree: Tree, spec: Document, root: str) -> str | None:
    """The Kustomization's path from the top of the repository, if its build takes in `root`."""
    source = mapping(spec, "sourceRef")
    path = inside("", str(spec.get("path") or ".").lstrip("/"))
    if path is None or not source:
        return None
    if source.get("kind") == "ExternalArtifact":
        # An ArtifactGenerator copies folders, so the path starts somewhere below the root.
        if not f"/{root}".endswith(f"/{path}"):
            return None
        path = root
    return path if reaches(tree, path, root) else None


def _git_repository(tree: Tree, file: str, kustomization: Document) -> Document | None:
    """The Kustomization's source, if that is a GitRepository which git holds."""
    source = mapping(kustomization, "spec", "sourceRef")
    if source.get("kind") != "GitRepository":
        return None
    namespace = str(source.get("namespace") or namespace_of(kustomization) or HOME_NAMESPACE)
    return find_in(tree, "GitRepository", SOURCE_GROUP, str(source.get("name")), namespace, file)


def _kustomize_options(spec: Document, path: str) -> Document:
    """The Kustomization's settings, as a kustomization around its folder would give them."""
    options = {key: spec[key] for key in _SAME_IN_KUSTOMIZE if spec.get(key)}
    if spec.get("targetNamespace"):
        options["namespace"] = spec["targetNamespace"]
    if components := items(spec, "components"):
        options["components"] = [inside(path, str(component)) for component in components]
    return options
