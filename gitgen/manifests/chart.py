"""A chart as a set of files, read from a folder or an archive without running Helm."""

import io
import posixpath
import tarfile
import zlib
from dataclasses import dataclass
from functools import cached_property

from gitgen.core.errors import Unavailable, UsageError
from gitgen.core.naming import short_hash
from gitgen.core.record_paths import VALUES_NAME
from gitgen.core.values import Values, merge
from gitgen.manifests.documents import items, mapping
from gitgen.system.files import check_size
from gitgen.system.tree import Files, Tree, inside
from gitgen.system.yaml_read import load_values

MOST_CHART_BYTES = 100 * 2**20
_MOST_DEPENDENCY_DEPTH = 5


@dataclass(frozen=True)
class Chart:
    """A chart's files from its own root, with the dependencies that git holds already in charts/."""

    files: Tree
    where: str  # how messages name it
    oci_digest: str = ""  # if it was pulled from a registry

    def read_map(self, name: str) -> Values:
        """Read one of the chart's YAML files. One that it lacks counts as empty."""
        if not self.files.has(name):
            return {}
        return load_values(self.files.text(name), f"{self.where}/{name}")

    @cached_property
    def metadata(self) -> Values:
        """The content of Chart.yaml."""
        return self.read_map("Chart.yaml")

    @cached_property
    def subcharts(self) -> dict[str, "Chart"]:
        """The charts in its charts/ folder, by the names that they give themselves."""
        entries = {path.split("/")[1] for path in self.files.under("charts")}
        subcharts = []
        for entry in sorted(entries):
            path = f"charts/{entry}"
            if entry.endswith(".tgz"):
                subcharts.append(from_archive(self.files.read(path), entry))
            elif self.files.has(f"{path}/Chart.yaml"):
                subcharts.append(from_folder(self.files, path))
        return {str(chart.metadata.get("name")): chart for chart in subcharts}

    @cached_property
    def defaults(self) -> Values:
        """Its own values.yaml, merged over the defaults of its subcharts."""
        aliases = {dependency.get("name"): dependency.get("alias") for dependency in self.dependencies}
        inherited = {aliases.get(name) or name: chart.defaults for name, chart in self.subcharts.items()}
        return merge(inherited, self.read_map(VALUES_NAME))

    @property
    def dependencies(self) -> list[Values]:
        return [dependency for dependency in items(self.metadata, "dependencies") if isinstance(dependency, dict)]

    @property
    def has_all_dependencies(self) -> bool:
        """Whether it holds every dependency, so that Helm has none to fetch."""
        return all(dependency.get("name") in self.subcharts for dependency in self.dependencies)

    @cached_property
    def digest(self) -> str:
        """A hash of the names and the contents of its files."""
        return short_hash(repr(sorted(self.files.blobs.items())), 16)

    @property
    def expands(self) -> bool:
        """Whether it has the annotation `gitgen/expand`."""
        return mapping(self.metadata, "annotations").get("gitgen/expand") in ("true", True)


def _as_subchart(name: str, chart: Chart) -> Files:
    """The chart's files, at the paths that they have within a parent."""
    folder = f"charts/{posixpath.basename(name)}"
    return {f"{folder}/{path}": chart.files.read(path) for path in chart.files.paths}


def is_archive_of_a_chart(path: str, chart: str) -> bool:
    """Whether a file that the chart at this path is read from is that chart's own archive, or a subchart's."""
    return path.endswith(".tgz") and (path == chart or posixpath.basename(posixpath.dirname(path)) == "charts")


def _own_files(tree: Tree, folder: str) -> Chart:
    """The chart in a folder, without anything from outside it."""
    paths = tree.under(folder, with_submodules=True)
    tree.prefetch(paths)
    files = {}
    for path in paths:
        # Whether an engine fetches any other file from Git LFS cannot be seen. Without these, it renders nothing.
        read = tree.read_large if is_archive_of_a_chart(path, folder) else tree.read
        files[posixpath.relpath(path, folder or ".")] = read(path)
    return Chart(Tree.of(files), folder)


def from_folder(tree: Tree, folder: str, depth: int = 0) -> Chart:
    """Read the chart in a folder, with each `file://` dependency that the tree holds."""
    chart = _own_files(tree, folder)
    if depth >= _MOST_DEPENDENCY_DEPTH:
        return chart

    dependency_files: dict[str, bytes | None] = {}
    for name, path in _dependencies_by_path(tree, chart, folder).items():
        dependency_files.update(_as_subchart(name, from_folder(tree, path, depth + 1)))
    return Chart(chart.files.changed(dependency_files), folder)


def _dependencies_by_path(tree: Tree, chart: Chart, folder: str) -> dict[str, str]:
    """By name, the folder of each `file://` dependency that the tree holds and the chart's own files lack."""
    folders = {}
    for dependency in chart.dependencies:
        name = str(dependency.get("name"))
        repository = str(dependency.get("repository"))
        if not repository.startswith("file://") or name in chart.subcharts:
            continue
        path = inside(folder, repository.removeprefix("file://"))
        if path and tree.under(path):
            folders[name] = path
    return folders


def paths_read(tree: Tree, path: str, depth: int = 0) -> list[str]:
    """The folders and files that a chart at this path is read from, with its dependencies and what its links reach."""
    files = tree.under(path)
    linked = {tree.real(file) for file in files} - set(files)
    paths = [path, *sorted(linked)]
    if depth < _MOST_DEPENDENCY_DEPTH and _names_a_path(tree, path):
        for folder in _dependencies_by_path(tree, _own_files(tree, path), path).values():
            paths += paths_read(tree, folder, depth + 1)
    return paths


def _names_a_path(tree: Tree, folder: str) -> bool:
    """Whether a chart may have a `file://` dependency, which is quicker to tell than to read the chart."""
    file = posixpath.join(folder, "Chart.yaml")
    return tree.has(file) and b"file://" in tree.read(file)


def from_archive(archive: bytes, where: str) -> Chart:
    """Read what `helm package` wrote."""
    files = {}
    unpacked_size = 0
    try:
        with tarfile.open(fileobj=io.BytesIO(archive)) as tar:
            for member in tar:
                unpacked_size += member.size
                check_size(unpacked_size, where, MOST_CHART_BYTES)
                content = tar.extractfile(member) if member.isfile() else None
                if content:
                    _top_folder, _, path = member.name.partition("/")
                    files[path] = content.read()
    except (tarfile.TarError, EOFError, OSError, zlib.error):
        raise Unavailable(f"{where} is not a chart archive; package it again with `helm package`") from None
    return Chart(Tree.of(files), where)


def chart_path(path: object, file: str) -> str:
    """Turn a chart's path, as the manifest in `file` gives it, into a path from the repository's root."""
    from_root = inside("", str(path or ".").lstrip("/"))
    if from_root is None:
        raise UsageError(f'{file}: the path "{path}" leads outside the repository')
    return from_root


def around(tree: Tree, file: str) -> str | None:
    """The folder of the chart that this file is a template of."""
    before, separator, _ = f"/{file}".rpartition("/templates/")
    folder = before.removeprefix("/")
    if separator and tree.has(posixpath.join(folder, "Chart.yaml")):
        return folder
    return None
