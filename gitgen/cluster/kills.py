"""The kubelet's `Killing` events. It writes one for each container that it finds running and stops.

They are on the same clock as a container's end, and are the only trace of a probe or a hook that killed a test.
"""

import re
from collections.abc import Sequence
from datetime import datetime
from typing import NamedTuple

from gitgen.cluster.objects import ContainerStatus, Event
from gitgen.cluster.stops import DELETED, Stop
from gitgen.cluster.times import Clock
from gitgen.core.model import Cause

_WITH_ITS_POD = re.compile(r"Stopping container (?P<container>\S+)")
_BY_A_PROBE = re.compile(r"Container (?P<container>\S+) failed (?P<probe>liveness|startup) probe")
_FIELD_PATH = re.compile(r"spec\.\w+\{(?P<container>.+)\}")


class Kill(NamedTuple):
    """The kubelet's stopping of one container."""

    container: str
    event: Event
    failed_check: str | None = None  # a probe or a hook. With none, its whole pod was being stopped.

    @property
    def stop(self) -> Stop:
        """The stop that it is, as far as the event alone says."""
        at = self.event.first_seen
        if self.failed_check is None:
            return Stop(Cause.POD_GONE, DELETED, at, Clock.NODE)
        reason = f"{self.container} failed its {self.failed_check}"
        pod = self.event.involved_object.name
        return Stop(Cause.ERROR, reason, at, Clock.NODE, container=self.container, pod=pod)

    def hit(self, status: ContainerStatus) -> bool:
        """Whether it stopped this container's last run, and neither an earlier run nor one that had just ended."""
        if status.name != self.container:
            return False
        earlier_end = status.last_state.terminated
        if earlier_end and not status.state.waiting and _is_no_later(self.event.last_seen, earlier_end.finished_at):
            return False
        ended = status.ending.finished_at if status.ending else None
        return self.stop.came_before(ended, Clock.NODE)


def kills_in(pods_events: Sequence[Event]) -> list[Kill]:
    """Each stop of a container that a pod's events tell of."""
    kills = [_kill_of(event) for event in pods_events if event.reason == "Killing"]
    return [kill for kill in kills if kill]


def _kill_of(event: Event) -> Kill | None:
    if match := _WITH_ITS_POD.fullmatch(event.message):
        return Kill(match["container"], event)
    if match := _BY_A_PROBE.match(event.message):
        return Kill(match["container"], event, f"{match['probe']} probe")
    match = _FIELD_PATH.fullmatch(event.involved_object.field_path)
    if match and event.message == "FailedPostStartHook":
        return Kill(match["container"], event, "postStart hook")
    return None


def _is_no_later(time: datetime | None, other: datetime | None) -> bool:
    return time is not None and other is not None and time <= other
