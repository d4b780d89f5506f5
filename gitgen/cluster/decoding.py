"""From JSON to the types that hold only what gitgen reads."""

from typing import Any

import msgspec

from gitgen.cluster import kinds
from gitgen.cluster.engine import Engines
from gitgen.cluster.metadata import ANNOTATIONS_READ, VANISHED, Annotations, Object, Time
from gitgen.cluster.objects import Event, Job, Node, Owner, Pod
from gitgen.cluster.priority_objects import PriorityClass, Queue
from gitgen.cluster.whole_objects import GeneratedRelease, Manifest, Spec, generated_kind
from gitgen.cluster.whole_owners import WholeOwner
from gitgen.core.kinds import bare_kind, full_kind

_SHAPES: dict[str, type[Object]] = {
    "Job": Job,
    "Pod": Pod,
    "Event": Event,
    "Node": Node,
    "Workload": Owner,
    "Spec": Spec,
    "Namespace": Object,
    "PriorityClass": PriorityClass,
    "WorkloadPriorityClass": PriorityClass,
    "LocalQueue": Queue,
    "ClusterQueue": Queue,
}
_WITHOUT_GROUP = (
    "Event.events.k8s.io",
    "PriorityClass.scheduling.k8s.io",
    *(f"{kind}.kueue.x-k8s.io" for kind in ("Workload", "WorkloadPriorityClass", "LocalQueue", "ClusterQueue")),
)
_READ_BEFORE_GROUPS = "Workflow.argoproj.io"  # so older snapshots hold it under its bare name


class Decoder:
    """Decodes objects of any kind, the engines' own included."""

    def __init__(self, engines: Engines) -> None:
        self._annotation_types: dict[str, Any] = dict.fromkeys([*engines.annotations, *ANNOTATIONS_READ], str)
        self._annotation_types[VANISHED] = Time
        self._shapes = dict(_SHAPES)
        for reader in kinds.READERS:
            self._shapes[reader.reads] = reader.shape
            if reader.reads == _READ_BEFORE_GROUPS:
                self._shapes[bare_kind(reader.reads)] = reader.shape
        self._without_group = set(_WITHOUT_GROUP)
        for kind in engines.kinds.values():
            self._without_group.update(full_kind(version, kind.kind) for version in kind.api_versions)
            self._shapes[kind.kind] = kind.shape
        for engine in engines.with_generators:
            self._shapes[generated_kind(engine.kind)] = GeneratedRelease

    def kind_of(self, api_version: str, kind: str) -> str:
        """The name under which objects of a kind are kept. Only the few kinds that gitgen always reads lack a group."""
        full = full_kind(api_version, kind)
        return kind if full in self._without_group else full

    def shape_of(self, kind: str) -> type[Object]:
        """The type that holds an object of this kind."""
        return self._shapes.get(kind, WholeOwner)

    def from_json(self, kind: str, text: msgspec.Raw) -> Object:
        return msgspec.json.decode(text, type=self.shape_of(kind), dec_hook=self.keep_annotations)

    def from_manifest(self, kind: str, manifest: Manifest) -> Object:
        return msgspec.convert(manifest, self.shape_of(kind), dec_hook=self.keep_annotations)

    def keep_annotations(self, _: type, annotations: Any) -> Annotations:
        """Pick out the annotations that gitgen reads, as msgspec's `dec_hook`. Any other may hold a secret."""
        if not isinstance(annotations, dict):
            raise TypeError("Expected `object`")
        kept = Annotations()
        for name, wanted_type in self._annotation_types.items():
            if name in annotations and annotations[name] is not None:
                kept[name] = msgspec.convert(annotations[name], wanted_type)
        return kept
