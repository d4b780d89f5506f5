"""Where the API server serves each thing that gitgen reads."""

from collections.abc import Iterable
from urllib.parse import quote

from gitgen.cluster.engine import EngineKind
from gitgen.config.kinds import ApiKind

NODES = "/api/v1/nodes"
_KUEUE_VERSIONS = ("kueue.x-k8s.io/v1beta2", "kueue.x-k8s.io/v1beta1")


def in_namespace(api_version: str, namespace: str, *names: str) -> str:
    """The path of a namespace, or of what lies under it."""
    root = "api" if api_version == "v1" else "apis"
    quoted = [quote(name, safe="") for name in (namespace, *names)]
    return "/".join(["", root, api_version, "namespaces", *quoted])


def of_workloads(namespace: str, kinds: Iterable[ApiKind]) -> dict[str, str]:
    """The path of Jobs, of pods and of each of these kinds, by the kind's full name."""
    paths = {"Job": in_namespace("batch/v1", namespace, "jobs"), "Pod": in_namespace("v1", namespace, "pods")}
    for kind in kinds:
        paths[kind.full] = in_namespace(kind.api_version, namespace, kind.resource)
    return paths


def of_events(namespace: str) -> str:
    return in_namespace("v1", namespace, "events")


def of_engine_kind(kind: EngineKind, namespace: str) -> list[str]:
    """The paths of one kind of an engine's objects, newest API version first."""
    return [in_namespace(version, namespace, kind.plural) for version in kind.api_versions]


def of_kueue_workloads(namespace: str) -> list[str]:
    """The paths of Kueue's Workloads, newest API version first."""
    return [in_namespace(version, namespace, "workloads") for version in _KUEUE_VERSIONS]


def of_priorities(namespace: str) -> dict[str, list[str]]:
    """The paths of the priority classes and Kueue's queues, by kind, newest API version first."""
    return {
        "PriorityClass": ["/apis/scheduling.k8s.io/v1/priorityclasses"],
        "WorkloadPriorityClass": [f"/apis/{version}/workloadpriorityclasses" for version in _KUEUE_VERSIONS],
        "ClusterQueue": [f"/apis/{version}/clusterqueues" for version in _KUEUE_VERSIONS],
        "LocalQueue": [in_namespace(version, namespace, "localqueues") for version in _KUEUE_VERSIONS],
    }
