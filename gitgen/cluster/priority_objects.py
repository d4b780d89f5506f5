"""The parts of priority classes and of Kueue's queues that gitgen reads."""

from gitgen.cluster.metadata import Object, Part


class PriorityClass(Object, frozen=True):
    """Kubernetes' own PriorityClass, or Kueue's WorkloadPriorityClass."""

    value: int = 0
    global_default: bool = False
    preemption_policy: str | None = None


class Borrowing(Part, frozen=True):
    """Whether a ClusterQueue preempts while it borrows."""

    policy: str = "Never"


class Preemption(Part, frozen=True):
    """A ClusterQueue's settings for preemption. The defaults allow none."""

    within_cluster_queue: str = "Never"
    reclaim_within_cohort: str = "Never"
    borrow_within_cohort: Borrowing = Borrowing()


class QueueSpec(Part, frozen=True):
    """A queue's `spec`."""

    cluster_queue: str | None = None
    preemption: Preemption = Preemption()


class Queue(Object, frozen=True):
    """A LocalQueue or a ClusterQueue."""

    spec: QueueSpec = QueueSpec()
