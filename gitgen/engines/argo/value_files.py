"""Finding the files that a source names in `valueFiles` and `fileParameters`."""

import re
from collections.abc import Collection
from dataclasses import dataclass

from gitgen.core.errors import UsageError
from gitgen.engines.argo.application import Application, AppSource
from gitgen.engines.argo.git_source import GitSource, git_source_of
from gitgen.manifests.built_overlay import BuiltOverlay
from gitgen.manifests.globs import matching_paths
from gitgen.manifests.model import ChartSource
from gitgen.system.tree import Tree, inside

_WILDCARD = re.compile(r"[*?\[]")
_FROM_FIRST_WILDCARD = re.compile(r"/[^/]*[*?\[].*", re.DOTALL)


@dataclass(frozen=True)
class Location:
    """Where an entry points."""

    tree: Tree
    path: str  # from the top of the tree; it may be a glob
    ref: AppSource | None = None  # the source that it is read through, if that is the branch that gitgen commits to

    def files(self, named_outright: Collection[str]) -> list[str] | None:
        """The files that it stands for, or None if it names one that is not there.

        A glob passes over the files that another entry names outright.
        """
        if self.tree.has(self.path):
            return [self.path]
        if not _WILDCARD.search(self.path):
            return None
        matches = [path for path in matching_paths(self.path, self.tree.paths) if path not in named_outright]
        return sorted(matches, key=lambda path: path.split("/"))


@dataclass(frozen=True)
class Locator:
    """Resolves the entries of one source as Argo CD does."""

    built: BuiltOverlay
    application: Application
    chart: ChartSource
    file: str  # that of the Application

    def locate(self, entry: str) -> Location:
        """Find an entry: behind a `$ref`, in a packaged chart, or in the chart's own repository."""
        first_part, _, rest = entry.partition("/")
        ref = self._ref_called(first_part)
        if "://" in entry or (first_part.startswith("$") and ref is None):
            raise UsageError(
                f'{self.file}: gitgen cannot read the values file "{entry}". '
                "Between runs, put it in git, behind a `ref` source."
            )
        if ref:
            return self._behind(ref, self._path(entry, "", rest))
        if self.chart.kind != "git":
            package = self.built.checkout.chart(self.chart)
            return Location(package.files, self._path(entry, "", entry.lstrip("/")))
        tree = GitSource(self.chart.url, self.chart.revision).tree(self.built)
        if entry.startswith("/"):
            return Location(tree, self._path(entry, "", entry.removeprefix("/")))
        return Location(tree, self._path(entry, self.chart.name, entry))

    def _ref_called(self, variable: str) -> AppSource | None:
        for source in self.application.sources:
            if source.ref and variable == f"${source.ref}":
                return source
        return None

    def _behind(self, ref: AppSource, path: str) -> Location:
        fixed_part = _FROM_FIRST_WILDCARD.sub("", path)
        repository = git_source_of(self.built, ref, fixed_part)
        return Location(repository.tree(self.built), path, ref if repository.in_this_commit else None)

    def _path(self, entry: str, folder: str, relative: str) -> str:
        """The entry's path from the top of its tree, which it may not leave."""
        path = inside(folder, relative)
        if path is None:
            raise UsageError(f'{self.file}: the values file "{entry}" is outside the repository')
        return path
