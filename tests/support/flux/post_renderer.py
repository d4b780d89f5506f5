"""helm-controller's post-renderers, as a Helm plugin. Helm runs this file, and names a file with the HelmRelease."""

import json
import re
import subprocess
import sys
import tempfile
from pathlib import Path

NAME = "flux"
HOOK = re.compile(r"""^\s+['"]?helm\.sh/hook['"]?:|annotations: \{.*helm\.sh/hook['"]?:""", re.MULTILINE)


def install(plugins):
    """Make a folder for HELM_PLUGINS that holds this plugin."""
    command = {"command": sys.executable, "args": ["-IS", __file__]}
    plugin = {"apiVersion": "v1", "type": "postrenderer/v1", "name": NAME, "version": "1.0.0", "runtime": "subprocess"}
    (plugins / NAME).mkdir(parents=True, exist_ok=True)
    (plugins / NAME / "plugin.yaml").write_text(json.dumps({**plugin, "runtimeConfig": {"platformCommand": [command]}}))
    return plugins


def kustomizations_of(release):
    """What is done to the render, in order."""
    spec = release["spec"]
    steps = [renderer["kustomize"] for renderer in spec.get("postRenderers", [])]
    common = spec.get("commonMetadata", {})
    origin = {f"helm.toolkit.fluxcd.io/{key}": release["metadata"][key] for key in ("name", "namespace")}
    last = {"labels": [{"pairs": {**common.get("labels", {}), **origin}}]}
    if annotations := common.get("annotations"):
        # `commonAnnotations` would reach the pods' templates too.
        transformer = {"apiVersion": "builtin", "kind": "AnnotationsTransformer", "metadata": {"name": "common"}}
        fields = [{"path": "metadata/annotations", "create": True}]
        last["transformers"] = [json.dumps({**transformer, "annotations": annotations, "fieldSpecs": fields})]
    return [*steps, last]


def post_render(text, release, folder):
    documents = re.split(r"^---\n", text, flags=re.MULTILINE)
    hooks = [document for document in documents if HOOK.search(document)]
    (folder / "render.yaml").write_text("---\n".join(document for document in documents if document not in hooks))
    below = "../render.yaml"
    for number, step in enumerate(kustomizations_of(release)):
        (folder / str(number)).mkdir()
        (folder / str(number) / "kustomization.yaml").write_text(json.dumps({"resources": [below], **step}))
        below = f"../{number}"
    command = ["kustomize", "build", "--load-restrictor=LoadRestrictionsNone", folder / str(number)]
    built = subprocess.run(command, stdout=subprocess.PIPE, text=True, check=True).stdout
    return "---\n".join([built, *hooks])


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as scratch:
        print(post_render(sys.stdin.read(), json.loads(Path(sys.argv[1]).read_text()), Path(scratch)))
