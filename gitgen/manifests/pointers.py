"""The parts of a chart that git only points to: its submodules, and its files in Git LFS."""

from gitgen.core.errors import Unavailable
from gitgen.manifests.chart import is_archive_of_a_chart, paths_read
from gitgen.manifests.model import ChartSource
from gitgen.system import lfs
from gitgen.system.tree import Tree, is_under


def submodules_of(tree: Tree, source: ChartSource) -> list[str]:
    """The submodules that hold any of a chart in git."""
    if not tree.submodules_at(""):
        return []
    paths = [*paths_read(tree, source.name), *source.values_files]
    return sorted({submodule for path in paths for submodule in tree.submodules_at(path)})


def lfs_pointers_of(tree: Tree, source: ChartSource) -> dict[str, bytes]:
    """By their paths from the repository's root, the pointers to the archives that a chart in git is made from."""
    files = [file for path in paths_read(tree, source.name) for file in tree.under(path)]
    archives = [file for file in (source.name, *files) if is_archive_of_a_chart(file, source.name) and tree.has(file)]
    return {path: tree.read(path) for path in archives if lfs.id_in(tree.read(path))}


def as_the_engine_gets_it(tree: Tree, source: ChartSource) -> Tree:
    """The files that a chart's source holds. Raises if a pointer stands in the place of the chart or of a subchart."""
    if source.without_submodules and (submodules := tree.submodules_at(source.name)):
        for submodule in submodules:
            if is_under(source.name, submodule) or "charts" in submodule.removeprefix(source.name).split("/"):
                problem = f"the chart {source.name} needs the submodule {submodule}, which its source does not clone."
                raise Unavailable(problem, remedy=source.without_submodules)
        tree = tree.changed(dict.fromkeys(submodules))
    if source.without_lfs and (archives := lfs_pointers_of(tree, source)):
        problem = f"{min(archives)} is in Git LFS, and the chart's source gets only the pointer to it."
        raise Unavailable(problem, remedy=source.without_lfs)
    return tree
