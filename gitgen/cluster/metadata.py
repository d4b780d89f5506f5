"""What every Kubernetes object has in common, as far as gitgen reads it."""

from datetime import datetime
from typing import Annotated, Any

from msgspec import Meta, Struct
from msgspec.structs import replace

Time = Annotated[datetime, Meta(tz=True)]

DEFAULT_CONTAINER = "kubectl.kubernetes.io/default-container"
COMPLETION_INDEX = "batch.kubernetes.io/job-completion-index"
INDEXES = "gitgen/indexes"  # on a Job that runs one index: all those that its scenario runs
GROUP_NAME = "kueue.x-k8s.io/pod-group-name"
GROUP_SIZE = "kueue.x-k8s.io/pod-group-total-count"
RETRIABLE_IN_GROUP = "kueue.x-k8s.io/retriable-in-group"
VANISHED = "gitgen/vanished"  # `watch` puts it on what it remembers
ENDED_FIRST = "gitgen/ended-first"  # and this on a pod that it saw both before and after a stop
# Decoding drops every annotation but these and the engines' own.
ANNOTATIONS_READ = (
    DEFAULT_CONTAINER,
    COMPLETION_INDEX,
    INDEXES,
    GROUP_NAME,
    GROUP_SIZE,
    RETRIABLE_IN_GROUP,
    VANISHED,
    ENDED_FIRST,
)


class Part(Struct, rename="camel", omit_defaults=True, frozen=True, gc=False):
    """A part of an object. Decoding drops every field that it does not declare."""


class Annotations(dict[str, Any]):
    """The few annotations that gitgen reads. Each is text, apart from VANISHED, which is a time.

    It is a type of its own so that msgspec leaves its decoding to `decoding.Decoder`.
    """

    __slots__ = ()


class Reference(Part, frozen=True):
    """An object's owner, or what an event is about."""

    kind: str = ""
    name: str = ""
    uid: str = ""
    controller: bool = False
    field_path: str = ""  # such as spec.containers{test}


class Metadata(Part, frozen=True):
    """An object's `metadata`."""

    name: str
    namespace: str = ""
    uid: str = ""
    creation_timestamp: Time | None = None
    deletion_timestamp: Time | None = None
    deletion_grace_period_seconds: int | None = None
    labels: dict[str, str] | None = None
    annotations: Annotations | None = None
    owner_references: tuple[Reference, ...] = ()

    def label(self, name: str) -> str | None:
        return self.labels.get(name) if self.labels else None

    def annotation(self, name: str) -> str | None:
        """The value of an annotation that ANNOTATIONS_READ or an engine lists."""
        return self.annotations.get(name) if self.annotations else None

    @property
    def controller(self) -> Reference | None:
        """The owner that manages it."""
        for owner in self.owner_references:
            if owner.controller:
                return owner
        return None

    @property
    def vanished(self) -> datetime | None:
        """When `watch` saw it go, if it is only remembered."""
        return self.annotations.get(VANISHED) if self.annotations else None

    @property
    def leaving(self) -> bool:
        """Whether it is being deleted, or has gone."""
        return bool(self.deletion_timestamp or self.vanished)

    @property
    def ended_first(self) -> set[str] | None:
        """The containers that `watch` saw end before their pod was stopped. None if it saw nothing before the stop."""
        names = self.annotation(ENDED_FIRST)
        return None if names is None else set(filter(None, names.split(",")))

    def annotated(self, name: str, value: str | datetime) -> "Metadata":
        """The same metadata, with one of gitgen's own annotations."""
        annotations = Annotations(self.annotations or {})
        annotations[name] = value
        return replace(self, annotations=annotations)


class Object(Part, frozen=True):
    """Any Kubernetes object."""

    metadata: Metadata
