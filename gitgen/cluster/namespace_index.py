"""One namespace's objects, indexed for the readers."""

from collections import defaultdict
from collections.abc import Collection, Iterable
from datetime import datetime

from gitgen.cluster import forward, kueue
from gitgen.cluster.events import Events
from gitgen.cluster.metadata import Metadata
from gitgen.cluster.objects import Event, Job, Owner, Pod
from gitgen.cluster.pods import PodFacts
from gitgen.cluster.source import ClusterObjects, Query
from gitgen.config.schema import ReleaseConfig
from gitgen.core.durations import parse_duration
from gitgen.core.model import Cause, Frozen, Outcome, State


class ExpectedGroup(Frozen, frozen=True):
    labels: dict[str, str]
    marks: tuple[str, ...]
    pods: tuple[str, ...]


class FromChart(Frozen, frozen=True):
    """What a render adds, where the cluster alone cannot tell."""

    containers: frozenset[str] = frozenset()
    groups: dict[str, ExpectedGroup] = {}  # noqa: RUF012 (msgspec copies it)


def marks_of(metadata: Metadata) -> tuple[str, ...]:  # FORWARD
    return forward.completed(()).marks_of(metadata)


class NamespaceIndex:
    def __init__(self, contents: ClusterObjects, query: Query, config: ReleaseConfig, from_chart: FromChart) -> None:
        self.contents, self.query, self.from_chart, self.kinds = contents, query, from_chart, config.known_kinds
        self.now, self.stuck_after = contents.now, parse_duration(config.policy.stuck_after)
        self.namespace = namespace = query.namespace
        self.needs_render = False
        self._configured = config.scenarios.containers
        self.jobs = contents.of("Job", Job, namespace)
        self.events = Events(contents.of("Event", Event, namespace), self.jobs)
        self.pods: dict[str, list[Pod]] = defaultdict(list)  # by their owner's uid, or ""
        for pod in contents.of("Pod", Pod, namespace):
            owner = pod.metadata.controller
            self.pods[owner.uid if owner else ""].append(pod)
        self.knows_queues = "Workload" in contents.objects
        self.queued: dict[str, Owner] = {}  # Kueue's Workloads, by their names and by the uids that they stand for
        for item in sorted(contents.of("Workload", Owner, namespace), key=lambda w: str(w.metadata.creation_timestamp)):
            uids = [item.metadata.label(kueue.JOB_UID_LABEL), *(o.uid for o in item.metadata.owner_references)]
            self.queued.update(dict.fromkeys(filter(None, (item.metadata.name, *uids)), item))

    def facts_of(self, pods: Iterable[Pod], template: Collection[str] = ()) -> list[PodFacts]:
        found = [PodFacts(pod, template or self.from_chart.containers, self._configured, self.events) for pod in pods]
        self.needs_render |= not template and not all(pod.certain for pod in found)
        return found

    def is_overdue(self, since: datetime | None) -> bool:
        return since is not None and self.now - since >= self.stuck_after

    def waiting_or_stuck(self, cause: Cause, reason: str, since: datetime | None) -> Outcome:
        return Outcome(State.STUCK, reason, cause) if self.is_overdue(since) else Outcome(State.WAITING, reason)
