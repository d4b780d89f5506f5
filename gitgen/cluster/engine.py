"""What an engine tells this package about itself.

Nothing here knows Flux or Argo CD. Each engine fills in an EngineResource, and a source is opened with all of them.
"""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Self

from gitgen.cluster.metadata import Metadata, Object
from gitgen.core.model import RETRY_LABEL, Sync

MarksOf = Callable[[Metadata], tuple[str, ...]]


class LiveRelease(Object, frozen=True):
    """An engine's own object for one release, without its values.

    An engine subclasses it, and declares the `status` that it reads. Snapshots keep every field that it declares.
    """

    @property
    def attempt(self) -> int | None:
        """Its number, if it is a retry."""
        number = self.metadata.label(RETRY_LABEL) or ""
        return int(number) if number.isdecimal() else None

    def sync(self) -> Sync:
        """What it says of itself."""
        raise NotImplementedError

    def without_errors(self) -> Self:
        """The same object for a snapshot, with every message emptied, since an engine's error can quote any value."""
        raise NotImplementedError


def _no_marks(_: Metadata) -> tuple[str, ...]:
    return ()


@dataclass(frozen=True)
class EngineResource:
    """Where the API server keeps an engine's releases, and how to tell which of them a workload belongs to."""

    kind: str
    plural: str
    api_versions: tuple[str, ...]  # newest first
    shape: type[LiveRelease]  # what its releases are decoded into
    marks_of: MarksOf  # the releases that a workload's labels and annotations name
    weak_marks_of: MarksOf = _no_marks  # these count only where no engine's `marks_of` gives any
    labels: tuple[str, ...] = ()  # all that those two read; snapshots keep them
    annotations: tuple[str, ...] = ()  # likewise
    has_generators: bool = False  # some of its releases are made in the cluster, and git does not hold them


@dataclass(frozen=True)
class Engines:
    """Every engine that gitgen knows. One namespace, or one dump, can hold the objects of several."""

    resources: tuple[EngineResource, ...] = ()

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
