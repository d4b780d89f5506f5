"""Who told a pod to stop, and when."""

import re
from collections.abc import Sequence
from datetime import datetime, timedelta

from gitgen.cluster.metadata import Metadata
from gitgen.cluster.objects import Event, Pod
from gitgen.core.model import Cause, Frozen, Outcome, State
from gitgen.core.text import one_line

_OWN_STORAGE = re.compile(r"ephemeral local storage usage exceeds|exceeded its local ephemeral storage|EmptyDir volume")
_NODE_REASONS = re.compile(
    r"Evicted|NodeLost|NodeAffinity|(Node)?Shutdown|Terminated|Preempting|OutOf\w+|UnexpectedAdmissionError"
)
# From the scheduler, the kubelet, Karpenter, the cluster autoscaler, the descheduler and the vertical autoscaler.
_EVICTION_EVENTS = re.compile(r"Preempt(ed|ing)|Evicted(ByVPA)?|ScaleDown|Descheduled|(Node)?Shutdown")


class Stop(Frozen, frozen=True):
    """No cause means that a person did it, and `pod-gone` that nothing says who."""

    cause: Cause | None
    reason: str
    at: datetime | None = None

    @property
    def outcome(self) -> Outcome:
        return Outcome(State.FAILED if self.cause else State.CANCELLED, one_line(self.reason), self.cause)

    def came_before(self, ended: datetime | None) -> bool:
        """Times are kept to the second, and a test that is told to stop often does so within one."""
        return self.at is None or ended is None or self.at <= ended


def _said(reason: str | None, message: str | None) -> str:
    return ": ".join(filter(None, (reason, message)))


def by_kueue(reason: str | None, message: str | None, at: datetime | None) -> Stop:
    """Kueue words one stop alike in its conditions and its events."""
    said = _said(reason, message)
    words = said.lower().replace(" ", "")
    if "maximumexecutiontime" in words:
        return Stop(Cause.DEADLINE, said, at)
    if re.search("deactivated|workload(is)?deleted", words) and "deactivateddueto" not in words:
        return Stop(None, "someone deleted or deactivated its Kueue Workload", at)
    return Stop(Cause.POD_GONE if re.search("nomatchingworkload|notadmitted", words) else Cause.DISRUPTED, said, at)


def in_status(pod: Pod) -> Stop | None:
    status, disruption = pod.status, pod.status.condition("DisruptionTarget")
    at = disruption.last_transition_time if disruption else None
    if status.reason == "Evicted" and _OWN_STORAGE.search(status.message or ""):
        return Stop(Cause.STORAGE, f"evicted: {status.message}", at)
    if status.reason == "DeadlineExceeded":
        return Stop(Cause.DEADLINE, "the pod ran past its deadline")
    if target := status.condition("TerminationTarget"):
        return by_kueue(target.reason, target.message, target.last_transition_time)
    if status.reason and _NODE_REASONS.fullmatch(status.reason):
        return Stop(Cause.DISRUPTED, _said(status.reason, status.message or "by its node"), at)
    return (
        Stop(Cause.DISRUPTED, _said(disruption.reason or "disrupted", disruption.message), at) if disruption else None
    )


def in_events(name: str, events: Sequence[Event], owners_events: Sequence[Event]) -> Stop | None:
    """For a pod that is going or gone. An eviction that did not go through leaves an event too."""
    for event in events:
        if event.reason == "ScaleDownFailed" or event.message.startswith("Cancelling deletion"):
            break
        if event.reason == "Stopped":
            return by_kueue(None, event.message, event.first_seen)
        if event.reason == "TaintManagerEviction" or _EVICTION_EVENTS.fullmatch(event.reason):
            cause = Cause.STORAGE if _OWN_STORAGE.search(event.message) else Cause.DISRUPTED
            return Stop(cause, _said(event.reason, event.message), event.first_seen)
    deletion = next(
        (e for e in owners_events if e.reason == "SuccessfulDelete" and e.message.endswith(f" {name}")), None
    )
    return _by_suspension(deletion, owners_events) if deletion else None


def _by_suspension(deletion: Event, owners_events: Sequence[Event]) -> Stop | None:
    """The Job controller deletes the pods of a Job that Kueue, or a person, has suspended."""
    at, near = deletion.first_seen, timedelta(seconds=30)

    def beside(reason: str) -> Event | None:
        return next(
            (
                event
                for event in owners_events
                if event.reason == reason
                and any(at and seen and abs(seen - at) <= near for seen in (event.first_seen, event.last_seen))
            ),
            None,
        )

    if stopped := beside("Stopped"):
        return by_kueue("Kueue stopped it", stopped.message, at)
    suspended = beside("Suspended")
    # A queued Job is born suspended, which stops nothing.
    resumed = suspended and beside("Resumed")
    return Stop(None, "someone suspended its Job", at) if suspended and not resumed else None


def by_deletion(metadata: Metadata) -> Stop | None:
    if metadata.deletion_timestamp is None:
        return None
    grace = metadata.deletion_grace_period_seconds
    # A pod that has already ended gets no grace period, so then the same second is no sign of anything.
    return Stop(Cause.POD_GONE, "its pod was deleted", metadata.deletion_timestamp - timedelta(seconds=grace or -1))
