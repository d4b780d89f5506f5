"""Each state that the played kubelet can write, brought about on the real node, and how the two are compared."""

import re

from tests.support.kubelet import killing_event, pod_status
from tests.support.node.scenarios import TRAPS_SIGTERM, allocates, shell

SMALL = {"resources": {"limits": {"memory": "32Mi"}}}
MESSAGE = "3 of 10000 messages lost"


def after(script):
    """The fields of a pod that has this init step."""
    return {"initContainers": [shell(script, name="setup", image="busybox:1.37")]}


# Each scenario has the name by which `pod_status` knows its state.
PLAYED = {
    "running": shell(TRAPS_SIGTERM),
    "pass": shell("true", pod=after("true")),
    "error": shell(f"echo -n {MESSAGE} > /dev/termination-log; exit 1"),
    "init": shell("true", pod=after("false")),
    "oom": shell(allocates(64), container=SMALL),
    "killed": shell(TRAPS_SIGTERM.replace("exit 0", "exit 143")),
}
# The fields of a status that the played kubelet leaves out. gitgen must read none of them.
NOT_PLAYED = {
    *("hostIP", "hostIPs", "podIP", "podIPs", "qosClass", "observedGeneration", "lastProbeTime"),
    *("containerID", "resources", "allocatedResources", "volumeMounts"),
}


def bring_about_played(pods):
    """Take the installed scenarios of PLAYED to their states."""
    pods.says("killed", "working")
    pods.keep("killed")
    pods.delete("killed")
    pods.last_deleted("killed")
    pods.running("running")
    pods.settle("pass", "error", "init", "oom", "killed")


def without(fields, data):
    """A copy that has none of these fields, at any depth."""
    if isinstance(data, dict):
        return {key: without(fields, value) for key, value in data.items() if key not in fields}
    if isinstance(data, list):
        return [without(fields, each) for each in data]
    return data


def _masked(data):
    if isinstance(data, dict):
        return {key: _masked(value) for key, value in data.items()}
    if isinstance(data, list):
        return [_masked(each) for each in data]
    if isinstance(data, str):
        return re.sub(r"^\d{4}-\S+Z$|^\S*sha256:\w+$", "...", data)
    return data


def real_and_played(how, pod):
    """A real pod's status, and the played one for that state. Of a time or a digest, only its presence is left."""
    played = pod_status(pod, how, message=MESSAGE if how == "error" else None)
    real = {"initContainerStatuses": [], **without(NOT_PLAYED, pod["status"])}
    return _masked(real), _masked(played)


def real_and_played_killing(pod, events):
    """The event by which the real kubelet said that it stops a pod's test, and the played one."""
    about_it = [event for event in events if event["involvedObject"]["uid"] == pod["metadata"]["uid"]]
    real = next(event for event in about_it if event["reason"] == "Killing")
    unplayed = {"apiVersion", "kind", "metadata", "resourceVersion", "eventTime", "host", "reportingInstance"}
    return _masked(without(unplayed, real)), _masked(without(unplayed, killing_event(pod, "test")))
