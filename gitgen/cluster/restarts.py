"""Whether the kubelet will start a container again, by its own rules, its own policy or its pod's."""

from gitgen.cluster.objects import Container, ContainerStatus, Pod, RestartRule

_RESTARTS_ALL = "RestartAllContainers"


def will_restart(pod: Pod, status: ContainerStatus) -> bool:
    """Whether a container that has ended will run again in this pod."""
    end = status.ending
    if end is None or pod.status.has_ended or pod.metadata.leaving:
        return False
    if end.reason == "RestartingAllContainers" or _all_will_restart(pod):
        return True
    if _rule_for(_spec_of(pod, status), status):
        return True
    policy = policy_of(pod, status)
    return policy != "Never" if end.exit_code else policy == "Always"


def policy_of(pod: Pod, status: ContainerStatus) -> str | None:
    """The restart policy that holds for a container where none of its rules does."""
    return _spec_of(pod, status).restart_policy or pod.spec.restart_policy


def are_uncounted(pod: Pod, status: ContainerStatus) -> bool:
    """Whether a container restarts by a policy of its own, in a pod whose restarts no controller counts."""
    return pod.spec.restart_policy == "Never" and _spec_of(pod, status).restart_policy is not None


def _all_will_restart(pod: Pod) -> bool:
    if pod.status.condition("AllContainersRestarting"):
        return True
    for status in pod.status.init_container_statuses + pod.status.container_statuses:
        rule = _rule_for(_spec_of(pod, status), status)
        if rule and rule.action == _RESTARTS_ALL:
            return True
    return False


def _spec_of(pod: Pod, status: ContainerStatus) -> Container:
    for container in pod.spec.containers + pod.spec.init_containers:
        if container.name == status.name:
            return container
    return Container(status.name)


def _rule_for(container: Container, status: ContainerStatus) -> RestartRule | None:
    """The first of a container's rules that fits how it ended."""
    if status.ending is None:
        return None
    for rule in container.restart_policy_rules:
        is_listed = status.ending.exit_code in rule.exit_codes.values
        if rule.exit_codes.operator == ("In" if is_listed else "NotIn"):
            return rule
    return None
