"""The kubelet's `Killing` events. It writes one for each container that it finds running and stops.

They are on the same clock as a container's end, and are the only trace of a probe or a hook that killed a test.
"""

import re
from collections.abc import Sequence
from datetime import datetime, timedelta
from typing import NamedTuple

from msgspec.structs import replace

from gitgen.cluster.objects import ContainerStatus, Event
from gitgen.cluster.stops import DELETED, Stop
from gitgen.cluster.times import Clock
from gitgen.core.model import Cause

_WITH_ITS_POD = re.compile(r"Stopping container (?P<container>\S+)")
_BY_A_PROBE = re.compile(r"Container (?P<container>\S+) failed (?P<probe>liveness|startup) probe")
_PROBE_FAILED = re.compile(r"(?P<probe>Liveness|Startup) probe (failed|errored)")
_LONGEST_REACTION = timedelta(minutes=5)  # an event that repeats may be written no more often than this
_FIELD_PATH = re.compile(r"spec\.\w+\{(?P<container>.+)\}")


class Kill(NamedTuple):
    """The kubelet's stopping of one container."""

    container: str
    event: Event
    # If it is false, the whole pod was stopped. The kubelet also does that for a probe, if nothing else in it runs.
    is_for_a_check: bool
    failed_check: str | None  # the probe or hook for which it was, or which had just failed

    @property
    def by_the_kubelet(self) -> Stop:
        """The stop that it is, where it is known that nobody had asked the kubelet for it."""
        if self.failed_check is None:
            return self._stop(Cause.DISRUPTED, f"its node stopped {self.container}")
        stop = self._stop(Cause.ERROR, f"{self.container} failed its {self.failed_check}")
        return replace(stop, container=self.container, pod=self.event.involved_object.name)

    @property
    def stop(self) -> Stop:
        """The stop that it is, in a pod that has been deleted at some time."""
        if self.is_for_a_check:
            return self.by_the_kubelet
        if self.failed_check:
            return self._stop(Cause.POD_GONE, f"{DELETED}, or its {self.failed_check} had it killed before that")
        return self._stop(Cause.POD_GONE, DELETED)

    def _stop(self, cause: Cause, reason: str) -> Stop:
        return Stop(cause, reason, self.event.first_seen, Clock.NODE)

    def hit(self, status: ContainerStatus) -> bool:
        """Whether it stopped this container's last run, and neither an earlier run nor one that had just ended."""
        if status.name != self.container:
            return False
        earlier_end = status.last_state.terminated
        if earlier_end and not status.state.waiting and _is_no_later(self.event.last_seen, earlier_end.finished_at):
            return False
        # The kubelet may have dropped the earlier run from the status.
        run = status.state.running or status.ending
        restarted = run.started_at if run and status.restart_count else None
        if restarted and not _is_no_later(restarted, self.event.last_seen or restarted):
            return False
        ended = status.ending.finished_at if status.ending else None
        return self.stop.came_before(ended, Clock.NODE)


def kills_in(pods_events: Sequence[Event]) -> list[Kill]:
    """Each stop of a container that a pod's events tell of."""
    kills = [_kill_of(event, pods_events) for event in pods_events if event.reason == "Killing"]
    return [kill for kill in kills if kill]


def _kill_of(event: Event, pods_events: Sequence[Event]) -> Kill | None:
    if match := _WITH_ITS_POD.fullmatch(event.message):
        return Kill(match["container"], event, is_for_a_check=False, failed_check=_probe_before(event, pods_events))
    if match := _BY_A_PROBE.match(event.message):
        return Kill(match["container"], event, is_for_a_check=True, failed_check=f"{match['probe']} probe")
    match = _FIELD_PATH.fullmatch(event.involved_object.field_path)
    if match and event.message == "FailedPostStartHook":
        return Kill(match["container"], event, is_for_a_check=True, failed_check="postStart hook")
    return None


def _probe_before(killing: Event, pods_events: Sequence[Event]) -> str | None:
    """The probe of the same container that failed just before it was stopped."""
    for event in pods_events:
        match = _PROBE_FAILED.match(event.message) if event.reason == "Unhealthy" else None
        if match is None or event.involved_object != killing.involved_object:
            continue
        is_recent = event.last_seen and _is_no_later(killing.first_seen, event.last_seen + _LONGEST_REACTION)
        if is_recent and _is_no_later(event.first_seen, killing.first_seen):
            return f"{match['probe'].lower()} probe"
    return None


def _is_no_later(time: datetime | None, other: datetime | None) -> bool:
    return time is not None and other is not None and time <= other
