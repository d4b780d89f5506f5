"""A release that is a kustomization or a folder of plain manifests, and no chart."""

import posixpath
from collections.abc import Mapping
from typing import Any

from gitgen.core.errors import Unavailable
from gitgen.manifests import kustomizations, overlay
from gitgen.manifests.documents import YAML_ENDINGS, documents_in, without
from gitgen.manifests.kustomization_inputs import files_read
from gitgen.manifests.kustomizations import Builder
from gitgen.manifests.model import Document
from gitgen.system.tree import Tree

# Below this, a folder's files cannot be taken for a chart's own values or templates.
_TOP = "folder"


def files_of(tree: Tree, folder: str) -> Tree:
    """Every file that building the folder could read."""
    if kustomizations.file_in(tree, folder):
        paths = files_read(tree, {"resources": [folder or "."]}, folder)
    else:
        paths = {path for path in tree.under(folder) if path.endswith(YAML_ENDINGS)}
    if not paths:
        raise Unavailable(f"git holds no chart and no manifest at {folder}; check the path")
    tree.prefetch(paths)
    return Tree.of({f"{_TOP}/{path}": tree.read(path) for path in paths})


def build(files: Tree, folder: str, options: Mapping[str, Any], build: Builder) -> list[Document]:
    """Build the folder's manifests from what `files_of` gave.

    `options` are those of a kustomization around it, or `recurse` for plain manifests.
    """
    tree = Tree.of({posixpath.relpath(path, _TOP): files.read(path) for path in files.paths})
    if kustomizations.file_in(tree, folder):
        content = {**without(options, "recurse"), "resources": [folder or "."]}
        return build(tree, content, folder, with_helm=True)

    manifests = []
    for path in overlay.scan(tree, folder, recursive=bool(options.get("recurse"))).resources:
        if tree.has(path):
            manifests += documents_in(tree, path)
    return manifests
