"""An imitation of helm-controller: when it installs, upgrades, remediates and gives up, and what it then says."""

import base64
from dataclasses import dataclass
from typing import NamedTuple

from tests.support.flux import external_artifact, oci_repository
from tests.support.flux.helm_release import HelmRelease
from tests.support.flux.objects import (
    SOURCES,
    Name,
    chart_of,
    condition,
    condition_of,
    failing,
    get,
    is_suspended,
    revision_of,
    write_status,
)
from tests.support.flux.values import values_of


class Wanted(NamedTuple):
    """All that makes a healthy release be upgraded when it changes."""

    chart_version: str
    values: dict
    post_renderers: list | None
    common_metadata: dict | None


@dataclass
class Progress:
    """What the controller remembers of one HelmRelease."""

    helm: HelmRelease
    deployed: Wanted | None = None
    attempted: tuple | None = None  # the generation and what was wanted, for which `failures` are counted
    action: str = "install"
    failures: int = 0
    is_waiting: bool = False  # for its Jobs, with no timeout


class HelmController:
    def __init__(self, cluster, sources):
        self.cluster = cluster
        self.sources = sources
        self.releases = {}  # by name, the Progress

    def reconcile(self, name):
        release = get(self.cluster, name)
        if release is None or is_suspended(release):
            return
        progress = self.releases.setdefault(name, Progress(HelmRelease(self.cluster, self.sources.folder, release)))
        if "chartRef" in release["spec"] and get(self.cluster, chart_of(release)) is None:
            write_status(self.cluster, release, *failing("ArtifactFailed", "could not get Source object: not found"))
            return
        if "chartRef" in release["spec"]:
            chart = self._pulled(chart_of(release))
            fields = {}
        else:
            chart = self.sources.build(self._chart_for(release))
            fields = {"helmChart": "{namespace}/{name}".format(**chart["metadata"])}
        conditions = self._release(release, chart, progress)
        if chart["kind"] != "HelmChart" and progress.helm.history:
            progress.helm.history[0]["ociDigest"] = chart["status"]["artifact"]["digest"]
        if progress.attempted:
            fields |= {"lastAttemptedRevision": progress.attempted[1].chart_version}
            fields |= {"lastAttemptedReleaseAction": progress.action}
        # An action enters the history only when it is over.
        history = progress.helm.history[1:] if progress.is_waiting else progress.helm.history
        write_status(self.cluster, release, *(conditions or release["status"]["conditions"]), history=history, **fields)

    def remove(self, name):
        """Do what its finalizer does as a HelmRelease is deleted."""
        release = get(self.cluster, name)
        progress = self.releases.pop(name, None)
        if release and progress and not is_suspended(release):
            progress.helm.uninstall(release)
            if "chart" in release["spec"]:
                self.cluster.request("DELETE", chart_of(release).path)

    def _pulled(self, name):
        """A source in the place of a HelmChart, with its chart's version as its revision."""
        folder = self.sources.charts[name] = self.sources.folder / f"{name.namespace}-{name.name}"
        if name.kind == "ExternalArtifact":
            source = get(self.cluster, name)
            version = external_artifact.load(source, folder)
            source["status"]["artifact"]["digest"] = revision_of(source)
        else:
            source, version = oci_repository.pull(self.cluster, name, folder)
        source["status"]["artifact"]["revision"] = version
        return source

    def _chart_for(self, release):
        name = chart_of(release)
        template = release["spec"]["chart"]["spec"]
        reference = {key: template["sourceRef"][key] for key in ("kind", "name")}
        spec = {"valuesFiles": None, "interval": release["spec"]["interval"], **template, "sourceRef": reference}
        if get(self.cluster, name):
            return self.cluster.call("PATCH", name.path, {"spec": spec})
        chart = {"apiVersion": SOURCES, "kind": name.kind, "metadata": {"name": name.name}, "spec": spec}
        return self.cluster.call("POST", name.path.rpartition("/")[0], chart)

    def _values(self, release):
        found = {}
        for source in release["spec"].get("valuesFrom", []):
            path = f"/api/v1/namespaces/{release['metadata']['namespace']}/{source['kind'].lower()}s/{source['name']}"
            response = self.cluster.request("GET", path)
            if response.status != 200:
                raise LookupError(f"could not resolve {source['kind']} chart values reference '{source['name']}'")
            data = response.json().get("data", {})
            if source["kind"] == "Secret":
                data = {key: base64.b64decode(value).decode() for key, value in data.items()}
            found[source["name"]] = data
        return values_of(release, [], found)

    def _release(self, release, chart, progress):
        """Act on a release, and give its new conditions, or None if there was nothing to do."""
        if condition_of(chart, "Stalled")["status"] or not revision_of(chart):
            why = condition_of(chart)["message"]
            return failing("SourceNotReady", "HelmChart '{}/{}' is not ready: {}".format(*Name.of(chart)[1:], why))
        try:
            values = self._values(release)
        except LookupError as error:
            return failing("ValuesError", str(error))
        spec = release["spec"]
        wanted = Wanted(revision_of(chart), values, spec.get("postRenderers"), spec.get("commonMetadata"))
        if progress.is_waiting:
            return self._after_action(release, chart, progress, None)
        is_new = progress.attempted != (release["metadata"]["generation"], wanted)
        if is_new:
            progress.attempted = release["metadata"]["generation"], wanted
            progress.failures = 0
        if progress.deployed == wanted and progress.helm.history[0]["status"] == "deployed":
            return _succeeded(progress)
        return self._act(release, chart, progress) if is_new else None

    def _act(self, release, chart, progress):
        wanted = progress.attempted[1]
        progress.action = "upgrade" if progress.helm.history else "install"
        folder = self.sources.charts[Name.of(chart)]
        complaint = progress.helm.deploy(release, folder, wanted.chart_version, wanted.values)
        return self._after_action(release, chart, progress, complaint)

    def _after_action(self, release, chart, progress, complaint):
        settings = release["spec"].get(progress.action, {})
        waits = not (complaint or settings.get("disableWait") or settings.get("disableWaitForJobs"))
        endings = progress.helm.job_endings() if waits else []
        progress.is_waiting = None in endings and "Failed" not in endings
        if progress.is_waiting:
            doing = "Progressing", f"Running '{progress.action}' action with timeout of 5m0s"
            return condition("Reconciling", True, *doing), condition("Ready", "Unknown", *doing)
        if "Failed" in endings:
            progress.helm.history[0]["status"] = "failed"
            complaint = "failed early due to stalled resources: [Job status: 'Failed']"
        if complaint:
            return self._remediate(release, chart, progress, complaint)
        progress.deployed = progress.attempted[1]
        return _succeeded(progress)

    def _remediate(self, release, chart, progress, complaint):
        helm = progress.helm
        message = f"Helm {progress.action} failed for release {helm.namespace}/{helm.name}: {complaint}"
        trouble = f"{progress.action.title()}Failed", message
        released = condition("Released", False, *trouble)
        if not helm.history or helm.history[0]["status"] != "failed":
            # Helm stored nothing, so this is not counted, and the controller tries for ever.
            progress.attempted = None, progress.attempted[1]
            return *failing(*trouble), released
        progress.failures += 1
        retries = release["spec"].get(progress.action, {}).get("remediation", {}).get("retries", 0)
        if progress.failures <= retries:
            if progress.action == "install":
                helm.uninstall(release)
            else:
                helm.roll_back()
            return self._act(release, chart, progress)
        attempts = f"Failed to {progress.action} after {progress.failures} attempt(s)"
        return condition("Stalled", True, "RetriesExceeded", attempts), condition("Ready", False, *trouble), released


def _succeeded(progress):
    helm = progress.helm
    message = f"Helm {progress.action} succeeded for release {helm.namespace}/{helm.name}"
    return [condition(kind, True, f"{progress.action.title()}Succeeded", message) for kind in ("Ready", "Released")]
