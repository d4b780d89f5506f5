"""Who told a pod to stop, and when."""

import re
from collections.abc import Sequence
from datetime import datetime, timedelta

from msgspec.structs import replace

from gitgen.cluster.metadata import Metadata
from gitgen.cluster.objects import Condition, Event, Pod
from gitgen.cluster.times import CLOCK_MARGIN, Clock
from gitgen.core.model import Cause, Frozen, Outcome, State
from gitgen.core.text import one_line

_OWN_STORAGE = re.compile(r"ephemeral local storage usage exceeds|exceeded its local ephemeral storage|EmptyDir volume")
_NODE_REASONS = re.compile(
    r"Evicted|NodeLost|NodeAffinity|(Node)?Shutdown|Terminated|Preempting|OutOf\w+|UnexpectedAdmissionError"
)
# From the scheduler, the kubelet, the taint controller, Karpenter, the cluster autoscaler, the descheduler
# and the vertical autoscaler.
_EVICTION_EVENTS = re.compile(
    r"Preempt(ed|ing)|Evicted(ByVPA)?|TaintManagerEviction|ScaleDown|Descheduled|(Node)?Shutdown"
)
# The other events that are read to tell who stopped a pod.
_STOP_EVENTS = ("Killing", "Unhealthy", "ScaleDownFailed", "Stopped", "SuccessfulDelete", "Suspended", "Resumed")
_SAME_OCCASION = timedelta(seconds=30)
# The kubelet may date its own eviction by the status that it writes once the containers have ended.
_LONGEST_REPORTING_DELAY = timedelta(minutes=1)
DELETED = "its pod was deleted"


class Stop(Frozen, frozen=True):
    """An order to stop. No cause means that a person gave it, and `pod-gone` that nothing says who."""

    cause: Cause | None
    reason: str
    at: datetime | None = None
    clock: Clock = Clock.CONTROL_PLANE
    container: str | None = None  # with its pod, if that container alone was stopped
    pod: str | None = None

    @property
    def is_by_a_person(self) -> bool:
        return self.cause is None

    @property
    def is_explained(self) -> bool:
        """Whether anything says who gave it."""
        return self.cause is not Cause.POD_GONE

    @property
    def outcome(self) -> Outcome:
        """The outcome of a test that it cut short."""
        state = State.CANCELLED if self.is_by_a_person else State.FAILED
        return Outcome(state, one_line(self.reason), self.cause, container=self.container, pod=self.pod)

    @property
    def outcome_after_exit_0(self) -> Outcome:
        """The outcome of a test that obeyed it by exiting with 0, which is no pass."""
        outcome = self.outcome
        return replace(outcome, reason=f"exited with 0 after being told to stop: {outcome.reason}")

    def came_before(self, ended: datetime | None, clock: Clock = Clock.CONTROL_PLANE) -> bool:
        """Whether it may have come before an end, which is on this clock.

        Times are kept to the second, and a test that is told to stop often does so within one.
        """
        return self.at is None or ended is None or self.at - ended <= self._margin_to(clock)

    def surely_came_before(self, time: datetime | None, clock: Clock = Clock.CONTROL_PLANE) -> bool:
        """Whether it is known to have come before a time on this clock."""
        return self.at is not None and time is not None and time - self.at > self._margin_to(clock)

    def _margin_to(self, clock: Clock) -> timedelta:
        return timedelta() if clock is self.clock else CLOCK_MARGIN


def with_colons(*parts: str | None) -> str:
    """Those of the parts that are there, as in "Reason: message"."""
    return ": ".join(filter(None, parts))


def by_kueue(reason: str | None, message: str | None, at: datetime | None) -> Stop:
    """The stop that Kueue describes so."""
    description = with_colons(reason, message)
    # Kueue words one stop alike in its conditions and its events, apart from case and spaces.
    words = description.lower().replace(" ", "")
    if "maximumexecutiontime" in words:
        return Stop(Cause.DEADLINE, description, at)
    if re.search("deactivated|workload(is)?deleted", words) and "deactivateddueto" not in words:
        return Stop(None, "someone deleted or deactivated its Kueue Workload", at)
    if re.search("nomatchingworkload|notadmitted", words):
        return Stop(Cause.POD_GONE, description, at)
    return Stop(Cause.DISRUPTED, description, at)


def in_status(pod: Pod) -> Stop | None:
    """The stop that a pod's own status tells of."""
    status = pod.status
    disruption = status.condition("DisruptionTarget")
    at, clock = _time_of(disruption)
    if status.reason == "Evicted" and _OWN_STORAGE.search(status.message or ""):
        return Stop(Cause.STORAGE, f"evicted: {status.message}", at, Clock.NODE)
    if status.reason == "DeadlineExceeded":
        return Stop(Cause.DEADLINE, "the pod ran past its deadline", clock=Clock.NODE)
    if target := status.condition("TerminationTarget"):
        return by_kueue(target.reason, target.message, target.last_transition_time)
    if status.reason and _NODE_REASONS.fullmatch(status.reason):
        return Stop(Cause.DISRUPTED, with_colons(status.reason, status.message or "by its node"), at, clock)
    if disruption:
        return Stop(Cause.DISRUPTED, with_colons(disruption.reason or "disrupted", disruption.message), at, clock)
    return None


def _time_of(disruption: Condition | None) -> tuple[datetime | None, Clock]:
    """The earliest time at which a stop in a pod's status may have come. With no condition, it is the kubelet's."""
    if disruption is None:
        return None, Clock.NODE
    at = disruption.last_transition_time
    if disruption.reason != "TerminationByKubelet":
        return at, Clock.CONTROL_PLANE
    return at and at - _LONGEST_REPORTING_DELAY, Clock.NODE


def is_about_a_stop(event: Event) -> bool:
    """Whether an event can help to tell who stopped a pod."""
    return event.reason in _STOP_EVENTS or bool(_EVICTION_EVENTS.fullmatch(event.reason))


def in_events(pod_name: str, events: Sequence[Event], owners_events: Sequence[Event]) -> Stop | None:
    """The stop that events tell of, for a pod that is going or gone."""
    for event in events:
        # An eviction that did not go through leaves an event too.
        if event.reason == "ScaleDownFailed" or event.message.startswith("Cancelling deletion"):
            break
        if event.reason == "Stopped":
            return by_kueue(None, event.message, event.first_seen)
        if _EVICTION_EVENTS.fullmatch(event.reason):
            cause = Cause.STORAGE if _OWN_STORAGE.search(event.message) else Cause.DISRUPTED
            return Stop(cause, with_colons(event.reason, event.message), event.first_seen, Clock.UNKNOWN)
    deletion = deletion_by_its_owner(pod_name, owners_events)
    return _by_suspension(deletion.first_seen, owners_events) if deletion else None


def deletion_by_its_owner(pod_name: str, owners_events: Sequence[Event]) -> Event | None:
    """The event in which a controller says that it deleted this pod."""
    for event in owners_events:
        if event.reason == "SuccessfulDelete" and event.message.endswith(f" {pod_name}"):
            return event
    return None


def _by_suspension(deleted_at: datetime | None, jobs_events: Sequence[Event]) -> Stop | None:
    """The suspension, by Kueue or by a person, for which the Job controller deleted a pod."""
    if deleted_at is None:
        return None
    nearby = [event for event in jobs_events if _happened_around(event, deleted_at)]
    for event in nearby:
        if event.reason == "Stopped":
            return by_kueue("Kueue stopped it", event.message, deleted_at)
    reasons = {event.reason for event in nearby}
    # A queued Job is born suspended, which stops nothing.
    if "Suspended" in reasons and "Resumed" not in reasons:
        return Stop(None, "someone suspended its Job", deleted_at)
    return None


def _happened_around(event: Event, time: datetime) -> bool:
    return any(seen and abs(seen - time) <= _SAME_OCCASION for seen in (event.first_seen, event.last_seen))


def by_deletion(metadata: Metadata) -> Stop | None:
    """The stop that a pod's deletion is, where nothing says who asked for it."""
    if metadata.deletion_timestamp is None:
        return None
    grace = timedelta(seconds=metadata.deletion_grace_period_seconds or 0)
    return Stop(Cause.POD_GONE, DELETED, metadata.deletion_timestamp - grace)


def needed_no_grace(metadata: Metadata, stop: Stop) -> bool:
    """Whether a stop removed a pod at once, which is what happens to one that has already ended."""
    if metadata.deletion_timestamp is None or metadata.deletion_grace_period_seconds:
        return False
    # A deletion that is later than the stop is the kubelet's last one, which never has a grace period.
    return stop.at is not None and stop.at >= metadata.deletion_timestamp
