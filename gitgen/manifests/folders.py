"""A release that is a kustomization or a folder of plain manifests, and no chart."""

import logging
import posixpath
from collections.abc import Mapping
from contextlib import suppress
from typing import Any

from gitgen.core.errors import Unavailable, UsageError
from gitgen.manifests import kustomizations
from gitgen.manifests.directory import ENDINGS, JSONNET_ENDING, Directory
from gitgen.manifests.documents import documents_in, without
from gitgen.manifests.kustomization_inputs import files_read
from gitgen.manifests.kustomizations import Builder
from gitgen.manifests.model import Document
from gitgen.system.tree import Tree

log = logging.getLogger(__name__)
# Below this, a folder's files cannot be taken for a chart's own values or templates.
_TOP = "folder"


def files_of(tree: Tree, folder: str) -> Tree:
    """Every file that building the folder could read."""
    if kustomizations.file_in(tree, folder):
        paths = files_read(tree, {"resources": [folder or "."]}, folder)
    else:
        paths = {path for path in tree.under(folder) if path.endswith(ENDINGS)}
    if not paths:
        raise Unavailable(f"git holds no chart and no manifest at {folder}; check the path")
    tree.prefetch(paths)
    return Tree.of({f"{_TOP}/{path}": tree.read(path) for path in paths})


def build(files: Tree, folder: str, options: Mapping[str, Any], build: Builder) -> list[Document]:
    """Build the folder's manifests from what `files_of` gave.

    `options` are those of a kustomization around it. For plain manifests, `directory` holds a `Directory`'s fields.
    """
    tree = Tree.of({posixpath.relpath(path, _TOP): files.read(path) for path in files.paths})
    if kustomizations.file_in(tree, folder):
        content = {**without(options, "directory"), "resources": [folder or "."]}
        return build(tree, content, folder, with_helm=True)

    manifests = []
    for path in Directory(**options.get("directory", {})).files(tree, folder):
        if path.endswith(JSONNET_ENDING):
            log.warning("gitgen does not evaluate Jsonnet, so it knows none of the objects in %s", path)
            continue
        with suppress(UsageError):  # a file that is not YAML holds no object
            manifests += [item for item in documents_in(tree, path) if "kind" in item and "metadata" in item]
    return manifests
