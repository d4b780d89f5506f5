"""Finding and reading kustomization files."""

import posixpath
import re
from collections.abc import Mapping
from contextlib import suppress
from typing import Any, Protocol

from gitgen.core.errors import UsageError
from gitgen.core.paths import dig
from gitgen.manifests.documents import is_named, items
from gitgen.manifests.model import Document
from gitgen.system.tree import Tree, inside
from gitgen.system.yaml_read import load_map

FILE_NAMES = ("kustomization.yaml", "kustomization.yml", "Kustomization")
HEADER = {"apiVersion": "kustomize.config.k8s.io/v1beta1", "kind": "Kustomization"}
_CONTENT_HASH = re.compile(r"-[245-9bcdfghkmt]{10}\Z")


class Builder(Protocol):
    """Builds a kustomization whose paths start at the tree's root. `where` names it in messages."""

    def __call__(
        self, tree: Tree, content: Mapping[str, Any], where: str, *, with_helm: bool = False
    ) -> list[Document]: ...


def file_in(tree: Tree, folder: str) -> str | None:
    """The path of the folder's kustomization file, if it has one."""
    for name in FILE_NAMES:
        path = posixpath.join(folder, name)
        if tree.has(path):
            return path
    return None


def read(tree: Tree, file: str) -> Document:
    return load_map(tree.text(file), file)


def listed(tree: Tree, file: str) -> list[str]:
    """The paths, from the root, of the local resources that a kustomization lists."""
    content = read(tree, file)
    entries = items(content, "resources") + items(content, "bases") + items(content, "components")
    paths = [inside(posixpath.dirname(file), str(entry)) for entry in entries]
    return [path for path in paths if path is not None]


def listers(tree: Tree, path: str) -> list[str]:
    """The kustomization files that list this file or folder. Those that cannot be read are passed over."""
    name = posixpath.basename(path)
    files = []
    for file in _all_files(tree):
        with suppress(UsageError):
            # A path leads there by its name or from below, so no other file needs parsing.
            text = tree.text(file)
            if (name in text or ".." in text) and path in listed(tree, file):
                files.append(file)
    return files


def generated(tree: Tree, name: str, namespace: str, build: Builder) -> Document | None:
    """The ConfigMap of that name, if exactly one kustomization in the repository generates it."""
    config_maps = []
    for file in _all_files(tree):
        with suppress(UsageError):
            if not _has_generator(tree, file, name):
                continue
            for document in build(tree, {"resources": [posixpath.dirname(file) or "."]}, file):
                if document.get("kind") == "ConfigMap" and is_named(document, name, namespace):
                    config_maps.append(document)
    return config_maps[0] if len(config_maps) == 1 else None


def without_hash(name: str) -> str:
    """A generated object's name without the hash of its content that kustomize has added."""
    return _CONTENT_HASH.sub("", name)


def _all_files(tree: Tree) -> list[str]:
    files = [path for path in tree.paths if posixpath.basename(path) in FILE_NAMES]
    tree.prefetch(files)
    return files


def _has_generator(tree: Tree, file: str, name: str) -> bool:
    if name not in tree.text(file):
        return False
    generators = items(read(tree, file), "configMapGenerator")
    return any(dig(generator, "name") == name for generator in generators)
