"""Which nodes have stopped reporting. What their kubelets last said of a pod then stays, however old it is."""

from collections.abc import Iterable
from datetime import datetime

from gitgen.cluster.objects import Node, Pod
from gitgen.cluster.times import LONG_AGO


def quiet_since(nodes: Iterable[Node], pods: Iterable[Pod]) -> dict[str, datetime]:
    """By name, when each such node went quiet. For a node that was not read, the pods on it may tell."""
    since = {}
    for pod in pods:
        unready = pod.status.condition("Ready", status="False")
        is_marked = unready and not unready.reason and pod.status.condition("ContainersReady")
        if unready and is_marked and pod.spec.node_name and not (pod.status.has_ended or pod.metadata.vanished):
            since[pod.spec.node_name] = unready.last_transition_time or LONG_AGO
    for node in nodes:
        since.pop(node.metadata.name, None)
        if unknown := node.status.condition("Ready", status="Unknown"):
            since[node.metadata.name] = unknown.last_transition_time or LONG_AGO
    return since


def in_doubt(pods: Iterable[Pod], unready_before: datetime) -> set[str]:
    """The nodes of pods that have long been at work without being ready, as in an init step.

    When a node goes quiet, its pods are only marked as not ready, which leaves no sign on these.
    """
    names = set()
    for pod in pods:
        unready = pod.status.condition("Ready", status="False")
        if unready is None or not unready.reason or (unready.last_transition_time or LONG_AGO) > unready_before:
            continue
        statuses = pod.status.container_statuses
        is_in_init_step = pod.status.phase == "Pending" and any(
            step.state.running for step in pod.status.init_container_statuses
        )
        is_at_work = is_in_init_step or (statuses and all(status.state.running for status in statuses))
        if is_at_work and pod.spec.node_name and not pod.metadata.leaving:
            names.add(pod.spec.node_name)
    return names
