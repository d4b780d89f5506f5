"""What a release asks of a cluster. A record holds it, so a field may be added and never changed."""

from collections.abc import Iterable

from gitgen.core.model import Frozen


class Demand(Frozen, frozen=True):
    """The pods that may run at once, and their requests together."""

    pods: int = 0
    millicores: int = 0
    memory_bytes: int = 0
    pods_without_cpu: int = 0  # they have no request and no limit for it
    pods_without_memory: int = 0
    uncounted: int = 0  # the objects whose manifests do not show their pods


def together(demands: Iterable[Demand]) -> Demand:
    """The sum of the demands."""
    each = list(demands)
    return Demand(
        pods=sum(demand.pods for demand in each),
        millicores=sum(demand.millicores for demand in each),
        memory_bytes=sum(demand.memory_bytes for demand in each),
        pods_without_cpu=sum(demand.pods_without_cpu for demand in each),
        pods_without_memory=sum(demand.pods_without_memory for demand in each),
        uncounted=sum(demand.uncounted for demand in each),
    )
