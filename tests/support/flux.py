"""Flux: its real CRDs and `flux build`, with real Helm standing in for the controllers, which conda-forge lacks.

Where GITGEN_FLUX_CONTROLLERS names a folder with source-controller, kustomize-controller and
helm-controller in it, those run instead.
"""

import os
import secrets
from copy import deepcopy
from pathlib import Path
from typing import NamedTuple

import yaml

from tests.support.processes import Servers, free_port, run, until

CONTROLLERS = os.environ.get("GITGEN_FLUX_CONTROLLERS")
HELM_RELEASES = "/apis/helm.toolkit.fluxcd.io/v2/namespaces/{namespace}/helmreleases/{name}"


def merged(low, high):
    if not (isinstance(low, dict) and isinstance(high, dict)):
        return high
    return {**low, **{key: merged(low.get(key), value) for key, value in high.items()}}


def values_of(release, built, secrets=None):
    """In Flux's order. Written apart from gitgen's own code, so that one checks the other."""
    data = {d["metadata"]["name"]: d.get("data", {}) for d in built if d["kind"] == "ConfigMap"} | (secrets or {})
    values = {}
    inline = deepcopy(release["spec"].get("values", {}))
    for source in release["spec"].get("valuesFrom", []):
        text = data[source["name"]][source.get("valuesKey", "values.yaml")]
        if "targetPath" not in source:
            values = merged(values, yaml.safe_load(text))
            continue
        # helm-controller sets the path in place, so a map that only the inline values have changes there too.
        holder = values = merged(values, inline)
        *parents, last = source["targetPath"].split(".")
        for key in parents:
            holder = holder.setdefault(key, {})
        holder[last] = text
    return merged(values, inline)


def build(root, sync_file):
    sync = next(d for d in yaml.safe_load_all((root / sync_file).read_text()) if d["kind"] == "Kustomization")
    flags = ["--path", root / sync["spec"]["path"], "--kustomization-file", root / sync_file, "--dry-run"]
    return list(
        filter(None, yaml.safe_load_all(run("flux", "build", "kustomization", sync["metadata"]["name"], *flags)))
    )


def checked_out(root, commit, folder):
    """A folder with the files of one of a repository's commits."""
    if not folder.exists():
        run("git", "clone", "-q", "--shared", "--no-checkout", root, folder)
        run("git", "checkout", "-q", commit, cwd=folder)
    return folder


def source_files(root, release, built):
    """Where the files of a HelmRelease's source are: at the commit that its GitRepository names, or else in `root`."""
    reference = release["spec"].get("chart", {}).get("spec", {}).get("sourceRef", {})
    wanted = reference.get("name"), reference.get("namespace", release["metadata"].get("namespace"))
    for source in (item for item in built if item["kind"] == "GitRepository"):
        commit = source["spec"].get("ref", {}).get("commit")
        if commit and (source["metadata"]["name"], source["metadata"].get("namespace")) == wanted:
            return checked_out(root, commit, root.parent / commit)
    return root


def chart_folder(root, release, built):
    """The folder of the chart that a HelmRelease gets."""
    return source_files(root, release, built) / release["spec"]["chart"]["spec"]["chart"]


def version_of(chart):
    return yaml.safe_load((chart / "Chart.yaml").read_text())["version"]


class Installed(NamedTuple):
    """What a HelmRelease was last installed with. An edit to its chart is no upgrade until the version changes."""

    spec: dict
    values: dict
    chart_version: str


class Flux(Servers):
    def __init__(self, folder, cluster):
        super().__init__(folder)
        self.cluster = cluster
        self.installed = {}
        self.followed_url = None

    def boot(self):
        exported = yaml.safe_load_all(
            run("flux", "install", "--export", "--components=source-controller,kustomize-controller,helm-controller")
        )
        self.cluster.apply(*(d for d in exported if d and d["kind"] == "CustomResourceDefinition"))
        self.cluster.kubectl("wait", "--for=condition=Established", "crd", "--all")
        self.cluster.namespace("flux-system")
        storage = f"127.0.0.1:{free_port()}"
        for name in ("source", "kustomize", "helm") if CONTROLLERS else ():
            flags = [f"--metrics-addr=127.0.0.1:{free_port()}", f"--health-addr=127.0.0.1:{free_port()}"]
            if name == "source":
                flags += [f"--storage-path={self.folder}", f"--storage-addr={storage}", f"--storage-adv-addr={storage}"]
            env = {"KUBECONFIG": str(self.cluster.kubeconfig), "RUNTIME_NAMESPACE": "flux-system"}
            self.start(name, Path(CONTROLLERS) / f"{name}-controller", *flags, env=env)

    def reconcile(self, repo, sync_file, url):
        """Bring the cluster to what the remote's main holds."""
        repo.git("fetch", "-q", "origin")
        commit = repo.git("rev-parse", "origin/main")
        tree = checked_out(repo.root, commit, self.folder / commit)
        built = build(tree, sync_file)
        if CONTROLLERS:
            self._with_controllers(tree, sync_file, url, commit, built)
            return
        self.cluster.apply(*built)
        releases = {(d["metadata"]["namespace"], d["metadata"]["name"]): d for d in built if d["kind"] == "HelmRelease"}
        installed = self.installed.setdefault(url, {})
        for place, release in releases.items():
            chart = chart_folder(tree, release, built)
            wanted = Installed(release["spec"], values_of(release, built), version_of(chart))
            if installed.get(place) != wanted:
                installed[place] = wanted
                self._install(chart, release, wanted.values)
        for namespace, name in installed.keys() - releases.keys():
            helm_name = installed.pop((namespace, name)).spec.get("releaseName", name)
            run("helm", "uninstall", helm_name, "-n", namespace, "--kubeconfig", self.cluster.kubeconfig)
            self.cluster.call("DELETE", HELM_RELEASES.format(namespace=namespace, name=name))

    def _install(self, chart, release, values):
        name = release["metadata"]["name"]
        namespace = release["metadata"]["namespace"]
        helm_name = release["spec"].get("releaseName", name)
        self.cluster.namespace(namespace)
        self.cluster.helm_install(helm_name, chart, namespace, values)
        labels = [f"helm.toolkit.fluxcd.io/name={name}", f"helm.toolkit.fluxcd.io/namespace={namespace}"]
        self.cluster.kubectl("label", "jobs", "-n", namespace, "-l", f"release={helm_name}", *labels)
        ready = {
            "type": "Ready",
            "status": "True",
            "reason": "InstallSucceeded",
            "message": "",
            "lastTransitionTime": "2026-01-01T00:00:00Z",
        }
        self.cluster.call(
            "PATCH", HELM_RELEASES.format(**release["metadata"]) + "/status", {"status": {"conditions": [ready]}}
        )

    def _with_controllers(self, tree, sync_file, url, commit, built):
        if url != self.followed_url:  # another test's Kustomizations would apply this repository too
            self.cluster.kubectl("delete", "kustomizations", "--all", "-n", "flux-system")
            self.followed_url = url
        sync = yaml.safe_load((tree / sync_file).read_text())
        metadata = {"name": "flux-system", "namespace": "flux-system"}
        spec = {"url": url, "interval": "1s", "ref": {"branch": "main"}}
        self.cluster.apply(
            {"apiVersion": "source.toolkit.fluxcd.io/v1", "kind": "GitRepository", "metadata": metadata, "spec": spec},
            sync,
        )
        path = f"/apis/kustomize.toolkit.fluxcd.io/v1/namespaces/flux-system/kustomizations/{sync['metadata']['name']}"
        until(
            lambda: self.cluster.call("GET", path)["status"]["lastAppliedRevision"].endswith(commit),
            "kustomize-controller",
        )
        for release in (item for item in built if item["kind"] == "HelmRelease"):
            self._have_helm_controller_look(release, version_of(chart_folder(tree, release, built)))

    def _have_helm_controller_look(self, release, version):
        """Wait until a release has this version of its chart, and has read its values anew as it does each interval."""
        path = HELM_RELEASES.format(**release["metadata"])
        request = secrets.token_hex(4)
        self.cluster.call("PATCH", path, {"metadata": {"annotations": {"reconcile.fluxcd.io/requestedAt": request}}})

        def has_looked():
            status = self.cluster.call("GET", path)["status"]
            (ready,) = (condition for condition in status["conditions"] if condition["type"] == "Ready")
            assert ready["status"] == "True", ready["message"]
            deployed = status["history"][0]["chartVersion"].partition("+")[0]
            return (status["lastHandledReconcileAt"], deployed) == (request, version)

        until(has_looked, "helm-controller")
