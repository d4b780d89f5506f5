"""What a render of the chart adds, where the cluster alone cannot tell."""

from gitgen.core.model import Frozen


class ExpectedGroup(Frozen, frozen=True):
    """A pod group that the chart renders."""

    labels: dict[str, str]
    marks: tuple[str, ...]
    pods: tuple[str, ...]


class FromChart(Frozen, frozen=True):
    """The names of the chart's own containers, and its pod groups by name."""

    containers: frozenset[str] = frozenset()
    groups: dict[str, ExpectedGroup] = {}  # noqa: RUF012 (msgspec copies it)
