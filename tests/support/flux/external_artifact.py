"""ExternalArtifacts. source-watcher, which makes them, is imitated even beside the real controllers."""

import shutil

import yaml

from tests.support.flux.objects import SOURCES, SYSTEM_SOURCE, Name, condition, get, revision_of


def publish(cluster, controllers, name, path):
    """Publish the chart at a path under the GitRepository's revision, as a generator with `revision: "@alias"` does."""
    # Only source-controller can serve an archive, so a HelmChart makes that.
    metadata = {"name": f"{name.namespace}-archive", "namespace": SYSTEM_SOURCE.namespace}
    spec = {"chart": path, "interval": "1m", "sourceRef": {"kind": SYSTEM_SOURCE.kind, "name": SYSTEM_SOURCE.name}}
    chart = {"apiVersion": SOURCES, "kind": "HelmChart", "metadata": metadata, "spec": spec}
    metadata = {"name": name.name, "namespace": name.namespace}
    cluster.apply(chart, {"apiVersion": SOURCES, "kind": name.kind, "metadata": metadata, "spec": {}})
    artifact = controllers.archive(Name.of(chart)) | {"revision": revision_of(get(cluster, SYSTEM_SOURCE))}
    ready = condition("Ready", True, "Succeeded", "Artifact is ready")
    status = {"conditions": [ready], "artifact": artifact}
    cluster.call("PATCH", f"{name.path}/status", {"status": status})


def load(source, folder):
    """Put the chart in a folder as helm-controller loads it, and give its version, which has the revision's hash."""
    shutil.copytree(source["status"]["artifact"]["path"], folder, dirs_exist_ok=True)
    metadata = yaml.safe_load((folder / "Chart.yaml").read_text())
    metadata["version"] += "+" + revision_of(source).rpartition(":")[2][:12]
    (folder / "Chart.yaml").write_text(yaml.safe_dump(metadata))
    return metadata["version"]
