"""One release's place in one checkout: its overlay, and the manifests built from it."""

from dataclasses import dataclass
from typing import Protocol

from gitgen.config.schema import ReleaseConfig
from gitgen.core.model import Identity, Sync
from gitgen.core.paths import Path, dig
from gitgen.core.urls import same_repository
from gitgen.delivery import kustomizations
from gitgen.delivery.manifests import finding_at, is_kind, name_of, namespace_of, search
from gitgen.delivery.model import Applier, Checkout, Deployment, Document, Draft, Finding, Layout
from gitgen.delivery.overlay import Overlay
from gitgen.system.tree import Files, Tree, is_under


@dataclass(frozen=True)
class Site:
    checkout: Checkout
    config: ReleaseConfig
    overlay: Overlay
    built: list[Document]

    @property
    def tree(self) -> Tree:
        return self.checkout.tree

    @property
    def branches(self) -> frozenset[str]:
        """The branch that a retry lands on; where that is not known, those that it may land on."""
        applier = self.overlay.applier
        return frozenset([applier.branch]) if applier and applier.branch else self.checkout.branches

    def is_ours(self, url: str) -> bool:
        applier = self.overlay.applier
        known = (*self.checkout.remotes, *([applier.url] if applier and applier.url else []))
        return any(same_repository(url, other) for other in known)

    def find(self, kind: str, group: str, name: str, namespace: str) -> Document | None:
        for document in self.built:
            if (
                is_kind(document, kind, group)
                and name_of(document) == name
                and namespace_of(document) in (namespace, None)
            ):
                return document
        found = find_in(self.tree, kind, group, name, namespace, self.overlay.root)
        return found or (kustomizations.generated(self.tree, name, namespace) if kind == "ConfigMap" else None)

    def finding(self, file: str, path: Path, problem: str, remedy: str) -> Finding:
        """A finding at the manifest's own line, or at the patch that sets the field."""
        word = str(path[-1])
        if self.tree.has(file) and word not in self.tree.text(file):
            patches = (p for p in self.tree.under(self.overlay.root) if p.endswith(".yaml") and p != file)
            file = next((p for p in patches if "gitgen" not in (text := self.tree.text(p)) and word in text), file)
        return finding_at(self.tree, file, path, problem, remedy, self.config.name)


def find_in(tree: Tree, kind: str, group: str, name: str, namespace: str, near: str) -> Document | None:
    """A manifest from anywhere in the repository: of several, the one nearest to a folder."""

    def distance(found: tuple[str, Document]) -> tuple[int, bool]:
        parts = near.split("/")
        shared = max(count for count in range(len(parts) + 1) if is_under(found[0], "/".join(parts[:count])))
        return -shared, namespace_of(found[1]) is None

    matches = [
        (path, document)
        for path, document in search(tree, kind, group, name)
        if name_of(document) == name and namespace_of(document) in (namespace, None) and not dig(document, "sops")
    ]
    return min(matches, key=distance)[1] if matches else None


class Engine(Protocol):
    """Flux or Argo CD."""

    name: str
    kind: str
    group: str

    def appliers(self, checkout: Checkout, root: str) -> list[Applier]:
        """What applies this folder, as far as the repository says."""

    def read(self, site: Site, manifest: Document, file: str) -> Deployment: ...

    def tracked_branch(self, site: Site, base: Deployment) -> str | None: ...

    def layout(self, folder: str, name: str) -> Layout: ...

    def retry_files(self, site: Site, base: Deployment, draft: Draft) -> tuple[Identity, Files]: ...

    def records_only(self, folder: str) -> Files:
        """What a folder needs so that records alone in it break no build."""

    def pickup(self, site: Site, layout: Layout) -> list[Finding]:
        """Why the engine would not apply the retry."""

    def disturbances(self, site: Site, deployment: Deployment, sync: Sync | None) -> list[Finding]:
        """Why any commit at all would restart this release's jobs."""

    def revives(self, site: Site, deployment: Deployment) -> bool:
        """Whether any commit at all brings back a workload that is missing."""

    def hazards(self, site: Site, deployment: Deployment) -> list[Finding]:
        """Settings that rerun jobs, or fail a release that is merely slow."""

    def cautions(self, site: Site, deployment: Deployment) -> list[Finding]:
        """Guards against reviving a missing workload that hold only some of the time."""
