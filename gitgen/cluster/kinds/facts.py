"""What each kind of workload tells the table of evidence."""

from abc import ABC, abstractmethod
from collections.abc import Sequence
from datetime import datetime, timedelta

from gitgen.cluster.metadata import Metadata
from gitgen.cluster.namespace_index import NamespaceIndex
from gitgen.cluster.objects import MULTIKUEUE, Condition, Event, Owner, PodSpec
from gitgen.cluster.pods import PodFacts
from gitgen.cluster.times import latest
from gitgen.core.model import QUEUE_LABEL, Outcome, State


class Facts(ABC):
    """One top-level workload with its pods.

    A kind supplies the four abstract members, and sets `kind` and whichever of the defaults below do not hold for it.
    """

    kind: str  # as messages name it
    full_kind: str | None = None  # with its group, if it is a custom kind
    managed_by: str | None = None  # the controller that it asks for, in the place of the usual one
    end_condition: Condition | None = None  # its controller's word that it has ended, well or not
    started: datetime | None = None
    suspended = False
    suspension_verb = "suspended"  # as in "someone suspended its Job"
    template: PodSpec | None = None  # of all its pods, if it has one
    ttl_seconds: int | None = None  # how long after its end its controller deletes it
    replaces_failed_pods = True  # its controller would replace a pod that failed now
    fails_with_a_pod = True  # a pod that is lost or dead for good decides, even if its controller has not said so
    limits_restarts = True  # its controller gives up on a container that keeps crashing
    backoff = timedelta()  # how long its controller may wait before the next pod
    remark = ""  # said beside "running"

    def __init__(self, index: NamespaceIndex, metadata: Metadata, pods: list[PodFacts], queued: Owner | None) -> None:
        """`queued` is the Workload that stands for it in Kueue."""
        self.index = index
        self.metadata = metadata
        self.pods = pods
        self.live_pods = [pod for pod in pods if pod.alive]
        self.queued = queued

    @abstractmethod
    def has_passed(self) -> bool:
        """Whether its tests all ended well, and before anything told them to stop."""

    @abstractmethod
    def ending(self) -> Outcome | None:
        """How it ended without passing, or None while it can still go on."""

    @property
    @abstractmethod
    def size(self) -> int:
        """How many workers run at once."""

    @abstractmethod
    def stop_arguments(self) -> list[str]:
        """The arguments of each kubectl command that it takes to stop it for good."""

    def own_objects(self) -> object:
        """Every object that it is judged from, for comparing two looks. With None, each look judges it anew."""
        return None

    def without_pods(self) -> Outcome | None:
        """What its status alone says while it has no live pod here, if that is nothing amiss."""
        return Outcome(State.WAITING, "its status shows no pod at work") if self.runs_elsewhere else None

    @property
    def runs_elsewhere(self) -> bool:
        """Whether MultiKueue runs it on another cluster, and copies only its status to this one."""
        return self.managed_by == MULTIKUEUE

    @property
    def name(self) -> str:
        return self.metadata.name

    @property
    def uids(self) -> tuple[str, ...]:
        return (self.metadata.uid,)

    @property
    def ended(self) -> datetime | None:
        return self.end_condition.last_transition_time if self.end_condition else None

    @property
    def deleted_at(self) -> datetime | None:
        """When the workload itself was deleted, whatever became of its pods."""
        return self.metadata.deletion_timestamp or self.metadata.vanished

    @property
    def leaving(self) -> bool:
        """Whether it is being deleted, or has gone."""
        return self.metadata.leaving

    @property
    def events(self) -> Sequence[Event]:
        return self.index.events.of(self.metadata.uid)

    @property
    def queue(self) -> str | None:
        """The name of the Kueue queue that it asks for."""
        return self.metadata.label(QUEUE_LABEL)

    @property
    def is_under_kueue(self) -> bool:
        return bool(self.queue or self.queued)

    @property
    def last_activity(self) -> datetime | None:
        """When it last showed that it is getting on."""
        of_pods = [pod.last_activity for pod in self.pods]
        return latest([self.metadata.creation_timestamp, self.started, *of_pods])

    @property
    def stop_command(self) -> str:
        """A shell command that stops it for good."""
        commands = [f"{self.index.kubectl} {arguments}" for arguments in self.stop_arguments()]
        return " && ".join(commands)
