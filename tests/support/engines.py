"""What Flux or Argo CD would run from a repository, worked out with Helm and kustomize and none of gitgen's code."""

import json
import tempfile
from pathlib import Path

from tests.support import flux, samples
from tests.support.layouts import SYNC
from tests.support.processes import run
from tests.support.repos import documents_in, to_yaml


def _helm(chart, name, values, *flags):
    return run("helm", "template", name, chart, "-n", "stress", "-f", "-", *flags, stdin=json.dumps(values))


def under_flux(repo):
    """By release, its objects."""
    built = flux.build(repo.root, SYNC)
    found = {}
    for release in (item for item in built if item["kind"] == "HelmRelease"):
        spec = release["spec"]
        name = spec.get("releaseName", release["metadata"]["name"])
        flags = ["--no-hooks"] if "disableHooks" in spec["install"] else []
        text = _helm(flux.chart_folder(repo.root, release, built), name, flux.values_of(release, built), *flags)
        for step in spec.get("postRenderers", ()):
            with tempfile.TemporaryDirectory() as folder:
                Path(folder, "all.yaml").write_text(text)
                Path(folder, "kustomization.yaml").write_text(to_yaml({"resources": ["all.yaml"], **step["kustomize"]}))
                text = run("kustomize", "build", folder)
        found[name] = documents_in(text)
    return found


def _source(repo, name, source):
    folder = repo.root / source["path"]
    helm = source.get("helm", {})
    if (folder / "kustomization.yaml").exists():
        return documents_in(run("kustomize", "build", "--enable-helm", folder))
    if not (folder / "Chart.yaml").exists():
        files = (path.read_text() for path in sorted(folder.glob("*.yaml")))
        return [item for text in files if "+argocd:skip" not in text for item in documents_in(text)]
    values = repo.yaml(helm["valueFiles"][0].lstrip("/")) if "valueFiles" in helm else helm.get("valuesObject", {})
    return documents_in(_helm(folder, helm.get("releaseName", name), values))


def under_argo(repo, parent="lab/apps"):
    apps = [item for item in _source(repo, "root", {"path": parent}) if item["kind"] == "Application"]
    named = {app["metadata"]["name"]: app["spec"] for app in apps}
    return {name: _source(repo, name, spec.get("source") or spec["sources"][0]) for name, spec in named.items()}


def names(objects, kind="Job"):
    return sorted(item["metadata"]["name"] for item in objects if item["kind"] == kind)


def as_cluster(deployed, endings, *, argo):
    """Each rendered Job with a pod, which runs unless `endings` has its name."""
    found = []
    for index, (release, objects) in enumerate(sorted(deployed.items())):
        for item in (item for item in objects if item["kind"] == "Job"):
            name = item["metadata"]["name"]
            times = {"start": index * 200, "end": index * 200 + 100}
            made, *pods = samples.job(name, endings.get(name, "running"), release, argo=argo, name=name, **times)
            made["metadata"]["labels"] = item["metadata"].get("labels", {})
            found += [{**made, "spec": item["spec"]}, *pods]
    return found
