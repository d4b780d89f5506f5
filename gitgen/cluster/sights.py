"""Adding up what `watch` has seen of one object, so that a later and poorer sight never replaces a better one."""

from msgspec.structs import replace

from gitgen.cluster import stops
from gitgen.cluster.metadata import ENDED_FIRST, Metadata, Object
from gitgen.cluster.objects import ContainerStatus, Phase, Pod, PodStatus


def accumulated(known: Object | None, seen: Object) -> Object:
    """An object as it is seen now, with the evidence that only earlier sights held.

    Lists and watches overtake each other, so `seen` may be the older of the two.
    """
    if known is None or known is seen or known == seen:
        return seen
    metadata = _with_first_deletion(known.metadata, seen.metadata)
    if not (isinstance(known, Pod) and isinstance(seen, Pod)):
        return replace(seen, metadata=metadata)
    pod = replace(seen, metadata=metadata, status=_accumulated_status(known, seen))
    if _is_undisturbed(pod):
        return pod
    return _marked(pod, _ended_first(known), _ended_first(seen))


def _with_first_deletion(known: Metadata, seen: Metadata) -> Metadata:
    """The kubelet's last deletion overwrites when the first was asked for, and that the pod needed a grace period."""
    if known.deletion_timestamp is None:
        return seen
    if (seen.deletion_grace_period_seconds or 0) > (known.deletion_grace_period_seconds or 0):
        return seen  # a grace period only ever gets shorter, so this is the older sight
    return replace(
        seen,
        deletion_timestamp=known.deletion_timestamp,
        deletion_grace_period_seconds=known.deletion_grace_period_seconds,
    )


def _accumulated_status(known: Pod, seen: Pod) -> PodStatus:
    status = replace(
        seen.status,
        container_statuses=_with_known_ends(known.status.container_statuses, seen.status.container_statuses),
        init_container_statuses=_with_known_ends(
            known.status.init_container_statuses, seen.status.init_container_statuses
        ),
    )
    is_going = bool(known.metadata.deletion_timestamp or seen.metadata.deletion_timestamp)
    containers = [
        _with_previous_end(known.status, container) if is_going or container.state.running else container
        for container in status.container_statuses
    ]
    status = replace(status, container_statuses=tuple(containers))
    # Until then, a disruption may still be called off.
    if known.metadata.deletion_timestamp or known.status.has_ended:
        return _with_known_stop(known.status, status)
    return status


def _with_known_ends(
    known: tuple[ContainerStatus, ...], seen: tuple[ContainerStatus, ...]
) -> tuple[ContainerStatus, ...]:
    """The statuses that are seen, and a known one in the place of each that has lost its end."""
    statuses = {status.name: status for status in seen}
    for status in known:
        end = status.state.terminated
        if not (end and end.finished_at):
            continue
        now = statuses.get(status.name)
        if now and _has_restarted_since(end, now):
            statuses[status.name] = now if now.last_state.terminated else replace(now, last_state=status.state)
        elif _has_lost_its_end(status, now):
            statuses[status.name] = status
    return tuple(statuses.values())


def _has_restarted_since(end: Phase, seen: ContainerStatus) -> bool:
    """Whether a container has started again after an end, of which the kubelet may have kept no word."""
    phase = seen.state.running or seen.state.terminated
    return bool(phase and phase.started_at and end.started_at and phase.started_at > end.started_at)


def _has_lost_its_end(known: ContainerStatus, seen: ContainerStatus | None) -> bool:
    if seen is None:
        return True
    if seen.state.running:
        return seen.last_state == known.last_state  # with no restart in between, it is the older sight
    # Once a container has been removed, the kubelet makes up an end for it that has no times.
    return seen.ending is None or seen.ending.finished_at is None


def _with_previous_end(known: PodStatus, seen: ContainerStatus) -> ContainerStatus:
    """A status that still has the end before its last restart, which the kubelet drops with the old container."""
    if seen.last_state.terminated and seen.last_state.terminated.finished_at:
        return seen
    for status in known.container_statuses:
        if status.name == seen.name and status.last_state.terminated:
            return replace(seen, last_state=status.last_state)
    return seen


def _with_known_stop(known: PodStatus, seen: PodStatus) -> PodStatus:
    """A status that still says why the pod was stopped."""
    if known.reason and not seen.reason:
        seen = replace(seen, reason=known.reason, message=known.message)
    for kind in ("DisruptionTarget", "TerminationTarget"):
        if condition := known.condition(kind):
            others = [other for other in seen.conditions or () if other.type != kind]
            seen = replace(seen, conditions=(*others, condition))
    return seen


def _is_undisturbed(pod: Pod) -> bool:
    return not pod.metadata.leaving and stops.in_status(pod) is None


def _ended_first(pod: Pod) -> set[str] | None:
    """The containers that one sight shows to have ended before any stop. None if it is too late to show that."""
    if _is_undisturbed(pod):
        return _ended(pod)
    return pod.metadata.ended_first


def _ended(pod: Pod) -> set[str]:
    statuses = pod.status.init_container_statuses + pod.status.container_statuses
    return {status.name for status in statuses if status.state.terminated}


def _marked(pod: Pod, known: set[str] | None, seen: set[str] | None) -> Pod:
    """The pod, with the names of the containers that ended first. The order of two sights needs no clock."""
    if known is None and seen is None:
        return pod
    names = (known or set()) | (seen or set())
    not_restarted = names & _ended(pod)
    return replace(pod, metadata=pod.metadata.annotated(ENDED_FIRST, ",".join(sorted(not_restarted))))
