"""One release's place in one checkout: its overlay, and the manifests built from it."""

import posixpath
from dataclasses import dataclass

from gitgen.config.schema import ReleaseConfig
from gitgen.core.paths import Path, dig
from gitgen.core.urls import same_repository
from gitgen.manifests import kustomizations
from gitgen.manifests.checkout import Checkout
from gitgen.manifests.documents import finding_at, is_kind, is_named, namespace_of, search, yaml_files
from gitgen.manifests.model import Document, Finding
from gitgen.manifests.overlay import Overlay
from gitgen.system.tree import Tree, is_under


@dataclass(frozen=True)
class BuiltOverlay:
    """A release's overlay, with the manifests that its engine applies from it."""

    checkout: Checkout
    config: ReleaseConfig
    overlay: Overlay
    documents: list[Document]

    @property
    def tree(self) -> Tree:
        return self.checkout.tree

    @property
    def branches(self) -> frozenset[str]:
        """The branch that a retry lands on; where that is not known, those that it may land on."""
        applier = self.overlay.applier
        if applier and applier.branch:
            return frozenset([applier.branch])
        return self.checkout.branches

    def is_ours(self, url: str) -> bool:
        """Whether the URL names this repository."""
        own_urls = list(self.checkout.remotes)
        applier = self.overlay.applier
        if applier and applier.url:
            own_urls.append(applier.url)
        return any(same_repository(url, own_url) for own_url in own_urls)

    def find(self, kind: str, group: str, name: str, namespace: str) -> Document | None:
        """Find an object's manifest: in this overlay, or else anywhere in the repository."""
        for document in self.documents:
            if document.get("kind") == kind and is_kind(document, kind, group) and is_named(document, name, namespace):
                return document
        if document_elsewhere := find_in(self.tree, kind, group, name, namespace, self.overlay.root):
            return document_elsewhere
        if kind == "ConfigMap":
            return kustomizations.generated(self.tree, name, namespace, self.checkout.renders.kustomize)
        return None

    def finding(self, file: str, path: Path, problem: str, remedy: str) -> Finding:
        """A finding at the manifest's own line, or at the patch that sets the field."""
        place = self._file_that_sets(str(path[-1]), file)
        return finding_at(self.tree, place, path, problem, remedy, self.config.name)

    def _file_that_sets(self, key: str, manifest: str) -> str:
        """The file to show a person for a key: the manifest, or else one in the overlay that gitgen did not write."""
        if not self.tree.has(manifest) or key in self.tree.text(manifest):
            return manifest
        for file in yaml_files(self.tree):
            if is_under(file, self.overlay.root):
                text = self.tree.text(file)
                if key in text and "gitgen" not in text:
                    return file
        return manifest


def find_in(tree: Tree, kind: str, group: str, name: str, namespace: str, near: str) -> Document | None:
    """A manifest from anywhere in the repository: of several, the one nearest to a folder."""

    def distance(match: tuple[str, Document]) -> tuple[int, bool]:
        path, document = match
        lacks_namespace = namespace_of(document) is None
        return _steps_up(near, path), lacks_namespace

    matches = [
        (path, document)
        for path, document in search(tree, kind, group, name)
        if is_named(document, name, namespace) and not dig(document, "sops")
    ]
    if not matches:
        return None
    _, nearest = min(matches, key=distance)
    return nearest


def _steps_up(folder: str, path: str) -> int:
    """How many levels above the folder one must go for the path to be below."""
    steps = 0
    while not is_under(path, folder):
        folder = posixpath.dirname(folder)
        steps += 1
    return steps
