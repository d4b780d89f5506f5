"""What Kueue's Workload says about the Job or the pods that it stands for."""

import re
from collections.abc import Sequence

from gitgen.cluster import stops
from gitgen.cluster.objects import Event, Owner
from gitgen.cluster.stops import Stop
from gitgen.core.model import Cause, Outcome, State
from gitgen.core.text import one_line

JOB_UID_LABEL = "kueue.x-k8s.io/job-uid"
RESOURCE = "workloads.kueue.x-k8s.io"
_NO_QUEUE = re.compile(r"Queue \S* ?(doesn't exist|not found)|unavailable in ClusterQueue|doesn't match ClusterQueue")
_UNFIT_FLAVOR = re.compile(
    r"insufficient quota for \S+ in flavor ([\w.-]+)|taint .*? in flavor ([\w.-]+)"
    r"|flavor ([\w.-]+) (?:doesn't|not found)"
)
_BUSY_FLAVOR = re.compile(r"insufficient unused quota for \S+ in flavor ([\w.-]+)")


def deactivated(queued: Owner | None) -> Outcome | None:
    if queued is None or queued.spec.active:
        return None
    evicted = queued.status.condition("Evicted")
    if evicted and (evicted.reason or "").startswith("DeactivatedDueTo"):
        cause = stops.by_kueue(evicted.reason, evicted.message, None).cause or Cause.DISRUPTED
        return Outcome(State.FAILED, one_line(f"Kueue gave up: {evicted.message or evicted.reason}"), cause)
    if target := queued.status.condition("DeactivationTarget"):
        return Outcome(State.WAITING, one_line(f"Kueue is deactivating it: {target.message or target.reason}"))
    return Outcome(State.CANCELLED, "someone deactivated its Kueue Workload")


def never_fits(message: str) -> bool:
    """Its queue does not exist, or every flavor that is merely busy could not hold it even when free."""
    unfit = {"".join(names) for names in _UNFIT_FLAVOR.findall(message)}
    return bool(_NO_QUEUE.search(message) or (unfit and unfit >= set(_BUSY_FLAVOR.findall(message))))


def is_unfinished(queued: Owner | None) -> bool:
    return bool(queued and queued.spec.active and not queued.status.condition("Finished"))


def holds_quota(queued: Owner | None) -> bool:
    return bool(queued and is_unfinished(queued) and queued.status.condition("QuotaReserved"))


def eviction(queued: Owner | None, events: Sequence[Event]) -> Stop | None:
    """From the Workload, or from the events of the last one of its name if it has gone."""
    if queued:
        evicted = queued.status.condition("Evicted", "WaitingForReplacementPods")
        if evicted is None or evicted.reason == "PodsFailed":
            return None
        return stops.by_kueue(evicted.reason, evicted.message, evicted.last_transition_time)
    for event in events:
        if event.involved_object.uid != events[0].involved_object.uid or event.reason == "Admitted":
            break
        if event.reason.startswith("EvictedDueTo"):
            return stops.by_kueue(event.reason, event.message, event.first_seen)
    return None
