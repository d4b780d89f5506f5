"""Why a pod has not started, or a controller has made none."""

import re
from collections.abc import Sequence
from itertools import chain

from gitgen.cluster.objects import Event, Phase
from gitgen.cluster.pods import PodFacts
from gitgen.cluster.stops import with_colons
from gitgen.core.model import Cause, Frozen
from gitgen.core.text import one_line

_CAUSE_BY_WAITING_REASON = {
    "ErrImagePull": Cause.IMAGE,
    "ImagePullBackOff": Cause.IMAGE,
    "InvalidImageName": Cause.IMAGE,
    "ErrImageNeverPull": Cause.IMAGE,
    "ImageInspectError": Cause.IMAGE,
    "RegistryUnavailable": Cause.IMAGE,
    "CreateContainerConfigError": Cause.CONFIG,
    "CreateContainerError": Cause.CONFIG,
    "RunContainerError": Cause.CONFIG,
}
_CAUSE_BY_EVENT_REASON = {
    "FailedMount": Cause.CONFIG,
    "FailedAttachVolume": Cause.CONFIG,
    "FailedMapVolume": Cause.CONFIG,
    "FailedCreatePodSandBox": Cause.SANDBOX,
    "NetworkNotReady": Cause.SANDBOX,
}
# It names a new random pod each time, which would change the record.
_REFUSAL_PREFIX = re.compile(r'^Error creating: (pods ".*?" is forbidden: )?')
# A pull that keeps failing goes back and forth between two reasons, of which the second repeats the first.
_BACK_OFF_PREFIX = re.compile(r'^Back-off pulling image "[^"]*": (?P<reason>\w+): ')


class Delay(Frozen, frozen=True):
    """What holds a workload up. If that lasts, the workload is stuck with this cause."""

    cause: Cause
    reason: str
    container: str | None = None  # the one that cannot start


def of_pod(pod: PodFacts) -> Delay | None:
    """Why a pod has not started, if it says."""
    for status in pod.statuses:
        waiting = status.state.waiting
        if waiting and waiting.reason in _CAUSE_BY_WAITING_REASON:
            reason = with_colons(status.name, _why_it_waits(waiting))
            return Delay(_CAUSE_BY_WAITING_REASON[waiting.reason], one_line(reason), status.name)
    if pod.phase != "Pending":
        return None
    unscheduled = pod.pod.status.condition("PodScheduled", status="False")
    if unscheduled and unscheduled.reason == "Unschedulable":
        return Delay(Cause.UNSCHEDULABLE, one_line(f"unschedulable: {unscheduled.message or 'no node fits'}"))
    if any(status.state.running or status.state.terminated for status in pod.statuses):
        return None  # so whatever the events speak of is over
    for event in pod.events:
        if event.reason in _CAUSE_BY_EVENT_REASON:
            return Delay(_CAUSE_BY_EVENT_REASON[event.reason], one_line(event.message))
    return None


def _why_it_waits(waiting: Phase) -> str:
    message = waiting.message or ""
    if back_off := _BACK_OFF_PREFIX.match(message):
        return with_colons(back_off["reason"], message[back_off.end() :])
    return with_colons(waiting.reason, message)


def of_creation(owners_events: Sequence[Event]) -> Delay | None:
    """Why a controller could not make a pod, if its last try failed."""
    for event in owners_events:
        if event.reason.startswith("SuccessfulCreate"):
            return None
        if event.reason.startswith("FailedCreate"):
            cause = Cause.QUOTA if "quota" in event.message else Cause.CONFIG
            return Delay(cause, one_line(_REFUSAL_PREFIX.sub("", event.message)))
    return None


def best_guess(pods: Sequence[PodFacts], owners_events: Sequence[Event]) -> str:
    """All that can be said of a workload that does nothing, for no reason that gitgen has a name for."""
    warning = _first_warning(pods, owners_events)
    if not pods:
        return one_line(f"it has no pod, and {warning}")
    for pod in pods:
        if not pod.exited_well:
            return one_line(f"{_what_it_does(pod)}; {warning}")
    return "its tests have passed so far, and a sidecar keeps their pods alive, so the rest never start"


def _first_warning(pods: Sequence[PodFacts], owners_events: Sequence[Event]) -> str:
    pods_events = chain.from_iterable(pod.events for pod in pods)
    for event in chain(pods_events, owners_events):
        if event.type == "Warning" or event.reason.startswith("Failed"):
            return f"{event.reason}: {event.message}"
    return "no event says why"


def _what_it_does(pod: PodFacts) -> str:
    if pod.running_step:
        return f"the init container {pod.running_step}, which was added to its pod, has not ended"
    for status in pod.statuses:
        waiting = status.state.waiting
        if waiting and waiting.reason:
            return f"{status.name} is in {waiting.reason}"
    return f"its pod is {pod.phase} and runs no test"
