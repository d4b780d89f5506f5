"""Getting hold of a chart, from this repository or elsewhere."""

import io
import posixpath
import re
import tarfile
import tempfile
import zlib
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from weakref import WeakKeyDictionary

from gitgen.core.errors import Unavailable, UsageError
from gitgen.core.naming import short_hash
from gitgen.core.record_paths import VALUES_NAME
from gitgen.core.text import one_line
from gitgen.core.values import Values, merge
from gitgen.manifests import folders
from gitgen.manifests.documents import items, mapping, without
from gitgen.manifests.model import ChartSource, Checkout
from gitgen.system import process
from gitgen.system.files import check_size
from gitgen.system.tree import Tree, inside
from gitgen.system.yaml_read import load_values
from gitgen.system.yaml_write import dump

MOST_CHART_BYTES = 100 * 2**20
RANDOM_FUNCTIONS = re.compile(r"\b(rand[A-Z]\w*|uuidv4|now|shuffle)\b")

_REVISION = re.compile(rb"(?:\$\w*)?(?:\.\w+)*\.Release\.Revision\b")
# Each entry lasts as long as its tree does.
_in_tree: WeakKeyDictionary[Tree, dict[ChartSource, "Chart"]] = WeakKeyDictionary()


@dataclass(frozen=True)
class Chart:
    """A chart's files from its own root, with the dependencies that git holds already in charts/."""

    files: Tree
    where: str

    def _read(self, name: str) -> Values:
        return load_values(self.files.text(name), f"{self.where}/{name}") if self.files.has(name) else {}

    @cached_property
    def metadata(self) -> Values:
        return self._read("Chart.yaml")

    @cached_property
    def subcharts(self) -> dict[str, "Chart"]:
        names = sorted({path.split("/")[1] for path in self.files.under("charts")})
        found = [
            _unpack(self.files.read(f"charts/{name}"), name)
            if name.endswith(".tgz")
            else _cut(self.files, f"charts/{name}")
            for name in names
            if name.endswith(".tgz") or self.files.has(f"charts/{name}/Chart.yaml")
        ]
        return {str(chart.metadata.get("name")): chart for chart in found}

    @cached_property
    def defaults(self) -> Values:
        aliases = {dependency.get("name"): dependency.get("alias") for dependency in self.dependencies}
        below = {aliases.get(name) or name: chart.defaults for name, chart in self.subcharts.items()}
        return merge(below, self._read(VALUES_NAME))

    @property
    def dependencies(self) -> list[Values]:
        return [item for item in items(self.metadata, "dependencies") if isinstance(item, dict)]

    @cached_property
    def templates(self) -> str:
        own = (self.files.read(path).decode(errors="replace") for path in self.files.under("templates"))
        return "\n".join([*own, *(chart.templates for chart in self.subcharts.values())])

    @property
    def has_all_dependencies(self) -> bool:
        """It has no dependency that only Helm can fetch."""
        return all(dependency.get("name") in self.subcharts for dependency in self.dependencies)

    def may_hold(self, word: str) -> bool:
        """In any case of letters. A chart's description goes into no name."""
        texts = (self.files.read(path).lower() for path in self.files.paths if path != "Chart.yaml")
        own = word in repr(without(self.metadata, "description")).lower() or any(
            word.encode() in each for each in texts
        )
        return own or not self.has_all_dependencies or any(chart.may_hold(word) for chart in self.subcharts.values())

    @cached_property
    def digest(self) -> str:
        return short_hash(repr(sorted(self.files.blobs.items())), 16)

    def at_revision(self, revision: int) -> "Chart":
        """`helm template` has no flag for the revision, so it is written into the templates."""
        edited: dict[str, bytes | None] = {}
        for path in self.files.under("templates"):
            edited[path] = _REVISION.sub(b"(int %d)" % revision, self.files.read(path))
        for name, chart in self.subcharts.items():
            below = chart.at_revision(revision).files
            edited |= {f"charts/{posixpath.basename(name)}/{path}": below.read(path) for path in below.paths}
        return Chart(self.files.changed({**dict.fromkeys(self.files.under("charts")), **edited}), self.where)

    @property
    def expands(self) -> bool:
        return mapping(self.metadata, "annotations").get("gitgen/expand") in ("true", True)

    def export(self, folder: Path) -> None:
        """Write the chart out, and fetch the dependencies that it lacks."""
        self.files.export(self.files.paths, folder)
        if self.has_all_dependencies:
            return
        # The lock names real repositories and exact versions, where Chart.yaml may have aliases and ranges.
        locked = {item.get("name"): item for item in items(self._read("Chart.lock"), "dependencies")}
        wanted = [
            {**item, "repository": ""}
            if item.get("name") in self.subcharts
            else {**item, **locked.get(item.get("name"), {})}
            for item in self.dependencies
        ]
        if any(str(item.get("repository")).startswith("file:") for item in wanted):
            raise Unavailable(f"{self.where} has a file:// dependency that git does not hold; commit it")
        (folder / "Chart.yaml").write_text(dump({**self.metadata, "dependencies": wanted}), encoding="utf-8")
        (folder / "Chart.lock").unlink(missing_ok=True)
        done = process.run([helm(), "dependency", "update", str(folder)], timeout=180)
        if done.failure:
            raise Unavailable(
                f"cannot get the dependencies of {self.where}: {one_line(done.complaint)} "
                "Run `helm repo add` for any alias, or commit them in its charts/ folder."
            )


def helm() -> str:
    if found := process.find_tool("helm"):
        return found
    raise Unavailable("the render check needs helm on PATH; install it")


def _cut(tree: Tree, folder: str, depth: int = 0) -> Chart:
    paths = tree.under(folder)
    tree.prefetch(paths)
    files: dict[str, bytes | None] = {posixpath.relpath(path, folder or "."): tree.read(path) for path in paths}
    chart = Chart(Tree.of(files), folder)
    if depth >= 5:
        return chart
    for dependency in chart.dependencies:
        repository, name = str(dependency.get("repository")), str(dependency.get("name"))
        path = inside(folder, repository.removeprefix("file://"))
        if repository.startswith("file://") and name not in chart.subcharts and path and tree.under(path):
            below = _cut(tree, path, depth + 1).files
            files |= {f"charts/{posixpath.basename(name)}/{file}": below.read(file) for file in below.paths}
    return Chart(Tree.of(files), folder)


def _unpack(archive: bytes, where: str) -> Chart:
    files, size = {}, 0
    try:
        with tarfile.open(fileobj=io.BytesIO(archive)) as tar:
            for member in tar:
                check_size(size := size + member.size, where, MOST_CHART_BYTES)
                if member.isfile() and (content := tar.extractfile(member)):
                    files[member.name.partition("/")[2]] = content.read()
    except (tarfile.TarError, EOFError, OSError, zlib.error):
        raise Unavailable(f"{where} is not a chart archive; package it again with `helm package`") from None
    return Chart(Tree.of(files), where)


def _pull(source: ChartSource) -> Chart:
    url, revision = source.url or "", source.revision or ""
    if source.kind == "oci":
        from gitgen.manifests import registry  # which loads an HTTP library

        # Helm reads any tag as a range of versions, and so cannot pull one such as `latest`.
        revision = registry.digest_of(source) if source.is_tag and not source.is_exact else revision
        reference = "/".join(filter(None, (f"oci://{url.removeprefix('oci://').rstrip('/')}", source.name)))
        reference, flags = (
            (f"{reference}@{revision}", [])
            if revision.startswith("sha256:")
            else (reference, [f"--version={revision}"])
        )
        flags += ["--plain-http"] if source.plain_http else []
    else:
        reference, flags = source.name, [f"--repo={url}", f"--version={revision}"]
    with tempfile.TemporaryDirectory(prefix="gitgen-") as folder:
        done = process.run(
            [helm(), "pull", f"--destination={folder}", *flags, "--", reference], timeout=180, cwd=Path(folder)
        )
        archives = list(Path(folder).iterdir())
        if done.failure or not archives:
            raise Unavailable(
                f"cannot get the chart {source.name or one_line(url)} {revision}: {one_line(done.complaint)}"
            )
        return _unpack(archives[0].read_bytes(), source.name or url)


def _fetch(checkout: Checkout, source: ChartSource) -> Chart:
    if source.kind != "git":
        if source.url is None:
            raise Unavailable(
                f"git does not say where the chart {source.name} comes from; "
                "commit its source's manifest as the cluster has it"
            )
        chart = _pull(source)
        root = chart.files
    else:
        root = checkout.tree if source.in_this_commit else checkout.tree_at(source.url, source.revision or "HEAD")
        if source.is_folder:
            chart = Chart(folders.files_of(root, source.name), source.name)
        elif source.name.endswith(".tgz") and root.has(source.name):
            chart = _unpack(root.read(source.name), source.name)
        elif root.has(posixpath.join(source.name, "Chart.yaml")):
            chart = _cut(root, source.name)
        else:
            raise Unavailable(
                f"git holds no chart at {source.name} {source.revision or ''}".strip() + "; check the path"
            )
    if not source.values_files:
        return chart
    # Flux puts the merged valuesFiles in the place of the chart's own values.
    merged = merge(*(load_values(root.text(path), path) for path in source.values_files if root.has(path)))
    return Chart(chart.files.changed({VALUES_NAME: dump(merged).encode()}), chart.where)


def get(checkout: Checkout, source: ChartSource) -> Chart:
    known = _in_tree.setdefault(checkout.tree, {}) if source.in_this_commit else checkout.charts
    if source not in known:
        known[source] = _fetch(checkout, source)
    return known[source]


def local_chart(checkout: Checkout, source: ChartSource) -> Chart | None:
    """The chart if it can be had without the network."""
    try:
        return get(checkout, source) if source.kind == "git" and source.url is None else None
    except Unavailable:
        return None


def chart_path(path: object, file: str) -> str:
    found = inside("", str(path or ".").lstrip("/"))
    if found is None:
        raise UsageError(f'{file}: the path "{path}" leads outside the repository')
    return found


def around(tree: Tree, file: str) -> str | None:
    """The folder of the chart that this file is a template of."""
    folder, found, _ = f"/{file}".rpartition("/templates/")
    return folder[1:] if found and tree.has(posixpath.join(folder[1:], "Chart.yaml")) else None
