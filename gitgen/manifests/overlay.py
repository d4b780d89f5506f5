"""The folder that retries go into, and what the engine builds from it."""

import posixpath
import re
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

from gitgen.core.errors import UsageError
from gitgen.core.paths import dig, set_path
from gitgen.core.record_paths import side_records
from gitgen.manifests import kustomizations, kustomize
from gitgen.manifests.documents import YAML_ENDINGS, documents_in, items, yaml_files
from gitgen.manifests.kustomizations import Builder
from gitgen.manifests.model import Applier, Document
from gitgen.system.tree import Tree, inside, is_under

# Bare scalars that kustomize and Helm read differently.
_AMBIGUOUS = re.compile(r"(?im)(?:^|[:-] |[,\[{]) *(?:y|n|yes|no|on|off|\d{4}-\d\d?-\d\d?\S*) *(?:[:,\]}#]|\r?$)|<<:")
# A kustomization with no other keys can be read without kustomize.
_PLAIN_KEYS = {"apiVersion", "kind", "resources", "namespace"}
_MOST_NESTED = 20


@dataclass(frozen=True)
class Overlay:
    """The folder that holds a release's retries, and all that stands between it and the cluster."""

    folder: str
    parent: str | None  # the kustomization that must list a retry
    chain: tuple[str, ...]  # that one, and each above it that lists the one before
    root: str  # the outermost folder that includes this one
    appliers: tuple[Applier, ...]
    users: tuple[str, ...]  # the kustomizations that share this folder, if several do
    prefix: str
    suffix: str
    always_kustomize: bool  # Flux builds even a folder that has no kustomization

    @property
    def applier(self) -> Applier | None:
        return self.appliers[0] if self.appliers else None

    def built_name(self, name: str) -> str:
        """The name that kustomize makes of a name in a file."""
        return f"{self.prefix}{name}{self.suffix}"

    def bare_name(self, built: str) -> str:
        """The name in a file that kustomize made this one of."""
        return built.removeprefix(self.prefix).removesuffix(self.suffix)

    def entry(self, path: str) -> str:
        """How the parent kustomization lists a path."""
        return posixpath.relpath(path, posixpath.dirname(self.parent or "") or ".")


def locate(
    tree: Tree, folder: str, manifest: str, appliers: Callable[[str], list[Applier]], always_kustomize: bool
) -> Overlay:
    """Climb from the folder, through the kustomizations that list it, to what applies it."""
    parent = kustomizations.file_in(tree, folder)
    users: list[str] = []
    if parent is None and posixpath.dirname(manifest) == folder:
        users = kustomizations.listers(tree, manifest)
        parent = users[0] if len(users) == 1 else None

    chain = [parent] if parent else []
    root = posixpath.dirname(parent) if parent else folder
    while chain and not any(applier.path == root for applier in appliers(root)):
        users = [file for file in kustomizations.listers(tree, root) if file not in chain]
        if len(users) != 1:
            break
        chain.append(users[0])
        root = posixpath.dirname(users[0])

    root_appliers = appliers(root)
    prefix, suffix = _name_affixes(tree, chain, root_appliers)
    return Overlay(
        folder=folder,
        parent=parent,
        chain=tuple(chain),
        root=root,
        appliers=tuple(root_appliers),
        users=tuple(users) if len(users) > 1 else (),
        prefix=prefix,
        suffix=suffix,
        always_kustomize=always_kustomize,
    )


def _name_affixes(tree: Tree, chain: list[str], appliers: list[Applier]) -> tuple[str, str]:
    """The prefix and the suffix that a name gains on its way up the chain, and then from the first applier."""
    layers = [kustomizations.read(tree, file) for file in chain]
    if appliers:
        layers.append(dict(appliers[0].kustomize))
    prefix = "".join(str(layer.get("namePrefix") or "") for layer in reversed(layers))
    suffix = "".join(str(layer.get("nameSuffix") or "") for layer in layers)
    return prefix, suffix


def reaches(tree: Tree, top: str, root: str) -> bool:
    """Whether a scan that starts at `top` gets to `root`, with no kustomization standing in between."""
    if not is_under(root, top):
        return False
    folder = root
    while folder != top:
        folder = posixpath.dirname(folder)
        if kustomizations.file_in(tree, folder):
            return False
    return True


@dataclass(frozen=True)
class Scan:
    """What an engine finds in a folder that has no kustomization."""

    resources: list[str]  # files of manifests, and folders that have a kustomization
    strays: list[str]  # YAML files that hold something else


def scan(tree: Tree, folder: str, recursive: bool, endings: tuple[str, ...] = YAML_ENDINGS) -> Scan:
    """Look through a folder as an engine does, which reads the files with these endings."""
    yaml_files(tree)  # fetches them in one call to git
    resources = []
    strays = []
    for path in tree.under(folder):
        parts = posixpath.relpath(path, folder or ".").split("/")
        is_hidden = any(part.startswith(".") for part in parts)
        if is_hidden or (len(parts) > 1 and not recursive):
            continue
        if kustomized := _first_kustomized(tree, folder, parts[:-1]):
            resources.append(kustomized)
        elif not path.endswith(endings):
            continue
        elif _holds_only_manifests(tree, path):
            resources.append(path)
        else:
            strays.append(path)
    return Scan(list(dict.fromkeys(resources)), strays)


def _first_kustomized(tree: Tree, folder: str, subfolders: list[str]) -> str | None:
    """The first folder with a kustomization on the way down through these subfolders."""
    for name in subfolders:
        folder = posixpath.join(folder, name)
        if kustomizations.file_in(tree, folder):
            return folder
    return None


def _holds_only_manifests(tree: Tree, path: str) -> bool:
    try:
        return all("kind" in document for document in documents_in(tree, path))
    except UsageError:
        return False


def build(tree: Tree, overlay: Overlay, *, run_kustomize: bool, build: Builder) -> list[Document]:
    """The manifests that the engine applies. Unless `run_kustomize`, a plain overlay is read without it."""
    top = _top_kustomization(tree, overlay)
    if not overlay.always_kustomize and not kustomizations.file_in(tree, overlay.root):
        return _read_plainly(tree, "", top, like_kustomize=False) or []
    if not run_kustomize:
        manifests = _read_plainly(tree, "", top, like_kustomize=True)
        if manifests is not None:
            return manifests
    return build(tree, top, overlay.root or "the repository's root")


def _top_kustomization(tree: Tree, overlay: Overlay) -> dict[str, Any]:
    """The kustomization that the engine puts around the overlay's root."""
    if kustomizations.file_in(tree, overlay.root):
        resources = [overlay.root or "."]
    elif overlay.always_kustomize:
        resources = scan(tree, overlay.root, recursive=True).resources
    else:  # unlike Flux, Argo CD reads JSON too
        resources = scan(tree, overlay.root, recursive=False, endings=(*YAML_ENDINGS, ".json")).resources
    settings = overlay.applier.kustomize if overlay.applier else {}
    return {"resources": resources, **settings}


def _read_plainly(
    tree: Tree, folder: str, content: dict[str, Any], *, like_kustomize: bool, depth: int = 0
) -> list[Document] | None:
    """The manifests of a kustomization that only lists files, without its retries. None if it does more.

    With `like_kustomize`, it is also None wherever kustomize could give another result.
    """
    if depth > _MOST_NESTED or (like_kustomize and not content.keys() <= _PLAIN_KEYS):
        return None
    manifests = []
    for entry in items(content, "resources"):
        path = inside(folder, str(entry))
        listed = None if path is None else _read_resource(tree, path, like_kustomize, depth)
        if listed is None:
            return None
        manifests += listed
    if namespace := content.get("namespace"):
        return [_in_namespace(manifest, namespace) for manifest in manifests]
    return manifests


def _read_resource(tree: Tree, path: str, like_kustomize: bool, depth: int) -> list[Document] | None:
    """The manifests of one entry of `resources`, on the terms of `_read_plainly`."""
    if any(map(tree.has, side_records(path))):
        return []
    if tree.has(path):
        if like_kustomize and kustomize.tool() and _AMBIGUOUS.search(tree.text(path)):
            return None
        return documents_in(tree, path)
    if file := kustomizations.file_in(tree, path):
        content = kustomizations.read(tree, file)
        return _read_plainly(tree, path, content, like_kustomize=like_kustomize, depth=depth + 1)
    return None


def _in_namespace(manifest: Document, namespace: object) -> Document:
    if not dig(manifest, "metadata"):
        return manifest
    moved: Document = set_path(manifest, ("metadata", "namespace"), namespace)
    return moved
