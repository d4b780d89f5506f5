"""What each kind of workload tells the table of evidence."""

import shlex
from abc import ABC, abstractmethod
from collections.abc import Sequence
from datetime import datetime, timedelta

from gitgen.cluster import kueue
from gitgen.cluster.metadata import Metadata
from gitgen.cluster.namespace_index import NamespaceIndex
from gitgen.cluster.objects import Condition, Event, Owner
from gitgen.cluster.pods import PodFacts
from gitgen.core.model import QUEUE_LABEL, Outcome


class Facts(ABC):
    kind: str
    over: Condition | None = None  # its controller's word that it has ended, well or not
    suspended = False
    stop_verb = "suspended"
    ttl: int | None = None
    started: datetime | None = None
    final = False  # nothing would replace a pod that fails now
    limits_restarts = True
    pause = timedelta()  # how long its controller may wait before the next pod
    remark = ""  # said beside "running"

    def __init__(self, index: NamespaceIndex, metadata: Metadata, pods: list[PodFacts], queued: Owner | None) -> None:
        self.index, self.metadata, self.pods, self.queued = index, metadata, pods, queued
        self.live = [pod for pod in pods if pod.alive]

    @abstractmethod
    def has_passed(self) -> bool:
        """Its tests all ended well, and before anything told them to stop."""

    @abstractmethod
    def ending(self) -> Outcome | None:
        """How it ended without passing, or None while it can still go on."""

    @property
    @abstractmethod
    def size(self) -> int:
        """How many workers run at once."""

    @property
    @abstractmethod
    def _stop_arguments(self) -> list[str]:
        """For kubectl, one command each."""

    @property
    def name(self) -> str:
        return self.metadata.name

    @property
    def ended(self) -> datetime | None:
        return self.over.last_transition_time if self.over else None

    @property
    def leaving(self) -> bool:
        return self.metadata.leaving

    @property
    def uids(self) -> tuple[str, ...]:
        return (self.metadata.uid,)

    @property
    def events(self) -> Sequence[Event]:
        return self.index.events.of(self.metadata.uid)

    @property
    def queue(self) -> str | None:
        return self.metadata.label(QUEUE_LABEL)

    @property
    def last_activity(self) -> datetime | None:
        times = (self.metadata.creation_timestamp, self.started, *(pod.last_activity for pod in self.pods))
        return max(filter(None, times), default=None)

    @property
    def stop_command(self) -> str:
        context = self.index.query.context
        kubectl = f"kubectl {f'--context {shlex.quote(context)} ' if context else ''}-n {self.index.namespace}"
        return " && ".join(f"{kubectl} {arguments}" for arguments in self._stop_arguments)

    @property
    def _deactivation(self) -> str | None:
        """Kueue would resume what is merely suspended."""
        patch = """--type=merge -p '{"spec":{"active":false}}'"""
        return f"patch {kueue.RESOURCE} {self.queued.metadata.name} {patch}" if self.queued else None
