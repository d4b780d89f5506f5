"""The parts of Kubernetes objects that gitgen reads.

Decoding into these types drops everything else. That is what makes large lists cheap, and what
keeps env values, arguments and last-applied annotations out of snapshots.
"""

from datetime import datetime
from typing import Annotated, Any

from msgspec import Meta, Struct, field

from gitgen.core.model import RETRY_LABEL

Time = Annotated[datetime, Meta(tz=True)]


class Part(Struct, rename="camel", omit_defaults=True, frozen=True, gc=False):
    pass


class Annotations(Part, frozen=True):
    helm_name: str | None = field(name="meta.helm.sh/release-name", default=None)
    helm_namespace: str | None = field(name="meta.helm.sh/release-namespace", default=None)
    tracking_id: str | None = field(name="argocd.argoproj.io/tracking-id", default=None)
    default_container: str | None = field(name="kubectl.kubernetes.io/default-container", default=None)
    completion_index: str | None = field(name="batch.kubernetes.io/job-completion-index", default=None)
    group_name: str | None = field(name="kueue.x-k8s.io/pod-group-name", default=None)
    group_size: str | None = field(name="kueue.x-k8s.io/pod-group-total-count", default=None)
    retriable: str | None = field(name="kueue.x-k8s.io/retriable-in-group", default=None)
    vanished: Time | None = field(name="gitgen/vanished", default=None)


class Reference(Part, frozen=True):
    kind: str = ""
    name: str = ""
    uid: str = ""
    controller: bool = False


class Metadata(Part, frozen=True):
    name: str
    namespace: str = ""
    uid: str = ""
    creation_timestamp: Time | None = None
    deletion_timestamp: Time | None = None
    deletion_grace_period_seconds: int | None = None
    labels: dict[str, str] | None = None
    annotations: Annotations = Annotations()
    owner_references: tuple[Reference, ...] = ()

    @property
    def controller(self) -> Reference | None:
        return next((owner for owner in self.owner_references if owner.controller), None)

    @property
    def leaving(self) -> bool:
        return bool(self.deletion_timestamp or self.annotations.vanished)

    def label(self, name: str) -> str | None:
        return self.labels.get(name) if self.labels else None


class Condition(Part, frozen=True):
    type: str
    status: str
    reason: str | None = None
    message: str | None = None
    last_transition_time: Time | None = None


class Status(Part, frozen=True):
    conditions: tuple[Condition, ...] | None = None
    start_time: Time | None = None

    def condition(self, *types: str, status: str = "True") -> Condition | None:
        return next((c for c in self.conditions or () if c.type in types and c.status == status), None)


class Container(Part, frozen=True):
    name: str
    restart_policy: str | None = None


class PodSpec(Part, frozen=True):
    containers: tuple[Container, ...] = ()
    init_containers: tuple[Container, ...] = ()
    restart_policy: str | None = None
    priority: int | None = None
    node_name: str | None = None


class Phase(Part, frozen=True):
    exit_code: int | None = None
    reason: str | None = None
    message: str | None = None
    started_at: Time | None = None
    finished_at: Time | None = None


class ContainerState(Part, frozen=True):
    waiting: Phase | None = None
    running: Phase | None = None
    terminated: Phase | None = None


class ContainerStatus(Part, frozen=True):
    name: str
    state: ContainerState = ContainerState()
    last_state: ContainerState = ContainerState()
    image: str | None = None
    image_id: str | None = field(name="imageID", default=None)


class PodStatus(Status, frozen=True):
    phase: str = "Pending"
    reason: str | None = None
    message: str | None = None
    container_statuses: tuple[ContainerStatus, ...] = ()
    init_container_statuses: tuple[ContainerStatus, ...] = ()


class Object(Part, frozen=True):
    metadata: Metadata


class Pod(Object, frozen=True):
    spec: PodSpec = PodSpec()
    status: PodStatus = PodStatus()


class PodTemplate(Part, frozen=True):
    spec: PodSpec = PodSpec()


class JobSpec(Part, frozen=True):
    suspend: bool = False
    parallelism: int = 1
    completions: int | None = None
    backoff_limit: int = 6
    completion_mode: str | None = None
    ttl_seconds_after_finished: int | None = None
    template: PodTemplate = PodTemplate()


class JobStatus(Status, frozen=True):
    active: int = 0
    failed: int = 0
    succeeded: int = 0
    completed_indexes: str | None = None
    failed_indexes: str | None = None


class Job(Object, frozen=True):
    spec: JobSpec = JobSpec()
    status: JobStatus = JobStatus()


class EventSource(Part, frozen=True):
    component: str | None = None


class Event(Object, frozen=True):
    involved_object: Reference = Reference()
    reason: str = ""
    message: str = ""
    type: str | None = None
    first_timestamp: Time | None = None
    last_timestamp: Time | None = None
    event_time: Time | None = None
    reporting_component: str | None = None
    source: EventSource = EventSource()

    @property
    def first_seen(self) -> datetime | None:
        """To the second, like the times that it is compared with."""
        seen = self.first_timestamp or self.event_time or self.last_timestamp or self.metadata.creation_timestamp
        return seen.replace(microsecond=0) if seen else None

    @property
    def last_seen(self) -> datetime | None:
        return self.last_timestamp or self.first_seen


class PriorityClass(Object, frozen=True):
    """Kubernetes' own, or Kueue's WorkloadPriorityClass."""

    value: int = 0
    global_default: bool = False
    preemption_policy: str | None = None


class Borrowing(Part, frozen=True):
    policy: str = "Never"


class Preemption(Part, frozen=True):
    within_cluster_queue: str = "Never"
    reclaim_within_cohort: str = "Never"
    borrow_within_cohort: Borrowing = Borrowing()


class QueueSpec(Part, frozen=True):
    cluster_queue: str | None = None
    preemption: Preemption = Preemption()


class Queue(Object, frozen=True):
    """A LocalQueue or a ClusterQueue."""

    spec: QueueSpec = QueueSpec()


class ReplicatedJob(Part, frozen=True):
    replicas: int = 1


class RunPolicy(Part, frozen=True):
    suspend: bool = False
    ttl_seconds_after_finished: int | None = None


class OwnerSpec(RunPolicy, frozen=True):
    run_policy: RunPolicy = RunPolicy()
    active: bool = True
    replicated_jobs: tuple[ReplicatedJob, ...] = ()
    shutdown: Any = None  # of an Argo Workflow that someone has stopped


class OwnerStatus(Status, frozen=True):
    phase: Any = None
    message: Any = None
    finished_at: Any = None


class Owner(Object, frozen=True):
    """Any kind that is known by its conditions, Kueue's Workload included."""

    spec: OwnerSpec = OwnerSpec()
    status: OwnerStatus = OwnerStatus()


class Revision(Part, frozen=True):
    version: int | None = None
    status: str | None = None
    chart_version: str | None = None
    oci_digest: str | None = None
    revision: str | None = None
    revisions: tuple[str, ...] = ()


class Operation(Part, frozen=True):
    phase: str = ""
    message: str = ""


class Report(Part, frozen=True):
    type: str = ""
    status: str = ""
    reason: str = ""
    message: str = ""


class EngineStatus(Part, frozen=True):
    history: tuple[Revision, ...] = ()
    conditions: tuple[Report, ...] = ()
    operation_state: Operation = Operation()
    sync: Report = Report()


class EngineObject(Object, frozen=True):
    """A HelmRelease or an Application, without its values."""

    status: EngineStatus = EngineStatus()

    @property
    def attempt(self) -> int | None:
        number = self.metadata.label(RETRY_LABEL) or ""
        return int(number) if number.isdecimal() else None


class GeneratedApplication(Object, frozen=True):
    """An Application that an ApplicationSet made. A snapshot keeps as much of it as git can be shown to hold."""

    manifest: dict[str, Any]


class Spec(Object, frozen=True):
    """The labels and the whole spec of one object, as a snapshot keeps them: with digests for most values."""

    of: str  # its kind
    spec: dict[str, Any]


class ContainerUsage(Part, frozen=True):
    usage: dict[str, str]


class PodMetrics(Object, frozen=True):
    containers: tuple[ContainerUsage, ...] = ()
    timestamp: str = ""
