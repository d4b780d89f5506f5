"""Where an outcome was decided: the pod, its node, and the container with its image."""

from collections.abc import Sequence

from gitgen.cluster import delays
from gitgen.cluster.container_logs import message_or_none
from gitgen.cluster.objects import ContainerStatus
from gitgen.cluster.pods import PodFacts
from gitgen.core.model import Outcome, Place, State


def place_of(pods: Sequence[PodFacts], outcome: Outcome) -> Place | None:
    """The place that the outcome names, or else the first pod's test."""
    if outcome.state is State.STUCK and outcome.container:
        pods = [pod for pod in pods if pod.alive and delays.of_pod(pod)] or pods
    if not outcome.pod:
        return _place_in(pods[0], outcome) if pods else None
    for pod in pods:
        if pod.name == outcome.pod:
            return _place_in(pod, outcome)
    return Place(outcome.pod, container=outcome.container)


def _place_in(pod: PodFacts, outcome: Outcome) -> Place:
    node = pod.pod.spec.node_name
    status = _status_of(pod, outcome.container)
    if status is None:
        return Place(pod.name, node)
    end = status.last_state.terminated if outcome.before_restart else status.ending
    return Place(
        pod=pod.name,
        node=node,
        container=status.name,
        image=status.image,
        image_digest=status.image_digest,
        message=message_or_none(end.message) if end else None,
        ended=end.finished_at if end else None,
    )


def _status_of(pod: PodFacts, container: str | None) -> ContainerStatus | None:
    """The status of this container, or else of the pod's first test."""
    for status in pod.statuses:
        if status.name == container:
            return status
    return pod.tests[0] if pod.tests else None
