"""The parts of workloads, pods and events that gitgen reads. Each type mirrors Kubernetes' own.

Decoding into these types drops everything else. That is what makes large lists cheap, and what
keeps env values, arguments and last-applied annotations out of snapshots.
"""

from datetime import datetime

from msgspec import field

from gitgen.cluster.metadata import Object, Part, Reference, Time
from gitgen.core.images import DIGEST

MULTIKUEUE = "kueue.x-k8s.io/multikueue"  # as `managedBy` names it


class Condition(Part, frozen=True):
    """One entry of `status.conditions`. Those of some custom kinds lack a type or a status."""

    type: str = ""
    status: str = ""
    reason: str | None = None
    message: str | None = None
    last_transition_time: Time | None = None


class Status(Part, frozen=True):
    """What the statuses of pods, Jobs and their owners share."""

    conditions: tuple[Condition, ...] | None = None
    start_time: Time | None = None

    def condition(self, *types: str, status: str = "True") -> Condition | None:
        """The first condition that is of any of these types and has this status."""
        for condition in self.conditions or ():
            if condition.type in types and condition.status == status:
                return condition
        return None


class ExitCodes(Part, frozen=True):
    """The exit codes that are, or are not, among some values."""

    operator: str = ""
    values: tuple[int, ...] = ()


class RestartRule(Part, frozen=True):
    """One entry of a container's `restartPolicyRules`."""

    action: str = ""
    exit_codes: ExitCodes = ExitCodes()


class Container(Part, frozen=True):
    """A container in a pod's spec."""

    name: str
    image: str | None = None
    restart_policy: str | None = None
    restart_policy_rules: tuple[RestartRule, ...] = ()


class PodSpec(Part, frozen=True):
    """A pod's `spec`."""

    containers: tuple[Container, ...] = ()
    init_containers: tuple[Container, ...] = ()
    restart_policy: str | None = None
    priority: int | None = None
    node_name: str | None = None

    @property
    def all_containers(self) -> tuple[Container, ...]:
        """Its containers and its init containers."""
        return self.containers + self.init_containers

    @property
    def container_names(self) -> set[str]:
        return {container.name for container in self.all_containers}


class Phase(Part, frozen=True):
    """The details of a container that is waiting, running or terminated."""

    exit_code: int | None = None
    reason: str | None = None
    message: str | None = None
    started_at: Time | None = None
    finished_at: Time | None = None


class ContainerState(Part, frozen=True):
    """A container's state, of which one field is set."""

    waiting: Phase | None = None
    running: Phase | None = None
    terminated: Phase | None = None


class ContainerStatus(Part, frozen=True):
    """What the kubelet says of one container."""

    name: str
    state: ContainerState = ContainerState()
    last_state: ContainerState = ContainerState()
    restart_count: int = 0
    image: str | None = None
    image_id: str | None = field(name="imageID", default=None)

    @property
    def image_digest(self) -> str | None:
        digest = DIGEST.search(self.image_id or "")
        return digest.group() if digest else None

    @property
    def ending(self) -> Phase | None:
        """How it ended. An earlier end counts only while nothing has run since."""
        if self.state.terminated:
            return self.state.terminated
        return self.last_state.terminated if self.state.waiting else None

    @property
    def is_in_a_crash_loop(self) -> bool:
        return self.state.waiting is not None and self.state.waiting.reason == "CrashLoopBackOff"


class PodStatus(Status, frozen=True):
    """A pod's `status`."""

    phase: str = "Pending"
    reason: str | None = None
    message: str | None = None
    container_statuses: tuple[ContainerStatus, ...] = ()
    init_container_statuses: tuple[ContainerStatus, ...] = ()

    @property
    def has_ended(self) -> bool:
        return self.phase in ("Succeeded", "Failed")


class Pod(Object, frozen=True):
    """A v1 Pod."""

    spec: PodSpec = PodSpec()
    status: PodStatus = PodStatus()


class Node(Object, frozen=True):
    """A v1 Node."""

    status: Status = Status()


class PodTemplate(Part, frozen=True):
    """What a Job makes its pods from."""

    spec: PodSpec = PodSpec()


class JobSpec(Part, frozen=True):
    """A Job's `spec`."""

    suspend: bool = False
    parallelism: int = 1
    completions: int | None = None
    backoff_limit: int = 6
    completion_mode: str | None = None
    managed_by: str | None = None
    ttl_seconds_after_finished: int | None = None
    template: PodTemplate = PodTemplate()

    @property
    def is_indexed(self) -> bool:
        return self.completion_mode == "Indexed"

    @property
    def passes_needed(self) -> int:
        """How many workers have to pass."""
        return self.completions or max(self.parallelism, 1)


class JobStatus(Status, frozen=True):
    """A Job's `status`."""

    active: int = 0
    ready: int | None = None
    failed: int = 0
    succeeded: int = 0
    completed_indexes: str | None = None
    failed_indexes: str | None = None

    @property
    def success(self) -> Condition | None:
        """The controller's word that the Job has succeeded, even if its pods still terminate."""
        return self.condition("Complete", "SuccessCriteriaMet")

    @property
    def end(self) -> Condition | None:
        """The controller's word that the Job has ended, well or not."""
        return self.success or self.condition("FailureTarget", "Failed")


class Job(Object, frozen=True):
    """A batch/v1 Job."""

    spec: JobSpec = JobSpec()
    status: JobStatus = JobStatus()


class EventSource(Part, frozen=True):
    """Who wrote an event, in the older of its two fields for that."""

    component: str | None = None


class Event(Object, frozen=True):
    """A v1 Event."""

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
        """When it first happened. It is to the second, like the times that it is compared with."""
        time = self.first_timestamp or self.event_time or self.last_timestamp or self.metadata.creation_timestamp
        return time.replace(microsecond=0) if time else None

    @property
    def last_seen(self) -> datetime | None:
        return self.last_timestamp or self.first_seen


class ReplicatedJob(Part, frozen=True):
    """One entry of a JobSet's `replicatedJobs`."""

    replicas: int = 1


class RunPolicy(Part, frozen=True):
    """The settings that Kubeflow keeps under `runPolicy`, and other kinds at the top of their spec."""

    suspend: bool = False
    ttl_seconds_after_finished: int | None = None
    managed_by: str | None = None


class OwnerSpec(RunPolicy, frozen=True):
    """An Owner's `spec`."""

    run_policy: RunPolicy = RunPolicy()
    active: bool = True
    replicated_jobs: tuple[ReplicatedJob, ...] = ()


class OwnerStatus(Status, frozen=True):
    """An Owner's `status`."""

    cluster_name: str | None = None  # the worker cluster to which MultiKueue has sent a Workload


class Owner(Object, frozen=True):
    """Any kind that is known by its conditions, Kueue's Workload included."""

    spec: OwnerSpec = OwnerSpec()
    status: OwnerStatus = OwnerStatus()


class ContainerUsage(Part, frozen=True):
    """The CPU and memory that one container uses."""

    usage: dict[str, str]


class PodMetrics(Object, frozen=True):
    """One reading of a pod, from the metrics API."""

    containers: tuple[ContainerUsage, ...] = ()
    timestamp: str = ""
