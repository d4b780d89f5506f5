"""One namespace's objects, indexed for the readers."""

from collections import defaultdict
from collections.abc import Collection, Iterable
from datetime import datetime

from gitgen.cluster.events import Events
from gitgen.cluster.objects import Event, Job, Metadata, Owner, Pod
from gitgen.cluster.pods import PodFacts
from gitgen.cluster.source import ClusterObjects, Query
from gitgen.config.schema import ReleaseConfig
from gitgen.core.durations import parse_duration
from gitgen.core.model import Cause, Frozen, Outcome, State

_FLUX_NAME = "helm.toolkit.fluxcd.io/name"
_FLUX_NAMESPACE = "helm.toolkit.fluxcd.io/namespace"
_ARGO_INSTANCE = "argocd.argoproj.io/instance"
_INSTANCE = "app.kubernetes.io/instance"
_QUEUED_UID = "kueue.x-k8s.io/job-uid"
# A snapshot has to keep these, or its objects would belong to nothing.
OWNER_LABELS = (_FLUX_NAME, _FLUX_NAMESPACE, _ARGO_INSTANCE, _INSTANCE, _QUEUED_UID)


class ExpectedGroup(Frozen, frozen=True):
    labels: dict[str, str]
    marks: tuple[str, ...]
    pods: tuple[str, ...]


class FromChart(Frozen, frozen=True):
    """What a render adds, where the cluster alone cannot tell."""

    containers: frozenset[str] = frozenset()
    groups: dict[str, ExpectedGroup] = {}  # noqa: RUF012 (msgspec copies it)


def marks_of(metadata: Metadata) -> tuple[str, ...]:
    notes, marks = metadata.annotations, []
    if notes.helm_name:
        marks.append(f"helm:{notes.helm_namespace or metadata.namespace}/{notes.helm_name}")
    if name := metadata.label(_FLUX_NAME):
        marks.append(f"flux:{metadata.label(_FLUX_NAMESPACE)}/{name}")
    if notes.tracking_id:
        # A copy of a Job carries an id that names the original.
        own = notes.tracking_id.endswith(f"/{metadata.name}")
        marks.append(f"argo:{notes.tracking_id.partition(':')[0]}" if own else "copy")
    instance = metadata.label(_ARGO_INSTANCE) or metadata.label(_INSTANCE)
    return tuple(marks) or ((f"instance:{instance}",) if instance else ())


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
            uids = [item.metadata.label(_QUEUED_UID), *(o.uid for o in item.metadata.owner_references)]
            self.queued.update(dict.fromkeys(filter(None, (item.metadata.name, *uids)), item))

    def facts_of(self, pods: Iterable[Pod], template: Collection[str] = ()) -> list[PodFacts]:
        found = [PodFacts(pod, template or self.from_chart.containers, self._configured, self.events) for pod in pods]
        self.needs_render |= not template and not all(pod.certain for pod in found)
        return found

    def is_overdue(self, since: datetime | None) -> bool:
        return since is not None and self.now - since >= self.stuck_after

    def waiting_or_stuck(self, cause: Cause, reason: str, since: datetime | None) -> Outcome:
        return Outcome(State.STUCK, reason, cause) if self.is_overdue(since) else Outcome(State.WAITING, reason)
