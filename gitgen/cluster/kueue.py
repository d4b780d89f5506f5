"""What Kueue's Workload says about the Job or the pods that it stands for. It is called `queued` throughout."""

import re
from collections.abc import Iterable, Sequence

from gitgen.cluster import stops
from gitgen.cluster.objects import Event, Owner
from gitgen.cluster.stops import Stop
from gitgen.cluster.times import FAR_AHEAD
from gitgen.core.model import Cause, Outcome, State
from gitgen.core.text import one_line

RESOURCE = "workloads.kueue.x-k8s.io"
JOB_UID_LABEL = "kueue.x-k8s.io/job-uid"
_NO_QUEUE = re.compile(r"Queue \S* ?(doesn't exist|not found)|unavailable in ClusterQueue|doesn't match ClusterQueue")
_UNFIT_FLAVOR = re.compile(
    r"insufficient quota for \S+ in flavor ([\w.-]+)|taint .*? in flavor ([\w.-]+)"
    r"|flavor ([\w.-]+) (?:doesn't|not found)"
)
_BUSY_FLAVOR = re.compile(r"insufficient unused quota for \S+ in flavor ([\w.-]+)")


def by_name_and_uid(workloads: Iterable[Owner]) -> dict[str, Owner]:
    """Kueue's Workloads, by their names and by the uids that they stand for. Of several, the newest counts."""
    index = {}
    for queued in sorted(workloads, key=lambda queued: queued.metadata.creation_timestamp or FAR_AHEAD):
        metadata = queued.metadata
        owner_uids = [owner.uid for owner in metadata.owner_references]
        for key in (metadata.name, metadata.label(JOB_UID_LABEL), *owner_uids):
            if key:
                index[key] = queued
    return index


def deactivation_arguments(queued: Owner) -> str:
    """What kubectl needs to stop a queued workload for good. Kueue would resume what is merely suspended."""
    patch = '{"spec":{"active":false}}'
    return f"patch {RESOURCE} {queued.metadata.name} --type=merge -p '{patch}'"


def deactivated(queued: Owner | None) -> Outcome | None:
    """The outcome of a workload whose Workload was switched off, by Kueue or by a person."""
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
    """Whether its queue does not exist, or every flavor that is merely busy could not hold it even when free."""
    if _NO_QUEUE.search(message):
        return True
    # Each match fills just one of the pattern's groups.
    unfit = {"".join(groups) for groups in _UNFIT_FLAVOR.findall(message)}
    busy = set(_BUSY_FLAVOR.findall(message))
    return bool(unfit) and busy <= unfit


def is_unfinished(queued: Owner | None) -> bool:
    """Whether Kueue still takes it for work to be done."""
    return queued is not None and queued.spec.active and not queued.status.condition("Finished")


def holds_quota(queued: Owner | None) -> bool:
    return queued is not None and is_unfinished(queued) and bool(queued.status.condition("QuotaReserved"))


def eviction_in_status(queued: Owner) -> Stop | None:
    """The eviction that a Workload tells of."""
    evicted = queued.status.condition("Evicted", "WaitingForReplacementPods")
    if evicted is None or evicted.reason == "PodsFailed":
        return None
    return stops.by_kueue(evicted.reason, evicted.message, evicted.last_transition_time)


def eviction_in_events(events: Sequence[Event]) -> Stop | None:
    """The eviction of a Workload that has gone, from the events of the last one of its name."""
    for event in events:
        is_of_an_earlier_one = event.involved_object.uid != events[0].involved_object.uid
        if is_of_an_earlier_one or event.reason == "Admitted":
            break
        if event.reason.startswith("EvictedDueTo"):
            return stops.by_kueue(event.reason, event.message, event.first_seen)
    return None
