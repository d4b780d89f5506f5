"""The calls to Helm. Only `Renders` makes them."""

import re
from dataclasses import dataclass, replace
from pathlib import Path

from gitgen.core.errors import Unavailable, UsageError
from gitgen.core.text import one_line
from gitgen.core.values import Values
from gitgen.manifests.chart import Chart, from_archive
from gitgen.manifests.documents import items
from gitgen.manifests.model import ChartSource
from gitgen.manifests.programs import Programs
from gitgen.system import process
from gitgen.system.tree import Tree
from gitgen.system.yaml_write import dump

_PULLED_DIGEST = re.compile(r"^Digest: (\w+:[0-9a-f]+)$", re.MULTILINE)
# Both engines tell a chart the cluster's kinds. Without these, many charts fall back to an API that is long gone.
_BUILT_IN_KINDS = {
    "v1": ("ConfigMap", "Secret", "Service", "ServiceAccount", "Pod", "PersistentVolumeClaim"),
    "batch/v1": ("Job", "CronJob"),
    "apps/v1": ("Deployment", "StatefulSet", "DaemonSet"),
    "policy/v1": ("PodDisruptionBudget",),
    "autoscaling/v2": ("HorizontalPodAutoscaler",),
    "networking.k8s.io/v1": ("Ingress", "NetworkPolicy"),
    "rbac.authorization.k8s.io/v1": ("Role", "RoleBinding", "ClusterRole", "ClusterRoleBinding"),
}


class RenderFailed(UsageError):
    """Helm or kustomize rejected a release."""


@dataclass(frozen=True, kw_only=True)
class Installation:
    """What `helm template` is told besides the chart."""

    release_name: str
    namespace: str
    values: bytes
    flags: tuple[str, ...]


def program() -> str:
    """The path of Helm, which must be installed."""
    if path := process.find_tool("helm"):
        return path
    raise Unavailable("the render check needs helm on PATH; install it")


def template(programs: Programs, chart: Chart, installation: Installation) -> bytes:
    """Render a chart that holds all its dependencies."""
    flags = [
        f"--namespace={installation.namespace}",
        "--values=-",
        "--skip-tests",
        *installation.flags,
        f"--api-versions={_api_versions()}",
    ]
    with programs.scratch_folder() as scratch:
        folder = _export(chart, scratch)
        command = [program(), "template", *flags, "--", installation.release_name, str(folder)]
        finished = programs.run(command, stdin=installation.values, timeout=300)
    if finished.failure:
        complaint = finished.complaint.removeprefix("Error: ")
        raise RenderFailed(f"Helm cannot render {installation.release_name}: {complaint}")
    return finished.output


def _api_versions() -> str:
    names = []
    for version, kinds in _BUILT_IN_KINDS.items():
        names += [f"{version}/{kind}" for kind in kinds]
    return ",".join(names)


def _export(chart: Chart, scratch: Path) -> Path:
    folder = scratch / "chart"
    chart.files.export(chart.files.paths, folder)
    return folder


def fetch_dependencies(programs: Programs, chart: Chart) -> Chart:
    """Return the chart with the dependencies that it lacked."""
    dependencies = _dependencies_to_ask_for(chart)
    with programs.scratch_folder() as scratch:
        folder = _export(chart, scratch)
        (folder / "Chart.yaml").write_text(dump({**chart.metadata, "dependencies": dependencies}), encoding="utf-8")
        lock = folder / "Chart.lock"
        lock.unlink(missing_ok=True)
        finished = programs.run([program(), "dependency", "update", str(folder)], timeout=180)
        if finished.failure:
            raise Unavailable(
                f"cannot get the dependencies of {chart.where}: {one_line(finished.complaint)} "
                "Run `helm repo add` for any alias, or commit them in its charts/ folder."
            )
        # Helm writes the time into the new lock, which would give the same chart another digest each time.
        lock.unlink(missing_ok=True)
        paths = [path for path in folder.rglob("*") if path.is_file()]
        files = {path.relative_to(folder).as_posix(): path.read_bytes() for path in paths}
    return Chart(Tree.of(files), chart.where)


def locked_dependencies(chart: Chart) -> dict[object, Values]:
    """By name, what Chart.lock says of the dependencies."""
    return {dependency.get("name"): dependency for dependency in items(chart.read_map("Chart.lock"), "dependencies")}


def _dependencies_to_ask_for(chart: Chart) -> list[Values]:
    """The dependencies of Chart.yaml, rewritten so that Helm fetches only those that the chart lacks."""
    # The lock names real repositories and exact versions, where Chart.yaml may have aliases and ranges.
    locked = locked_dependencies(chart)
    dependencies = []
    for dependency in chart.dependencies:
        name = dependency.get("name")
        if name in chart.subcharts:
            dependencies.append({**dependency, "repository": ""})
        else:
            dependencies.append({**dependency, **locked.get(name, {})})
    if any(str(dependency.get("repository")).startswith("file:") for dependency in dependencies):
        raise Unavailable(f"{chart.where} has a file:// dependency that git does not hold; commit it")
    return dependencies


def pull(programs: Programs, source: ChartSource) -> Chart:
    """Download a chart from a Helm repository or an OCI registry."""
    url = source.url or ""
    revision = _revision_to_pull(source)
    if source.kind == "oci":
        arguments = _oci_arguments(source, url, revision)
    else:
        arguments = [f"--repo={url}", f"--version={revision}", "--", source.name]
    with programs.scratch_folder() as folder:
        finished = programs.run([program(), "pull", f"--destination={folder}", *arguments], timeout=180, cwd=folder)
        archives = list(folder.iterdir())
        if finished.failure or not archives:
            name = source.name or one_line(url)
            raise Unavailable(f"cannot get the chart {name} {revision}: {one_line(finished.complaint)}")
        chart = from_archive(archives[0].read_bytes(), source.name or url)
    digest = _PULLED_DIGEST.search(finished.output.decode(errors="replace") + finished.errors)
    return replace(chart, oci_digest=digest[1] if digest else "")


def _revision_to_pull(source: ChartSource) -> str:
    # Helm reads any tag as a range of versions, and so cannot pull one such as `latest`.
    if source.kind == "oci" and source.is_tag and not source.is_exact:
        from gitgen.manifests import registry  # which loads an HTTP library

        return registry.digest_of(source)
    return source.revision or ""


def _oci_arguments(source: ChartSource, url: str, revision: str) -> list[str]:
    reference = "oci://" + url.removeprefix("oci://").rstrip("/")
    if source.name:
        reference += f"/{source.name}"
    flags = []
    if revision.startswith("sha256:"):
        reference += f"@{revision}"
    else:
        flags.append(f"--version={revision}")
    if source.plain_http:
        flags.append("--plain-http")
    return [*flags, "--", reference]
