"""What to read from a cluster, what was read, and the protocol of whatever reads it."""

import math
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field
from datetime import datetime, timedelta
from typing import Any, NamedTuple, Protocol, TypeVar

from gitgen.cluster.container_logs import LogName
from gitgen.cluster.engine import EngineObject, EngineResource, Engines, Unread
from gitgen.cluster.metadata import Object
from gitgen.cluster.objects import Owner
from gitgen.cluster.whole_objects import Manifest, ObjectName, Spec, Wanted
from gitgen.cluster.whole_owners import WholeOwner
from gitgen.config.kinds import ApiKind
from gitgen.core.kinds import BUILT_IN_WORKLOADS, bare_kind
from gitgen.core.model import Identity, Outcome, Usage

T = TypeVar("T", bound=Object)


@dataclass(frozen=True)
class Query:
    """What to read for one release."""

    engine: EngineResource
    base: Identity
    release: str
    namespace: str
    kinds: tuple[ApiKind, ...] = ()  # besides Jobs and pods
    everything: bool = False  # also the events and the times that no verdict needs
    events: bool = False  # even if no workload that is there calls for them
    context: str | None = None  # for the kubectl commands that gitgen prints
    kinds_are_certain: bool = True  # false if `kinds` holds all that the release might use, for lack of a render
    listed_kinds: frozenset[str] = frozenset()  # those of `kinds` that gitgen.yaml asks for, by full name
    stuck_after: timedelta = timedelta()  # a pod that has not been ready for this long is worth a look at its node

    def can_do_without(self, kind: str) -> bool:
        """Whether it is no error if the cluster does not serve a kind of workload, or forbids reading it."""
        return kind not in BUILT_IN_WORKLOADS and kind not in self.listed_kinds


@dataclass
class ClusterObjects:
    """What was read from a cluster or a dump."""

    now: datetime
    objects: dict[str, list[Any]] = field(default_factory=dict)  # by kind, with its group if it is a workload's
    logs: dict[str, str] = field(default_factory=dict)  # by `container_key`
    usage: tuple[Usage, ...] = ()
    signatures: dict[str, str] = field(default_factory=dict)  # by the same key, of messages that a snapshot lacks
    quiet: dict[str, bool] = field(default_factory=dict)  # by `QuietFor.key`, the answers that a snapshot keeps
    engines: Engines = field(default_factory=Engines)  # those whose marks the objects were read with
    forbidden_kinds: frozenset[str] = frozenset()  # of workloads, which may be there all the same
    current_at: datetime | None = None  # when the streams that gave them were last known to be current, if any did

    def of(self, kind: str, _type: type[T], namespace: str) -> list[T]:
        """The objects of a kind that are in this namespace, or in none."""
        return [item for item in self.all_of(kind) if item.metadata.namespace in (namespace, "")]

    def all_of(self, kind: str) -> list[Any]:
        """The objects of a kind, in any namespace."""
        if kind in self.objects:
            return self.objects[kind]
        # An older snapshot names a custom kind without its group.
        return [item for item in self.objects.get(bare_kind(kind), ()) if isinstance(item, Owner | WholeOwner)]

    def add(self, other: "ClusterObjects") -> None:
        """Take in another's objects, each in the place of any earlier state of it."""
        for kind, items in other.objects.items():
            self.objects[kind] = without_repeats([*self.objects.get(kind, ()), *items])
        self.forbidden_kinds |= other.forbidden_kinds
        self.current_at = min(filter(None, [self.current_at, other.current_at]), default=None)

    def log_of(self, name: LogName) -> str | None:
        return self.logs.get(_key_of_container(name.namespace, name.pod, name.container))


def container_key(namespace: str, outcome: Outcome) -> str:
    """The key of the container that decided an outcome, among logs and signatures."""
    return _key_of_container(namespace, outcome.pod, outcome.container)


def _key_of_container(namespace: str, pod: str | None, container: str | None) -> str:
    return f"{namespace}/{pod}/{container}"


def key_of(item: Object) -> tuple[str, str, str]:
    """What tells an object from all others of its kind, and orders them."""
    return item.metadata.namespace, item.metadata.name, item.metadata.uid


def without_repeats(items: Iterable[T]) -> list[T]:
    """The last state of each of some objects of one kind."""
    latest = {}
    for item in items:
        # Specs stand for objects of several kinds.
        stands_for = item.of if isinstance(item, Spec) else None
        latest[key_of(item), stands_for] = item
    return list(latest.values())


def names_owned_by(items: Iterable[Object], owner_name: str) -> list[str]:
    """The names of the objects that have an owner of this name."""
    names = []
    for item in items:
        if any(owner.name == owner_name for owner in item.metadata.owner_references):
            names.append(item.metadata.name)
    return sorted(names)


class QuietFor(NamedTuple):
    """The question whether a container's log has been quiet for this long."""

    namespace: str
    pod: str
    container: str
    period: timedelta

    @property
    def seconds(self) -> int:
        return math.ceil(self.period.total_seconds())

    @property
    def key(self) -> str:
        """What a snapshot keeps the answer under."""
        return f"{self.namespace}/{self.pod}/{self.container}/{self.seconds}s"


class Source(Protocol):
    """A live cluster or a dump."""

    def read(self, query: Query) -> ClusterObjects:
        """A release's own objects, and the workloads and pods of its namespace."""

    def engine_object(self, name: ObjectName) -> EngineObject | Unread:
        """One of an engine's objects, such as a source or a parent, or else why it cannot be had."""

    def generated_release(self, namespace: str, name: str) -> Manifest | None:
        """A release that a generator has made, as git would hold it."""

    def made_by(self, namespace: str, generator: str) -> list[str]:
        """The names of the releases that a generator has made."""

    def log(self, name: LogName) -> str | None:
        """The end of a container's log, if it can be had."""

    def is_quiet(self, question: QuietFor) -> bool | None:
        """Whether a running container has logged nothing for a while. None if its log cannot be read."""

    def specs(self, query: Query, wanted: Sequence[Wanted]) -> dict[Wanted, Manifest]:
        """The labels and whole spec of each that can be had. A snapshot gives digests for what may be secret."""

    def priorities(self, namespace: str) -> ClusterObjects:
        """The priority classes and Kueue's queues, as far as they can be read."""

    def refresh(self) -> None:
        """Forget what was read, so that the next read is new."""
