"""What an engine does when git goes from one state of a release to another."""

from collections.abc import Callable
from dataclasses import dataclass
from enum import Enum, auto

from gitgen.manifests.built_overlay import BuiltOverlay
from gitgen.manifests.chart import Chart
from gitgen.manifests.model import Document, ResolvedRelease


@dataclass(frozen=True)
class InGit:
    """A base or a retry, as one state of the repository holds it."""

    built: BuiltOverlay
    resolved: ResolvedRelease

    @property
    def chart(self) -> Chart:
        """Its chart, which is fetched if it is elsewhere."""
        return self.built.checkout.chart(self.resolved.chart)

    def has_same_chart(self, other: "InGit") -> bool:
        """Whether both would read the same files. It fetches nothing."""
        source = self.resolved.chart
        if source != other.resolved.chart:
            return False
        return not source.in_this_commit or self.chart.digest == other.chart.digest


class Action(Enum):
    """What the engine does to the release as a whole."""

    NOTHING = auto()
    SYNC = auto()  # it applies the render, if that differs from the cluster
    UPGRADE = auto()  # it applies the render as the next revision, whether or not that differs
    REINSTALL = auto()  # it removes every object, and starts again


class Treatment(Enum):
    """What a sync or an upgrade does to one rendered object."""

    PATCH = auto()
    RECREATE_IF_CHANGED = auto()
    RECREATE = auto()
    RUN_AS_HOOK = auto()
    SKIP = auto()  # a hook for some other occasion


@dataclass(frozen=True, kw_only=True)
class Rollout:
    """The engine's answer to a commit."""

    action: Action
    why: str = ""  # a clause that says what it does, and what sets that off
    note: str | None = None  # about a change that it does not deploy yet
    doubt: str | None = None  # why git cannot show all that it does
    keeps_chart: bool = False  # it renders from the chart that it had before
    version_suffix: str | None = None  # what it puts after a `+` in the chart's version, if that is new each time
    treats: Callable[[Document], Treatment] = lambda _: Treatment.PATCH
    prunes: Callable[[Document], bool] = lambda _: True  # whether it deletes an object that is no longer rendered
