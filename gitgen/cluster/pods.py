"""What one pod says about how it ended, or why it has not started."""

import re
from collections.abc import Iterator, Sequence
from datetime import datetime

from gitgen.cluster.objects import ContainerStatus, Event, Phase, Pod
from gitgen.core.model import Cause, Outcome, State
from gitgen.core.text import one_line

# A process that was told to stop exits with one of these, so they do not say who told it.
SIGNAL_EXITS = (130, 137, 143)
_OWN_STORAGE = re.compile(r"ephemeral local storage usage exceeds|exceeded its local ephemeral storage|EmptyDir volume")
_NODE_REASONS = re.compile(r"Evicted|NodeLost|(Node)?Shutdown|Terminated|Preempting|OutOf\w+|UnexpectedAdmissionError")
_WAITING_REASONS = {
    **dict.fromkeys(
        ("ErrImagePull", "ImagePullBackOff", "InvalidImageName", "ErrImageNeverPull", "ImageInspectError"), Cause.IMAGE
    ),
    **dict.fromkeys(("CreateContainerConfigError", "CreateContainerError", "RunContainerError"), Cause.CONFIG),
}


def present(pod: Pod) -> bool:
    return not pod.metadata.leaving


def alive(pod: Pod) -> bool:
    return present(pod) and pod.status.phase not in ("Succeeded", "Failed")


def test_container(pod: Pod, configured: str | None) -> tuple[ContainerStatus | None, bool]:
    """Its status, and whether someone named it."""
    names = [container.name for container in pod.spec.containers]
    named = next((name for name in (configured, pod.metadata.annotations.default_container) if name in names), None)
    name = named or (names[0] if names else None)
    return next((status for status in pod.status.container_statuses if status.name == name), None), named is not None


def _endings(pod: Pod, configured: str | None) -> Iterator[tuple[str, Phase, bool]]:
    """Each container's end and whether it is an init step: init steps, the test, then the rest."""
    sidecars = {container.name for container in pod.spec.init_containers if container.restart_policy == "Always"}
    test, _ = test_container(pod, configured)
    ordinary = sorted(pod.status.container_statuses, key=lambda status: status is not test)
    for status in (*pod.status.init_container_statuses, *ordinary):
        # An earlier end counts only while nothing has run since.
        ending = status.state.terminated or (status.last_state.terminated if status.state.waiting else None)
        if ending and (status.name not in sidecars or ending.reason == "OOMKilled"):
            yield status.name, ending, status not in ordinary


def ended_at(pod: Pod) -> datetime | None:
    return max((ending.finished_at for _, ending, _ in _endings(pod, None) if ending.finished_at), default=None)


def failure(pod: Pod, configured: str | None) -> Outcome | None:
    """Why the pod failed, or None if it holds no sign of that."""
    status, name = pod.status, pod.metadata.name
    endings = list(_endings(pod, configured))
    bad = next(((container, end, init) for container, end, init in endings if end.exit_code), None)

    def failed(cause: Cause, reason: str) -> Outcome:
        container, code = (bad[0], bad[1].exit_code) if bad else (None, None)
        return Outcome(State.FAILED, one_line(reason), cause, code, container, name)

    if status.reason == "Evicted" and _OWN_STORAGE.search(status.message or ""):
        return failed(Cause.STORAGE, f"evicted: {status.message}")
    if status.reason == "DeadlineExceeded":
        return failed(Cause.DEADLINE, "the pod ran past its deadline")
    if _NODE_REASONS.fullmatch(status.reason or ""):
        return failed(Cause.DISRUPTED, f"{status.reason}: {status.message or 'by its node'}")
    if disruption := status.condition("DisruptionTarget"):
        return failed(Cause.DISRUPTED, ": ".join(filter(None, (disruption.reason or "disrupted", disruption.message))))
    for container, ending, _ in endings:
        if ending.reason == "OOMKilled":
            return Outcome(State.FAILED, f"{container} was OOMKilled", Cause.OOM, ending.exit_code, container, name)
    if bad is None:
        return None
    container, ending, init = bad
    if ending.exit_code in SIGNAL_EXITS and not present(pod):
        return failed(Cause.POD_GONE, f"its pod was deleted, and {container} exited with {ending.exit_code}")
    kind = "init step " if init else ""
    return failed(Cause.INIT if init else Cause.ERROR, f"{kind}{container} exited with {ending.exit_code}")


def worst_failure(pods: Sequence[Pod], configured: str | None) -> Outcome | None:
    """The likeliest first cause among pods that ran side by side, where one failure brings down the rest."""
    rank = {Cause.POD_GONE: 3, Cause.ERROR: 2, Cause.INIT: 2}
    found = [
        (rank.get(outcome.cause or Cause.ERROR, 0), not present(pod), str(ended_at(pod)), pod.metadata.name, outcome)
        for pod in pods
        if pod.status.phase != "Succeeded" and not alive(pod) and (outcome := failure(pod, configured))
    ]
    killed = [item for item in found if item[4].cause is Cause.POD_GONE]
    first = min(found, key=lambda item: item[:4], default=None)
    # A pod that was killed before any other failed is the reason that they did.
    earlier = [item for item in killed if first and first[0] == 2 and item[2] < first[2]]
    return earlier[0][4] if earlier else first[4] if first else None


def trouble(pod: Pod, events: Sequence[Event]) -> tuple[Cause, str] | None:
    """Why a live pod cannot start."""
    for status in (*pod.status.init_container_statuses, *pod.status.container_statuses):
        waiting = status.state.waiting
        if waiting and (cause := _WAITING_REASONS.get(waiting.reason or "")):
            return cause, one_line(": ".join(filter(None, (status.name, waiting.reason, waiting.message))))
    if pod.status.phase != "Pending":
        return None
    unscheduled = pod.status.condition("PodScheduled", status="False")
    if unscheduled and unscheduled.reason == "Unschedulable":
        return Cause.UNSCHEDULABLE, one_line(f"unschedulable: {unscheduled.message or 'no node fits'}")
    begun = any(status.state.running or status.state.terminated for status in pod.status.init_container_statuses)
    mount = next((event for event in events if event.reason in ("FailedMount", "FailedAttachVolume")), None)
    return (Cause.CONFIG, one_line(mount.message)) if mount and not begun else None


def working(pod: Pod, configured: str | None) -> bool:
    """Its test, or an init step before it, is running."""
    test, _ = test_container(pod, configured)
    steps = {container.name for container in pod.spec.init_containers if container.restart_policy != "Always"}
    return bool(test and test.state.running) or any(
        status.state.running for status in pod.status.init_container_statuses if status.name in steps
    )


def outlived(pod: Pod, configured: str | None) -> Phase | None:
    """The end of a test that will not restart, in a pod that an ordinary sidecar keeps alive."""
    test, _ = test_container(pod, configured)
    kept = any(status.state.running for status in pod.status.container_statuses)
    return test.state.terminated if test and kept and pod.spec.restart_policy == "Never" else None
