"""From JSON to the types that hold only what gitgen reads."""

from typing import Any

import msgspec

from gitgen.cluster import kinds
from gitgen.cluster.engine import Engines
from gitgen.cluster.metadata import ANNOTATIONS_READ, VANISHED, Annotations, Object, Time
from gitgen.cluster.objects import Event, Job, Owner, Pod
from gitgen.cluster.priority_objects import PriorityClass, Queue
from gitgen.cluster.whole_objects import GeneratedRelease, Manifest, Spec, generated_kind

_SHAPES: dict[str, type[Object]] = {
    "Job": Job,
    "Pod": Pod,
    "Event": Event,
    "Spec": Spec,
    "Namespace": Object,
    "PriorityClass": PriorityClass,
    "WorkloadPriorityClass": PriorityClass,
    "LocalQueue": Queue,
    "ClusterQueue": Queue,
}


class Decoder:
    """Decodes objects of any kind, the engines' own included."""

    def __init__(self, engines: Engines) -> None:
        self._annotation_types: dict[str, Any] = dict.fromkeys([*engines.annotations, *ANNOTATIONS_READ], str)
        self._annotation_types[VANISHED] = Time
        self._shapes = dict(_SHAPES)
        for reader in kinds.READERS:
            self._shapes[reader.kind_name] = reader.shape
        for kind in engines.kinds.values():
            self._shapes[kind.kind] = kind.shape
        for engine in engines.with_generators:
            self._shapes[generated_kind(engine.kind)] = GeneratedRelease

    def shape_of(self, kind: str) -> type[Object]:
        """The type that holds an object of this kind."""
        return self._shapes.get(kind, Owner)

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
