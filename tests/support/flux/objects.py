"""Flux's objects in the cluster, and their conditions."""

from datetime import UTC, datetime
from typing import NamedTuple

SOURCES = "source.toolkit.fluxcd.io/v1"
APPLIER = "kustomize.toolkit.fluxcd.io/name"
API_OF = {
    "GitRepository": (SOURCES, "gitrepositories"),
    "OCIRepository": (SOURCES, "ocirepositories"),
    "ExternalArtifact": (SOURCES, "externalartifacts"),
    "HelmChart": (SOURCES, "helmcharts"),
    "Kustomization": ("kustomize.toolkit.fluxcd.io/v1", "kustomizations"),
    "HelmRelease": ("helm.toolkit.fluxcd.io/v2", "helmreleases"),
}


class Name(NamedTuple):
    kind: str
    namespace: str
    name: str

    @classmethod
    def of(cls, item):
        return cls(item["kind"], item["metadata"].get("namespace", ""), item["metadata"]["name"])

    @property
    def path(self):
        api_version, plural = API_OF[self.kind]
        return f"/apis/{api_version}/namespaces/{self.namespace}/{plural}/{self.name}"


SYSTEM_SOURCE = Name("GitRepository", "flux-system", "flux-system")


def get(cluster, name):
    """The object, or None if the cluster has none of this name."""
    response = cluster.request("GET", name.path)
    assert response.status in (200, 404), response.data
    return response.json() if response.status == 200 else None


def source_of(item):
    """The source of a Kustomization or a HelmChart, or that of a HelmRelease's chart."""
    spec = item["spec"]["chart"]["spec"] if item["kind"] == "HelmRelease" else item["spec"]
    reference = spec["sourceRef"]
    return Name(reference["kind"], reference.get("namespace", item["metadata"]["namespace"]), reference["name"])


def chart_of(release):
    """The HelmChart that helm-controller makes for a HelmRelease, or else the source that it names."""
    if reference := release["spec"].get("chartRef"):
        return Name(reference["kind"], reference.get("namespace", release["metadata"]["namespace"]), reference["name"])
    return Name("HelmChart", source_of(release).namespace, "{namespace}-{name}".format(**release["metadata"]))


def is_suspended(item):
    return item["spec"].get("suspend", False)


def revision_of(source):
    """The revision of a source's or a chart's artifact, if there is one."""
    return (source or {}).get("status", {}).get("artifact", {}).get("revision")


def condition_of(item, kind="Ready"):
    conditions = item.get("status", {}).get("conditions", [])
    return next((each for each in conditions if each["type"] == kind), {"status": "", "reason": "", "message": ""})


def now():
    return f"{datetime.now(UTC):%Y-%m-%dT%H:%M:%SZ}"


def condition(kind, status, reason, message):
    return {"type": kind, "status": str(status), "reason": reason, "message": message, "lastTransitionTime": now()}


def failing(reason, message):
    """The conditions of an object that has failed, and that its controller will try again."""
    return condition("Reconciling", True, "ProgressingWithRetry", message), condition("Ready", False, reason, message)


def write_status(cluster, item, *conditions, **fields):
    generation = {"observedGeneration": item["metadata"]["generation"]}
    status = {"conditions": [each | generation for each in conditions], **generation, **fields}
    return cluster.call("PATCH", f"{Name.of(item).path}/status", {"status": status})


def applied_by(cluster, sync, kind):
    """The names of the objects of a kind that a Kustomization has applied, and that are not being deleted."""
    api_version, plural = API_OF[kind]
    items = cluster.call("GET", f"/apis/{api_version}/{plural}?labelSelector={APPLIER}={sync.name}")["items"]
    return [Name.of(item) for item in items if "deletionTimestamp" not in item["metadata"]]
