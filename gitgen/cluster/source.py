"""What to read from a cluster, and what was read."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from datetime import datetime
from typing import Any, Protocol, TypeVar

from gitgen.cluster.objects import (
    EngineObject,
    Event,
    GeneratedApplication,
    Job,
    Object,
    Owner,
    Pod,
    PriorityClass,
    Queue,
    Spec,
)
from gitgen.config.schema import Kind
from gitgen.core.model import Identity, Outcome, Usage

T = TypeVar("T", bound=Object)
_TYPES: dict[str, type[Object]] = {
    "Job": Job,
    "Pod": Pod,
    "Event": Event,
    "Spec": Spec,
    "Namespace": Object,
    "PriorityClass": PriorityClass,
    "WorkloadPriorityClass": PriorityClass,
    "LocalQueue": Queue,
    "ClusterQueue": Queue,
    "HelmRelease": EngineObject,
    "Application": EngineObject,
    "GeneratedApplication": GeneratedApplication,
}


def type_of(kind: str) -> type[Object]:
    return _TYPES.get(kind, Owner)


@dataclass(frozen=True)
class EngineResource:
    """Where the API server keeps an engine's releases."""

    kind: str
    plural: str
    api_versions: tuple[str, ...]  # newest first


@dataclass(frozen=True)
class Query:
    engine: EngineResource
    base: Identity
    release: str
    namespace: str
    kinds: tuple[Kind, ...] = ()
    everything: bool = False  # also the events and the times that no verdict needs
    events: bool = False  # even if no workload that is there calls for them
    context: str | None = None  # for the kubectl commands that gitgen prints


@dataclass(frozen=True)
class Wanted:
    """An object whose whole spec is needed."""

    kind: str
    namespace: str
    name: str
    uid: str | None = None
    label: tuple[str, str] | None = None  # one that it has, by which many can be listed at once


def labels_and_spec(kind: str, item: dict[str, Any]) -> dict[str, Any]:
    metadata = {key: value for key, value in item["metadata"].items() if key in ("name", "namespace", "uid", "labels")}
    return {"kind": kind, "metadata": metadata, "spec": item.get("spec") or {}}


@dataclass
class ClusterObjects:
    now: datetime
    objects: dict[str, list[Any]] = field(default_factory=dict)  # by kind
    logs: dict[str, str] = field(default_factory=dict)  # by namespace/pod/container
    usage: tuple[Usage, ...] = ()
    signatures: dict[str, str] = field(default_factory=dict)  # by the same key, of messages that a snapshot lacks

    def of(self, kind: str, _type: type[T], namespace: str) -> list[T]:
        return [item for item in self.objects.get(kind, ()) if item.metadata.namespace in (namespace, "")]

    def add(self, other: "ClusterObjects") -> None:
        for kind, items in other.objects.items():
            self.objects[kind] = list(
                {
                    (key_of(item), getattr(item, "of", "")): item for item in (*self.objects.get(kind, ()), *items)
                }.values()
            )


def container_key(namespace: str, outcome: Outcome) -> str:
    """The key of the container that decided an outcome, among logs and signatures."""
    return f"{namespace}/{outcome.pod}/{outcome.container}"


def key_of(item: Object) -> tuple[str, str, str]:
    return item.metadata.namespace, item.metadata.name, item.metadata.uid


class Source(Protocol):
    """A live cluster or a dump."""

    def read(self, query: Query) -> ClusterObjects: ...

    def application(self, namespace: str, name: str) -> dict[str, Any] | None: ...

    def made_by(self, namespace: str, generator: str) -> list[str]:
        """The names of the Applications that an ApplicationSet has made."""

    def log(self, namespace: str, pod: str, container: str) -> str | None: ...

    def specs(self, query: Query, wanted: Sequence[Wanted]) -> dict[Wanted, dict[str, Any]]:
        """The labels and whole spec of each that can be had. A snapshot gives digests for what may be secret."""

    def priorities(self, namespace: str) -> ClusterObjects:
        """The priority classes and Kueue's queues, as far as they can be read."""

    def refresh(self) -> None:
        """Forget what was read, so that the next read is new."""


def owned_by(items: Sequence[Object], owner: str) -> list[str]:
    return sorted(item.metadata.name for item in items if any(o.name == owner for o in item.metadata.owner_references))


def generated(application: dict[str, Any]) -> dict[str, Any]:
    """An Application from the cluster, as git would hold it."""
    metadata = application.get("metadata", {})
    kept = {key: metadata[key] for key in ("name", "namespace", "labels") if key in metadata}
    annotations = {k: v for k, v in (metadata.get("annotations") or {}).items() if "last-applied" not in k}
    return {
        "apiVersion": application.get("apiVersion"),
        "kind": "Application",
        "metadata": {**kept, "annotations": annotations} if annotations else kept,
        "spec": application.get("spec", {}),
    }
