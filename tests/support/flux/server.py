"""The `flux` fixture."""

import os
from pathlib import Path

from tests.support.flux import external_artifact
from tests.support.flux.controllers import Controllers
from tests.support.flux.imitation import Imitation
from tests.support.flux.objects import (
    APPLIER,
    SOURCES,
    SYSTEM_SOURCE,
    Name,
    applied_by,
    condition_of,
    get,
    is_suspended,
)
from tests.support.processes import Servers, free_port, run
from tests.support.repos import documents_in

CONTROLLERS = os.environ.get("GITGEN_FLUX_CONTROLLERS")


class Flux(Servers):
    def __init__(self, folder, cluster):
        super().__init__(folder)
        self.cluster = cluster
        self.followed_url = None
        self.controllers = None
        self.sync = None

    def boot(self):
        exported = documents_in(
            run("flux", "install", "--export", "--components=source-controller,kustomize-controller,helm-controller")
        )
        self.cluster.apply(*(d for d in exported if d["kind"] == "CustomResourceDefinition"))
        self.cluster.kubectl("wait", "--for=condition=Established", "crd", "--all")
        self.cluster.namespace("flux-system")
        storage = f"127.0.0.1:{free_port()}"
        for name in ("source", "kustomize", "helm") if CONTROLLERS else ():
            flags = [f"--metrics-addr=127.0.0.1:{free_port()}", f"--health-addr=127.0.0.1:{free_port()}"]
            if name == "source":
                flags += [f"--storage-path={self.folder}", f"--storage-addr={storage}", f"--storage-adv-addr={storage}"]
            if name == "helm":
                flags += ["--feature-gates=ExternalArtifact=true"]
            env = {"KUBECONFIG": str(self.cluster.kubeconfig), "RUNTIME_NAMESPACE": "flux-system"}
            self.start(name, Path(CONTROLLERS) / f"{name}-controller", *flags, env=env)

    def reconcile(self, repo, sync_file, url, *, ready=True, source=None):
        """Bring the cluster to what the remote's main holds.

        Everything must end ready, unless `ready` is false. `source` adds to the spec of the GitRepository flux-system.
        """
        repo.git("fetch", "-q", "--tags", "origin")
        if url != self.followed_url:
            self._forget()
            self.followed_url = url
            self.controllers = Controllers(self.cluster) if CONTROLLERS else Imitation(self.cluster, self.folder, repo)
        documents = documents_in(repo.git("show", f"origin/main:{sync_file}"))
        sync = next(document for document in documents if document["kind"] == "Kustomization")
        self.sync = Name.of(sync)
        metadata = {"name": SYSTEM_SOURCE.name, "namespace": SYSTEM_SOURCE.namespace}
        spec = {"url": url, "interval": "1s", "ref": {"branch": "main"}, **(source or {})}
        self.cluster.apply({"apiVersion": SOURCES, "kind": "GitRepository", "metadata": metadata, "spec": spec}, sync)
        self.controllers.settle(self.sync)
        for name in (SYSTEM_SOURCE, self.sync, *applied_by(self.cluster, self.sync, "HelmRelease")) if ready else ():
            item = get(self.cluster, name)
            assert item is None or is_suspended(item) or condition_of(item)["status"] == "True", item["status"]

    def publish_artifact(self, namespace, name, path):
        """Give an ExternalArtifact the chart at a path and the newest commit's revision, and reconcile its release."""
        external_artifact.publish(self.cluster, self.controllers, Name("ExternalArtifact", namespace, name), path)
        self.controllers.settle(self.sync)

    def get(self, kind, namespace, name):
        """One of Flux's objects, or None if the cluster lacks it."""
        return get(self.cluster, Name(kind, namespace, name))

    def _forget(self):
        """Take away what followed another test's repository, and would follow this one too."""
        if self.sync is None:
            return
        left_behind = [
            name
            for kind in ("HelmRelease", "GitRepository", "OCIRepository")
            for name in applied_by(self.cluster, self.sync, kind)
        ]
        self.cluster.kubectl("delete", "kustomizations", "--all", "-n", "flux-system")
        self.cluster.kubectl("delete", "gitrepository", SYSTEM_SOURCE.name, "-n", SYSTEM_SOURCE.namespace)
        for name in left_behind:
            self.cluster.request("PATCH", name.path, {"metadata": {"labels": {APPLIER: None}}})
            self.cluster.request("DELETE", name.path)
