"""What the rest of gitgen may ask of an engine about a retry's PersistentVolumeClaims."""

from collections.abc import Collection
from dataclasses import dataclass
from typing import Protocol

from gitgen.core.model import Identity
from gitgen.core.volumes import Fate
from gitgen.manifests.built_overlay import BuiltOverlay
from gitgen.manifests.model import Applier, Document, Layout, ResolvedRelease
from gitgen.system.tree import Files, Tree


class CannotEmpty(Exception):
    """No commit would surely delete a retry's claims and do nothing else."""

    def __init__(self, reason: str) -> None:
        super().__init__(reason)
        self.reason = reason


@dataclass(frozen=True, kw_only=True)
class Emptying:
    """A retry that is to stay as a release which runs nothing, so that its engine deletes its claims."""

    built: BuiltOverlay
    name: str  # before a build adds to it
    retry: ResolvedRelease
    rendered: list[Document]  # all that it has deployed
    claims: list[Document]  # those of them that are to go
    layout: Layout  # where it is
    new_layout: Layout  # where the emptied release goes


class Volumes(Protocol):
    """How an engine keeps a retry's claims, and how it can be made to delete them all the same."""

    def fate(self, claim: Document) -> Fate | None:
        """What removing its release does to a rendered claim. None if the claim does not last until then."""

    def is_labelled(self, identity: Identity, claim: Document) -> bool:
        """Whether a claim that the engine did not make would go with the release, if the engine tracks by label."""

    def may_track_by_label(self, marks: Collection[str]) -> bool:
        """Whether the engine may know its objects by a label, going by the marks of the workloads in the cluster."""

    def replacements(self, built: BuiltOverlay, retry: ResolvedRelease, layout: Layout) -> list[Document]:
        """The committed claims that a retry deploys in the place of those that its chart renders."""

    def marks_every_claim(self, tree: Tree, layout: Layout) -> bool:
        """Whether a retry's files show that whatever claim it has is marked, so that no render is needed."""

    def selector(self, identity: Identity) -> str | None:
        """A label selector for the claims of a release, if the engine labels them."""

    def prunes(self, applier: Applier) -> bool:
        """Whether it deletes a release that has left git."""

    def is_suspended(self, manifest: Document) -> bool:
        """Whether the engine would neither change nor delete the objects of this release."""

    def emptied_files(self, emptying: Emptying) -> Files:
        """Make the files of the emptied release, or raise `CannotEmpty`."""

    def deleted_by(self, emptied: list[Document], claims: list[Document]) -> list[Document]:
        """Those of the claims that go once the emptied release, which renders these objects, is applied."""
