"""Getting hold of a chart, from this repository or elsewhere."""

import posixpath
import re
import tempfile
from pathlib import Path
from weakref import WeakKeyDictionary

from gitgen.core.errors import Unavailable
from gitgen.core.record_paths import VALUES_NAME
from gitgen.core.text import one_line
from gitgen.core.values import merge
from gitgen.manifests import folders
from gitgen.manifests.chart import Chart as Chart  # FORWARD
from gitgen.manifests.chart import around as around  # FORWARD
from gitgen.manifests.chart import chart_path as chart_path  # FORWARD
from gitgen.manifests.chart import from_archive, from_folder
from gitgen.manifests.checkout import Checkout
from gitgen.manifests.documents import items
from gitgen.manifests.model import ChartSource
from gitgen.system import process
from gitgen.system.tree import Tree
from gitgen.system.yaml_read import load_values
from gitgen.system.yaml_write import dump

RANDOM_FUNCTIONS = re.compile(r"\b(rand[A-Z]\w*|uuidv4|now|shuffle)\b")

# Each entry lasts as long as its tree does.
_in_tree: WeakKeyDictionary[Tree, dict[ChartSource, Chart]] = WeakKeyDictionary()


def export(chart: Chart, folder: Path) -> None:
    """Write the chart out, and fetch the dependencies that it lacks."""
    chart.files.export(chart.files.paths, folder)
    if chart.has_all_dependencies:
        return
    # The lock names real repositories and exact versions, where Chart.yaml may have aliases and ranges.
    locked = {item.get("name"): item for item in items(chart.read_map("Chart.lock"), "dependencies")}
    wanted = [
        {**item, "repository": ""}
        if item.get("name") in chart.subcharts
        else {**item, **locked.get(item.get("name"), {})}
        for item in chart.dependencies
    ]
    if any(str(item.get("repository")).startswith("file:") for item in wanted):
        raise Unavailable(f"{chart.where} has a file:// dependency that git does not hold; commit it")
    (folder / "Chart.yaml").write_text(dump({**chart.metadata, "dependencies": wanted}), encoding="utf-8")
    (folder / "Chart.lock").unlink(missing_ok=True)
    done = process.run([helm(), "dependency", "update", str(folder)], timeout=180)
    if done.failure:
        raise Unavailable(
            f"cannot get the dependencies of {chart.where}: {one_line(done.complaint)} "
            "Run `helm repo add` for any alias, or commit them in its charts/ folder."
        )


def helm() -> str:
    if found := process.find_tool("helm"):
        return found
    raise Unavailable("the render check needs helm on PATH; install it")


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
        return from_archive(archives[0].read_bytes(), source.name or url)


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
            chart = from_archive(root.read(source.name), source.name)
        elif root.has(posixpath.join(source.name, "Chart.yaml")):
            chart = from_folder(root, source.name)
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
