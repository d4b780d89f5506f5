"""One Helm release, as helm-controller acts on it and remembers it, with real Helm."""

import base64
import gzip
import json
from datetime import UTC, datetime

from tests.support.flux import post_renderer
from tests.support.flux.kustomize_controller import complaint_in
from tests.support.flux.values import set_flags
from tests.support.processes import run

NO_DIGEST = f"sha256:{'0' * 64}"


class HelmRelease:
    def __init__(self, cluster, folder, release):
        self.cluster = cluster
        self.folder = folder
        metadata = release["metadata"]
        target = release["spec"].get("targetNamespace")
        self.namespace = target or metadata["namespace"]
        self.name = release["spec"].get("releaseName") or "-".join(filter(None, (target, metadata["name"])))
        self.history = []  # as in the status, newest first

    def deploy(self, release, chart, version, values):
        """Install or upgrade, without waiting. Give Helm's complaint if that fails."""
        action = release["spec"].get("upgrade" if self.history else "install", {})
        if action.get("createNamespace"):
            self.cluster.namespace(self.namespace)
        file = self.folder / "release.json"
        file.write_text(json.dumps(release))
        flags = ["--post-renderer", post_renderer.NAME, "--post-renderer-args", file, "--force-conflicts"]
        flags += [] if action.get("disableTakeOwnership") else ["--take-ownership"]
        flags += ["--no-hooks"] if action.get("disableHooks") else []
        flags += ["--skip-schema-validation"] if action.get("disableSchemaValidation") else []
        flags += set_flags(values)
        try:
            self._helm("upgrade", chart, "--install", "--reset-values", "-f", "-", *flags, stdin=json.dumps(values))
        except AssertionError as error:
            return complaint_in(error).rpartition("Error: ")[2].removeprefix("UPGRADE FAILED: ")
        finally:
            self._observe(version)
        return None

    def roll_back(self):
        previous = next(each for each in self.history[1:] if each["status"] in ("deployed", "superseded"))
        self._helm("rollback", previous["version"], "--force-conflicts")
        self._observe(previous["chartVersion"])

    def uninstall(self, release):
        flags = ["--no-hooks"] if release["spec"].get("uninstall", {}).get("disableHooks") else []
        self._helm("uninstall", "--ignore-not-found", *flags)
        self.history = []

    def job_endings(self):
        """How each of its Jobs has ended: Complete, Failed, or None."""
        endings = []
        for job in self.cluster.jobs(self.namespace).values():
            if job["metadata"].get("annotations", {}).get("meta.helm.sh/release-name") == self.name:
                ends = (each["type"] for each in job["status"].get("conditions", []) if each["status"] == "True")
                endings.append(next((end for end in ends if end in ("Complete", "Failed")), None))
        return endings

    def _helm(self, verb, *arguments, stdin=None):
        where = ["--kubeconfig", self.cluster.kubeconfig, "--namespace", self.namespace]
        env = {"HELM_PLUGINS": str(post_renderer.install(self.folder / "plugins"))}
        run("helm", verb, self.name, *arguments, *where, stdin=stdin, env=env)

    def _observe(self, chart_version):
        """Take in the revision that Helm has stored. It stores none if it failed before it applied anything."""
        path = f"/api/v1/namespaces/{self.namespace}/secrets?labelSelector=owner=helm,name={self.name}"
        secrets = {int(each["metadata"]["labels"]["version"]): each for each in self.cluster.call("GET", path)["items"]}
        stored = {version: secret["metadata"]["labels"]["status"] for version, secret in secrets.items()}
        if not stored or max(stored) in (each["version"] for each in self.history):
            return
        newest = {"version": max(stored), "status": stored[max(stored)], "chartVersion": chart_version}
        newest |= {"name": self.name, "namespace": self.namespace, **_times_in(secrets[max(stored)])}
        newest |= {"chartName": "chart", "digest": NO_DIGEST, "configDigest": NO_DIGEST}
        earlier = []
        for each in self.history:  # back to the last one that succeeded
            earlier.append(each if each["status"] == "failed" else {**each, "status": stored[each["version"]]})
            if each["status"] != "failed":
                break
        self.history = [newest, *earlier]


def _times_in(secret):
    """The times that Helm has stored with a revision. It takes them before it makes any object."""
    packed = base64.b64decode(base64.b64decode(secret["data"]["release"]))
    info = json.loads(gzip.decompress(packed))["info"]
    return {"firstDeployed": _to_seconds(info["first_deployed"]), "lastDeployed": _to_seconds(info["last_deployed"])}


def _to_seconds(time):
    return f"{datetime.fromisoformat(time).astimezone(UTC):%Y-%m-%dT%H:%M:%SZ}"
