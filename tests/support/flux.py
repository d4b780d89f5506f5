"""Flux: its real CRDs and `flux build`, with real Helm standing in for the controllers, which conda-forge lacks.

Where GITGEN_FLUX_CONTROLLERS names a folder with source-controller, kustomize-controller and
helm-controller in it, those run instead.
"""

import os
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


class Installed(NamedTuple):
    """What a HelmRelease was last installed with."""

    spec: dict
    values: dict


class Flux(Servers):
    def __init__(self, folder, cluster):
        super().__init__(folder)
        self.cluster = cluster
        self.installed = {}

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
        tree = self.folder / commit
        if not tree.exists():
            run("git", "clone", "-q", "--shared", "--no-checkout", repo.root, tree)
            run("git", "checkout", "-q", commit, cwd=tree)
        built = build(tree, sync_file)
        if CONTROLLERS:
            self._with_controllers(tree / sync_file, url, commit, built)
            return
        self.cluster.apply(*built)
        releases = {(d["metadata"]["namespace"], d["metadata"]["name"]): d for d in built if d["kind"] == "HelmRelease"}
        installed = self.installed.setdefault(url, {})
        for place, release in releases.items():
            wanted = Installed(release["spec"], values_of(release, built))
            if installed.get(place) != wanted:
                installed[place] = wanted
                self._install(tree, release, wanted.values)
        for namespace, name in installed.keys() - releases.keys():
            helm_name = installed.pop((namespace, name)).spec.get("releaseName", name)
            run("helm", "uninstall", helm_name, "-n", namespace, "--kubeconfig", self.cluster.kubeconfig)
            self.cluster.call("DELETE", HELM_RELEASES.format(namespace=namespace, name=name))

    def _install(self, tree, release, values):
        name = release["metadata"]["name"]
        namespace = release["metadata"]["namespace"]
        helm_name = release["spec"].get("releaseName", name)
        self.cluster.namespace(namespace)
        self.cluster.helm_install(helm_name, tree / release["spec"]["chart"]["spec"]["chart"], namespace, values)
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

    def _with_controllers(self, sync_file, url, commit, built):
        sync = yaml.safe_load(sync_file.read_text())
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

        def installed(release):
            live = self.cluster.call("GET", HELM_RELEASES.format(**release["metadata"]))
            ready = any(c["type"] == "Ready" and c["status"] == "True" for c in live["status"]["conditions"])
            return ready and live["status"]["observedGeneration"] == live["metadata"]["generation"]

        until(lambda: all(installed(d) for d in built if d["kind"] == "HelmRelease"), "helm-controller")
