"""Which files Argo CD reads from a folder that is no chart and has no kustomization."""

import posixpath
from dataclasses import dataclass

from gitgen.manifests.documents import YAML_ENDINGS
from gitgen.manifests.globs import matches_across_folders
from gitgen.system.tree import Tree

SKIP_MARK = "+argocd:skip-file-rendering"  # it passes over a file that holds this text
JSONNET_ENDING = ".jsonnet"
ENDINGS = (*YAML_ENDINGS, ".json", JSONNET_ENDING)


@dataclass(frozen=True)
class Directory:
    """A source's `directory`."""

    recurse: bool = False
    include: str | None = None
    exclude: str | None = None

    def lets_through(self, path: str) -> bool:
        """Whether `include` and `exclude` let a file through. Its path starts at the source's folder."""
        if self.exclude and matches_across_folders(self.exclude, path):
            return False
        return not self.include or matches_across_folders(self.include, path)

    def files(self, tree: Tree, folder: str) -> list[str]:
        """The files that it reads. Unlike Flux, it takes hidden ones, and builds no kustomization in a subfolder."""
        files = []
        for path in tree.under(folder):
            relative = posixpath.relpath(path, folder or ".")
            is_in_reach = self.recurse or "/" not in relative
            if is_in_reach and path.endswith(ENDINGS) and self.lets_through(relative):
                files.append(path)
        return [path for path in files if SKIP_MARK.encode() not in tree.read(path)]
