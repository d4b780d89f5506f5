"""One namespace's objects, indexed for the readers."""

import shlex
from collections import defaultdict
from collections.abc import Collection, Iterable, Sequence
from dataclasses import dataclass
from datetime import datetime, timedelta
from functools import cached_property

from msgspec.structs import replace

from gitgen.cluster import kueue, quiet_nodes
from gitgen.cluster.delays import Delay
from gitgen.cluster.events import Events
from gitgen.cluster.from_chart import FromChart
from gitgen.cluster.objects import Event, Job, Node, Owner, Pod
from gitgen.cluster.pods import PodFacts
from gitgen.cluster.source import ClusterObjects
from gitgen.cluster.whole_owners import as_owner
from gitgen.config.kinds import ApiKind
from gitgen.core.model import Outcome, State


@dataclass(frozen=True)
class Settings:
    """All that the judging of a namespace depends on, besides its objects and the chart."""

    namespace: str
    kinds: tuple[ApiKind, ...]  # besides Jobs and pods
    test_containers: Sequence[str]  # as gitgen.yaml names them
    stuck_after: timedelta
    context: str | None  # for the kubectl commands that gitgen prints
    with_details: bool  # also the times and places that no verdict needs


class NamespaceIndex:
    """The Jobs, pods, events and Kueue Workloads of one namespace, at one time."""

    def __init__(self, cluster_objects: ClusterObjects, settings: Settings, chart: FromChart | None = None) -> None:
        """With a `chart`, only its containers count as a pod's own. A webhook may have added others even to a Job."""
        namespace = settings.namespace
        self.settings = settings
        self.clock_reads = 0  # how often `now` was asked for
        self.engines = cluster_objects.engines
        self.kubectl = _kubectl(settings.context, namespace)
        self.jobs = cluster_objects.of("Job", Job, namespace)
        if chart:
            self.jobs = [_as_in_the_chart(job, chart) for job in self.jobs]
        self.events = Events(cluster_objects.of("Event", Event, namespace), self.jobs)
        self.knows_queues = "Workload" in cluster_objects.objects
        self.queued = kueue.by_name_and_uid(cluster_objects.of("Workload", Owner, namespace))
        self._cluster_objects = cluster_objects
        self._chart = chart
        self._pods: dict[str, list[Pod]] = defaultdict(list)  # by their controller's uid, or ""
        for pod in cluster_objects.of("Pod", Pod, namespace):
            owner = pod.metadata.controller
            self._pods[owner.uid if owner else ""].append(pod)

    @property
    def now(self) -> datetime:
        """When the objects were read."""
        self.clock_reads += 1
        return self._cluster_objects.now

    @property
    def surroundings(self) -> object:
        """All that a workload is judged from besides its own objects and the time, for comparing two looks."""
        return self.settings, self._chart, self.engines, self.knows_queues, self.quiet_nodes

    def owners(self, kind: ApiKind) -> list[Owner]:
        return [as_owner(item, kind) for item in self._cluster_objects.of(kind.full, Owner, self.settings.namespace)]

    def pods_of(self, owner_uid: str) -> Sequence[Pod]:
        return self._pods.get(owner_uid, ())

    @property
    def bare_pods(self) -> Sequence[Pod]:
        """The pods that no controller manages."""
        return self.pods_of("")

    def facts_of(self, pods: Iterable[Pod], template: Collection[str] = ()) -> list[PodFacts]:
        """The facts of some pods. `template` names the containers that their owner gave them."""
        configured = self.settings.test_containers
        return [PodFacts(pod, template or self._charts_containers(pod), configured, self.events) for pod in pods]

    def _charts_containers(self, pod: Pod) -> Collection[str]:
        return self._chart.own_part(pod.spec).container_names if self._chart else ()

    @cached_property
    def quiet_nodes(self) -> dict[str, datetime]:
        """By name, since when each node has not reported, of those for which that is known."""
        nodes = self._cluster_objects.of("Node", Node, "")
        return quiet_nodes.quiet_since(nodes, self._cluster_objects.of("Pod", Pod, self.settings.namespace))

    def is_overdue(self, since: datetime | None) -> bool:
        """Whether what began at this time has lasted long enough to be stuck."""
        return since is not None and self.now - since >= self.settings.stuck_after

    def waiting_or_stuck(self, delay: Delay, since: datetime | None) -> Outcome:
        if self.is_overdue(since):
            return Outcome(State.STUCK, delay.reason, delay.cause, container=delay.container)
        return Outcome(State.WAITING, delay.reason)


def _as_in_the_chart(job: Job, chart: FromChart) -> Job:
    template = replace(job.spec.template, spec=chart.own_part(job.spec.template.spec))
    return replace(job, spec=replace(job.spec, template=template))


def _kubectl(context: str | None, namespace: str) -> str:
    """The start of a kubectl command for this namespace."""
    if context:
        return f"kubectl --context {shlex.quote(context)} -n {namespace}"
    return f"kubectl -n {namespace}"
