"""What an engine tells this package about itself.

Nothing here knows Flux or Argo CD. Each engine fills in an EngineResource, and a source is opened with all of them.
"""

from collections.abc import Callable
from dataclasses import dataclass
from enum import Enum, auto
from typing import Self

from gitgen.cluster.metadata import Metadata, Object
from gitgen.cluster.whole_objects import ObjectName
from gitgen.core.model import RETRY_LABEL, Sync
from gitgen.core.troubles import Trouble

MarksOf = Callable[[Metadata], tuple[str, ...]]


class Unread(Enum):
    """Why an engine's object could not be had."""

    ABSENT = auto()  # the cluster has no such object
    FORBIDDEN = auto()
    NOT_IN_DUMP = auto()  # which does not show that the cluster lacks it


class EngineObject(Object, frozen=True):
    """One of an engine's own objects.

    An engine subclasses it, and declares the fields that it reads. Snapshots keep every field that it declares.
    """

    @property
    def applier(self) -> ObjectName | None:
        """The Kustomization or parent Application that has marked this object as its own."""
        return None

    @property
    def source(self) -> ObjectName | None:
        """The object from which it gets its files or its chart."""
        return None

    @property
    def links(self) -> tuple[ObjectName, ...]:
        """The engine's other objects on which it depends. A snapshot keeps those too."""
        return tuple(name for name in (self.applier, self.source) if name)

    @property
    def prunes(self) -> bool:
        """Whether, as an applier, it deletes what git no longer holds."""
        return True

    def trouble(self, name: ObjectName) -> Trouble | None:
        """Why the object, which has this name, is not ready."""
        return None

    def without_errors(self) -> Self:
        """The same object for a snapshot, with every message emptied, since an engine's error can quote any value."""
        raise NotImplementedError


class LiveRelease(EngineObject, frozen=True):
    """An engine's own object for one release, without its values."""

    @property
    def attempt(self) -> int | None:
        """Its number, if it is a retry."""
        number = self.metadata.label(RETRY_LABEL) or ""
        return int(number) if number.isdecimal() else None

    def sync(self) -> Sync:
        """What it says of itself."""
        raise NotImplementedError


def _no_marks(_: Metadata) -> tuple[str, ...]:
    return ()


@dataclass(frozen=True)
class EngineKind:
    """Where the API server keeps one kind of an engine's objects."""

    kind: str
    plural: str
    api_versions: tuple[str, ...]  # newest first
    shape: type[EngineObject]  # what they are decoded into


@dataclass(frozen=True)
class EngineResource(EngineKind):
    """The kind of an engine's releases, and how to tell which of them a workload belongs to."""

    marks_of: MarksOf  # the releases that a workload's labels and annotations name
    weak_marks_of: MarksOf = _no_marks  # these count only where no engine's `marks_of` gives any
    labels: tuple[str, ...] = ()  # all that those two read; snapshots keep them
    annotations: tuple[str, ...] = ()  # likewise
    has_generators: bool = False  # some of its releases are made in the cluster, and git does not hold them
    further_kinds: tuple[EngineKind, ...] = ()  # its other objects, which are read one at a time and only on request


@dataclass(frozen=True)
class Engines:
    """Every engine that gitgen knows. One namespace, or one dump, can hold the objects of several."""

    resources: tuple[EngineResource, ...] = ()

    @property
    def kinds(self) -> dict[str, EngineKind]:
        """Every kind of their objects, by name."""
        return {kind.kind: kind for engine in self.resources for kind in (engine, *engine.further_kinds)}

    @property
    def labels(self) -> list[str]:
        return [label for engine in self.resources for label in engine.labels]

    @property
    def annotations(self) -> list[str]:
        return [annotation for engine in self.resources for annotation in engine.annotations]

    @property
    def with_generators(self) -> list[EngineResource]:
        return [engine for engine in self.resources if engine.has_generators]

    def marks_of(self, metadata: Metadata) -> tuple[str, ...]:
        """The marks by which an object's release is known."""
        marks: tuple[str, ...] = ()
        for engine in self.resources:
            marks += engine.marks_of(metadata)
        if marks:
            return marks
        for engine in self.resources:
            marks += engine.weak_marks_of(metadata)
        return marks
