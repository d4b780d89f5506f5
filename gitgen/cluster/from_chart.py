"""What a render of the chart adds, where the cluster alone cannot tell."""

from msgspec.structs import replace

from gitgen.cluster.objects import PodSpec
from gitgen.core.model import Frozen


class ExpectedGroup(Frozen, frozen=True):
    """A pod group that the chart renders."""

    labels: dict[str, str]
    marks: tuple[str, ...]
    pods: tuple[str, ...]


class ExpectedPod(Frozen, frozen=True):
    """The names in a pod template that the chart renders."""

    containers: frozenset[str]
    init_containers: frozenset[str] = frozenset()


class FromChart(Frozen, frozen=True):
    """The chart's pod templates, and its pod groups by name."""

    pods: frozenset[ExpectedPod] = frozenset()
    groups: dict[str, ExpectedGroup] = {}  # noqa: RUF012 (msgspec copies it)

    def own_part(self, spec: PodSpec) -> PodSpec:
        """A pod's spec without the containers that something has added to the chart's.

        One that lacks a container of each template was not made from this render, and stays whole.
        """
        given = {container.name for container in spec.containers}
        own: set[str] = set()
        for expected in self.pods:
            if expected.containers and expected.containers <= given:
                own |= expected.containers | expected.init_containers
        if not own:
            return spec
        return replace(
            spec,
            containers=tuple(container for container in spec.containers if container.name in own),
            init_containers=tuple(container for container in spec.init_containers if container.name in own),
        )
