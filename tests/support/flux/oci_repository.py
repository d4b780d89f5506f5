"""An imitation of source-controller for an OCIRepository that holds a chart, and of how helm-controller reads that."""

import hashlib
import shutil

import yaml

from tests.support.asking import ask
from tests.support.flux.objects import condition, get, now, write_status
from tests.support.processes import run

ANONYMOUS = {"Authorization": "Bearer anonymous"}  # the token that the stand-in registry gives to anyone


def pull(cluster, name, folder):
    """Reconcile an OCIRepository, and unpack its chart into a folder. Give it, and the version that Helm is told."""
    source = get(cluster, name)
    url = source["spec"]["url"]
    ref = source["spec"]["ref"]
    host, _, path = url.removeprefix("oci://").partition("/")
    wanted = ref.get("digest") or ref["tag"]
    manifest = ask("GET", f"http://{host}/v2/{path}/manifests/{wanted}", headers=ANONYMOUS).data
    digest = f"sha256:{hashlib.sha256(manifest).hexdigest()}"

    unpacked = folder.with_suffix(".unpacked")
    for old in (folder, unpacked):
        shutil.rmtree(old, ignore_errors=True)
    run("helm", "pull", f"{url}@{digest}", "--plain-http", "--untar", "--untardir", unpacked)
    next(unpacked.glob("*/Chart.yaml")).parent.rename(folder)
    metadata = yaml.safe_load((folder / "Chart.yaml").read_text())
    metadata["version"] += f"+{digest.removeprefix('sha256:')[:12]}"
    (folder / "Chart.yaml").write_text(yaml.safe_dump(metadata))

    revision = digest if "digest" in ref else f"{ref['tag']}@{digest}"
    artifact = {"revision": revision, "digest": digest, "path": "artifact", "url": "artifact", "lastUpdateTime": now()}
    ready = condition("Ready", True, "Succeeded", f"stored artifact for digest '{revision}'")
    return write_status(cluster, source, ready, artifact=artifact), metadata["version"]
