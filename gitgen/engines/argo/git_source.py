"""Which repository and revision an Application's git source means."""

from dataclasses import dataclass

from gitgen.engines.argo.application import AppSource
from gitgen.manifests.built_overlay import BuiltOverlay
from gitgen.system.tree import Tree


@dataclass(frozen=True)
class GitSource:
    """A git source. `url` is None for this repository, and `revision` for the branch that gitgen commits to."""

    url: str | None
    revision: str | None

    @property
    def in_this_commit(self) -> bool:
        return self.url is None and self.revision is None

    def tree(self, built: BuiltOverlay) -> Tree:
        """Its files, which are fetched if they are not those of this commit."""
        if self.in_this_commit:
            return built.tree
        return built.checkout.tree_at(self.url, self.revision or "HEAD")


def git_source_of(built: BuiltOverlay, source: AppSource, sample: str) -> GitSource:
    """Work out what a source reads. `sample` is the path of a file or a folder that it should hold."""
    if not built.is_ours(source.url) and not _seems_to_be_ours(built, sample):
        return GitSource(source.url, source.revision)
    if source.revision == "HEAD" or source.revision in built.branches:
        return GitSource(None, None)
    return GitSource(None, source.revision)


def _seems_to_be_ours(built: BuiltOverlay, sample: str) -> bool:
    """Whether the path exists here, which counts as a sign unless a parent shows Argo CD's URL for this repository."""
    applier = built.overlay.applier
    if applier and applier.url:
        return False
    return built.tree.has(sample) or bool(built.tree.under(sample))
