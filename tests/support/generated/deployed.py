"""What Flux or Argo CD would deploy from the last commit, by real Helm and kustomize.

It follows each manifest to its chart, its revision and its values, and assumes nothing about how gitgen writes them.
"""

import json
import tempfile
from pathlib import Path

import yaml

from tests.support import flux
from tests.support.generated.cases import Engine
from tests.support.generated.files import SECRET
from tests.support.processes import run
from tests.support.repos import files_in, to_yaml

OVERLAY = "lab/apps"
INSTALL_HOOKS = {"pre-install", "post-install"}


class Deployer:
    """Renders the releases of one repository. It runs a program only once for the same input."""

    def __init__(self, repo, engine, scratch):
        self._repo = repo
        self._engine = engine
        self._scratch = scratch
        self._outputs = {}

    def releases(self, hidden_values):
        """The objects of each release, by the name that marks them in the cluster: Helm's, or the Application's."""
        top = self._checkout("main")
        if self._engine is Engine.FLUX:
            return self._under_flux(top, hidden_values)
        return self._under_argo(top)

    def _under_flux(self, top, hidden_values):
        built = _load(self._run_on(top / OVERLAY, "kustomize", "build"))
        secrets = {SECRET: {"values.yaml": to_yaml(hidden_values)}}
        found = {}
        for release in _of_kind(built, "HelmRelease"):
            spec = release["spec"]
            name = spec.get("releaseName", release["metadata"]["name"])
            flags = ["--no-hooks"] if spec.get("install", {}).get("disableHooks") else []
            text = self._helm(self._flux_chart(spec, built), name, flux.values_of(release, built, secrets), *flags)
            for step in spec.get("postRenderers", ()):
                text = self._post_render(text, step["kustomize"])
            assert name not in found, f"two HelmReleases install {name}"
            found[name] = _installed(text)
        return found

    def _flux_chart(self, spec, built):
        chart = (_named(built, spec["chartRef"]) if "chartRef" in spec else spec["chart"])["spec"]
        ref = _named(built, chart["sourceRef"])["spec"]["ref"]
        revision = ref.get("commit") or ref.get("name") or ref.get("tag") or ref["branch"]
        return self._checkout(revision) / chart["chart"]

    def _post_render(self, text, settings):
        folder = Path(tempfile.mkdtemp(dir=self._scratch))
        (folder / "all.yaml").write_text(text)
        (folder / "kustomization.yaml").write_text(to_yaml({"resources": ["all.yaml"], **settings}))
        return self._run_on(folder, "kustomize", "build")

    def _under_argo(self, top):
        found = {}
        for application in _of_kind(_load(_plain_manifests(top / OVERLAY)), "Application"):
            spec = application["spec"]
            sources = spec.get("sources") or [spec["source"]]
            name = application["metadata"]["name"]
            revisions = {each["targetRevision"] for each in sources}
            assert len(revisions) == 1, "Argo CD cannot read one repository at two revisions"
            assert name not in found, f"two Applications are named {name}"
            objects = []
            for source in (source for source in sources if "path" in source):
                objects = _laid_over(objects, _installed(self._argo_source(source, name)))
            found[name] = objects
        return found

    def _argo_source(self, source, name):
        top = self._checkout(source["targetRevision"])
        folder = top / source["path"]
        if (folder / "kustomization.yaml").exists():
            return self._run_on(folder, "kustomize", "build")
        if not (folder / "Chart.yaml").exists():
            return _plain_manifests(folder)
        helm = source.get("helm", {})
        assert helm.keys() <= {"releaseName", "valueFiles", "values", "valuesObject"}, "the oracle lacks a setting"
        values = {}
        for file in helm.get("valueFiles", ()):
            # A path such as `$values/a.yaml` or `/a.yaml` starts at the top of the repository.
            _, _, from_top = file.partition("/")
            path = top / from_top if file.startswith(("$", "/")) else folder / file
            values = flux.merged(values, yaml.safe_load(path.read_text()) or {})
        inline = helm.get("valuesObject") or yaml.safe_load(helm.get("values", "")) or {}
        return self._helm(folder, helm.get("releaseName", name), flux.merged(values, inline))

    def _checkout(self, revision):
        commit = self._repo.git("rev-parse", revision)
        folder = self._scratch / commit
        if not folder.exists():
            folder.mkdir(parents=True)
            self._repo.git("archive", "--output", f"{folder}.tar", commit)
            run("tar", "-xf", f"{folder}.tar", "-C", folder)
        return folder

    def _helm(self, chart, name, values, *flags):
        return self._run_on(
            chart, "helm", "template", name, "-n", "stress", "-f", "-", *flags, stdin=json.dumps(values)
        )

    def _run_on(self, folder, *command, stdin=None):
        key = (command, stdin, frozenset(files_in(folder).items()))
        if key not in self._outputs:
            self._outputs[key] = run(*command, folder, stdin=stdin)
        return self._outputs[key]


def _load(text):
    return [item for item in yaml.load_all(text, yaml.CSafeLoader) if item]


def _laid_over(earlier, later):
    """Where two sources of an Application give the same object, the later one wins."""
    replaced = {(item["kind"], item["metadata"]["name"]) for item in later}
    return [item for item in earlier if (item["kind"], item["metadata"]["name"]) not in replaced] + later


def _of_kind(objects, kind):
    return [item for item in objects if item["kind"] == kind]


def _named(objects, reference):
    found = [item for item in _of_kind(objects, reference["kind"]) if item["metadata"]["name"] == reference["name"]]
    assert found, f"nothing applies {reference}"
    return found[0]


def _plain_manifests(folder):
    texts = [path.read_text() for path in sorted(folder.glob("*.yaml"))]
    return "\n---\n".join(text for text in texts if "+argocd:skip-file-rendering" not in text)


def _installed(text):
    """The objects of a render, without the hooks that an install does not run."""
    objects = []
    for item in _load(text):
        events = item["metadata"].get("annotations", {}).get("helm.sh/hook")
        if events is None or INSTALL_HOOKS & set(events.split(",")):
            objects.append(item)
    return objects
