"""Whether a priority could push other jobs out, as far as the cluster shows."""

from collections.abc import Iterable, Sequence
from typing import TypeVar

from gitgen.cluster.metadata import Object
from gitgen.cluster.priority_objects import Preemption, PriorityClass, Queue
from gitgen.cluster.source import ClusterObjects
from gitgen.core.model import Frozen

T = TypeVar("T", bound=Object)


class Priority(Frozen, frozen=True):
    """The names that decide a workload's priority."""

    pod_class: str | None = None
    kueue_class: str | None = None
    queue: str | None = None


def could_preempt(
    new: Priority, old: Priority, running: Sequence[int | None], cluster: ClusterObjects, namespace: str
) -> str | None:
    """Why the new priority could preempt, or why that cannot be ruled out. None if it could not.

    `running` holds the other jobs' own priorities.
    """
    return _by_the_scheduler(new, old, running, cluster) or _by_kueue(new, old, cluster, namespace)


def _by_the_scheduler(
    new: Priority, old: Priority, running: Sequence[int | None], cluster: ClusterObjects
) -> str | None:
    if new.pod_class == old.pod_class:
        return None
    if not _may_be_higher(_value_for_the_scheduler(new, cluster), _value_for_the_scheduler(old, cluster)):
        return None
    pod_class = _pod_class(new, cluster)
    if pod_class is None:
        return f"the PriorityClass {new.pod_class or old.pod_class} cannot be read, so it might preempt"
    if pod_class.preemption_policy != "Never" and any(_may_be_higher(pod_class.value, other) for other in running):
        return f"the PriorityClass {pod_class.metadata.name} lets the scheduler preempt"
    return None


def _by_kueue(new: Priority, old: Priority, cluster: ClusterObjects, namespace: str) -> str | None:
    """Why Kueue could preempt. It goes by the ClusterQueue, whatever a class's `preemptionPolicy` says."""
    is_same_class = (new.kueue_class or new.pod_class) == (old.kueue_class or old.pod_class)
    if not new.queue or is_same_class:
        return None
    if not _may_be_higher(_value_for_kueue(new, cluster), _value_for_kueue(old, cluster)):
        return None
    queue = _cluster_queue_behind(new.queue, cluster, namespace)
    if queue is None:
        return f"the ClusterQueue behind {new.queue} cannot be read, so Kueue might preempt"
    if queue.spec.preemption != Preemption():
        return f"the ClusterQueue {queue.metadata.name} lets Kueue preempt"
    return None


def _may_be_higher(value: int | None, other: int | None) -> bool:
    """Whether one value is above another, or either is unknown."""
    return value is None or other is None or value > other


def _value_for_the_scheduler(priority: Priority, cluster: ClusterObjects) -> int | None:
    if pod_class := _pod_class(priority, cluster):
        return pod_class.value
    return None if priority.pod_class else 0


def _value_for_kueue(priority: Priority, cluster: ClusterObjects) -> int | None:
    if not priority.kueue_class:
        return _value_for_the_scheduler(priority, cluster)
    kueue_class = _named(priority.kueue_class, cluster.of("WorkloadPriorityClass", PriorityClass, ""))
    return kueue_class.value if kueue_class else None


def _pod_class(priority: Priority, cluster: ClusterObjects) -> PriorityClass | None:
    """The class that a priority names, or the cluster's default if it names none."""
    classes = cluster.of("PriorityClass", PriorityClass, "")
    if priority.pod_class:
        return _named(priority.pod_class, classes)
    return next((pod_class for pod_class in classes if pod_class.global_default), None)


def _cluster_queue_behind(name: str, cluster: ClusterObjects, namespace: str) -> Queue | None:
    local_queue = _named(name, cluster.of("LocalQueue", Queue, namespace))
    if local_queue is None:
        return None
    return _named(local_queue.spec.cluster_queue, cluster.of("ClusterQueue", Queue, ""))


def _named(name: str | None, items: Iterable[T]) -> T | None:
    return next((item for item in items if item.metadata.name == name), None)
