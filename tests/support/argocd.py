"""Argo CD's application controller and repository server, with Redis."""

import secrets
from contextlib import contextmanager

from tests.support.processes import Servers, free_port, until

APPLICATIONS = "/apis/argoproj.io/v1alpha1/namespaces/argocd/applications"
TRACKING_ID = "argocd.argoproj.io/tracking-id"


class ArgoCD(Servers):
    def __init__(self, folder, cluster, settings=None):
        super().__init__(folder)
        self.cluster = cluster
        self.settings = settings or {}  # further environment variables

    def boot(self):
        cluster = self.cluster
        cluster.namespace("argocd")
        for kind in ("Application", "AppProject", "ApplicationSet"):
            cluster.define("argoproj.io/v1alpha1", kind)

        def named(name):
            return {"name": name, "namespace": "argocd", "labels": {"app.kubernetes.io/part-of": "argocd"}}

        anything = {
            "sourceRepos": ["*"],
            "destinations": [{"server": "*", "namespace": "*"}],
            "clusterResourceWhitelist": [{"group": "*", "kind": "*"}],
        }
        cluster.apply(
            {"apiVersion": "v1", "kind": "ConfigMap", "metadata": named("argocd-cm")},
            {
                "apiVersion": "v1",
                "kind": "Secret",
                "metadata": named("argocd-secret"),
                "stringData": {"server.secretkey": "lab"},
            },
            {
                "apiVersion": "argoproj.io/v1alpha1",
                "kind": "AppProject",
                "metadata": named("default"),
                "spec": anything,
            },
        )
        redis = free_port()
        repository = free_port()
        env = {"ARGOCD_FAKE_IN_CLUSTER": "true", "ARGOCD_GPG_ENABLED": "false", "KUBECONFIG": str(cluster.kubeconfig)}
        for name in ("ARGOCD_PLUGINSOCKFILEPATH", "ARGOCD_TLS_DATA_PATH", "ARGOCD_SSH_DATA_PATH"):
            (self.folder / name).mkdir()
            env[name] = str(self.folder / name)
        # By default every Argo CD on a machine takes one socket in /tmp. A whole path may be too long for a socket.
        env["ARGOCD_ASK_PASS_SOCK"] = "ask-pass.sock"
        env |= self.settings
        self.env = env
        self.repository = repository
        self.start("redis", "redis-server", "--bind", "127.0.0.1", "--port", redis, "--save", "")
        flags = f"""--address 127.0.0.1 --port {repository} --metrics-address 127.0.0.1 --metrics-port {free_port()}
            --redis 127.0.0.1:{redis} --disable-tls --revision-cache-expiration 1s"""
        self.start("repository", "argocd", *flags.split(), env={**env, "ARGOCD_BINARY_NAME": "argocd-repo-server"})
        flags = f"""--kubeconfig {cluster.kubeconfig} -n argocd --redis 127.0.0.1:{redis}
            --repo-server 127.0.0.1:{repository}
            --repo-server-plaintext --app-resync 3 --app-resync-jitter 0 --metrics-port {free_port()}"""
        self.start(
            "controller", "argocd", *flags.split(), env={**env, "ARGOCD_BINARY_NAME": "argocd-application-controller"}
        )

    @contextmanager
    def application_sets(self, labels, annotations):
        """Run the ApplicationSet controller, with a Secret that describes this cluster to its cluster generator."""
        labels = {"argocd.argoproj.io/secret-type": "cluster", **labels}
        metadata = {"name": "lab", "namespace": "argocd", "labels": labels, "annotations": annotations}
        data = {"name": "in-cluster", "server": "https://kubernetes.default.svc", "config": "{}"}
        self.cluster.apply({"apiVersion": "v1", "kind": "Secret", "metadata": metadata, "stringData": data})
        flags = f"""--kubeconfig {self.cluster.kubeconfig} -n argocd --argocd-repo-server 127.0.0.1:{self.repository}
            --repo-server-plaintext --metrics-addr 127.0.0.1:{free_port()} --probe-addr 127.0.0.1:{free_port()}
            --webhook-addr 127.0.0.1:{free_port()}"""
        env = {**self.env, "ARGOCD_BINARY_NAME": "argocd-applicationset-controller"}
        self.start("sets", "argocd", *flags.split(), env=env)
        try:
            yield
        finally:
            self.stop("sets")
            self.cluster.kubectl("delete", "secret", "lab", "-n", "argocd")

    def register(self, url, **settings):
        """Register a repository. Until then, an Application that watches some of its paths sees no change to them."""
        labels = {"argocd.argoproj.io/secret-type": "repository"}
        metadata = {"name": f"repository-{secrets.token_hex(4)}", "namespace": "argocd", "labels": labels}
        data = {"type": "git", "url": url, **settings}
        self.cluster.apply({"apiVersion": "v1", "kind": "Secret", "metadata": metadata, "stringData": data})

    def application(self, name):
        return self.cluster.call("GET", f"{APPLICATIONS}/{name}")

    def has_seen(self, name, commit):
        """Wait until it has compared an Application with a commit, and once more, by when it would have synced."""

        def compared():
            status = self.application(name)["status"]
            return (
                commit in (status["sync"].get("revision"), *status["sync"].get("revisions", []))
                and status["reconciledAt"]
            )

        first = until(compared, f"{name} at {commit}")
        until(lambda: compared() > first, f"another look at {name}")

    def has_synced(self, name):
        """Wait until an Application's sync is over, and it has been compared with git since."""

        def is_over():
            application = self.application(name)
            status = application["status"]
            is_idle = "operation" not in application and status["operationState"]["phase"] == "Succeeded"
            return is_idle and status["sync"]["status"] == "Synced"

        until(is_over, f"the sync of {name}")

    def clear(self):
        """Remove each Application, since it costs time on every resync, and leave no Job to the next of its name."""
        for item in self.cluster.call("GET", APPLICATIONS)["items"] * 2:
            path = f"{APPLICATIONS}/{item['metadata']['name']}"
            self.cluster.request("PATCH", path, {"metadata": {"finalizers": None}})
            self.cluster.request("DELETE", path)
        for job in self.cluster.call("GET", "/apis/batch/v1/jobs")["items"]:
            metadata = job["metadata"]
            if TRACKING_ID in metadata.get("annotations", {}):
                path = f"/apis/batch/v1/namespaces/{metadata['namespace']}/jobs/{metadata['name']}"
                self.cluster.request("PATCH", path, {"metadata": {"annotations": {TRACKING_ID: None}}})
