"""The kubelet's part: writing pod statuses. The real Job controller does the rest.

tests/node/test_played_kubelet.py holds what is written here to what a real kubelet writes.
"""

import threading
from contextlib import contextmanager
from datetime import UTC, datetime

from tests.support.processes import until

ENDINGS = {
    "pass": (0, "Completed"),
    "error": (1, "Error"),
    "init": (1, "Error"),
    "oom": (137, "OOMKilled"),
    "killed": (143, "Error"),
}


def now():
    return f"{datetime.now(UTC):%Y-%m-%dT%H:%M:%SZ}"


DIGEST = "sha256:" + "5b" * 32


def pod_status(pod, how, started=None, finished=None, message=None, image_id=f"docker.io/library/busybox@{DIGEST}"):
    """The status of a pod that is `running`, or has ended in one of the ENDINGS."""
    started = started or now()
    finished = finished or now()

    def ended(how, message=None):
        code, reason = ENDINGS[how]
        facts = {"exitCode": code, "reason": reason, "startedAt": started, "finishedAt": finished}
        return {"terminated": facts | ({"message": message} if message else {})}

    init_state = ended("pass")
    if how == "running":
        state = {"running": {"startedAt": started}}
    elif how == "init":
        init_state = ended(how, message)
        state = {"waiting": {"reason": "PodInitializing"}}
    else:
        state = ended(how, message)
    steps = pod["spec"].get("initContainers", [])
    return {
        "phase": {"running": "Running", "pass": "Succeeded"}.get(how, "Failed"),
        "conditions": _conditions(how, steps, started, finished),
        "startTime": started,
        "initContainerStatuses": [_container_status(step, init_state, image_id, ready=how != "init") for step in steps],
        "containerStatuses": [
            _container_status(container, state, image_id, ready=how == "running")
            for container in pod["spec"]["containers"]
        ],
    }


def _container_status(container, state, image_id, ready):
    image = container.get("image", "busybox")
    was_created = "waiting" not in state
    return {
        "name": container["name"],
        # Once the container exists, the runtime gives the image's full name.
        "image": f"docker.io/library/{image}" if was_created and "/" not in image else image,
        "imageID": image_id if was_created else "",
        "ready": ready,
        "started": "running" in state,
        "restartCount": 0,
        "state": state,
        "lastState": {},
    }


def _conditions(how, steps, started, finished):
    holds = {"status": "True", "lastTransitionTime": started}
    sandbox = holds
    ready = holds
    initialized = holds
    if how != "running":
        sandbox = {"status": "False", "lastTransitionTime": finished}
        ready = {**sandbox, "reason": "PodCompleted" if how == "pass" else "PodFailed"}
    if how == "pass":
        initialized = {**holds, "reason": "PodCompleted"}
    if how == "init":
        message = f"containers with incomplete status: [{' '.join(step['name'] for step in steps)}]"
        initialized = {**holds, "status": "False", "reason": "ContainersNotInitialized", "message": message}
    return [
        {"type": "PodReadyToStartContainers", **sandbox},
        {"type": "Initialized", **initialized},
        {"type": "Ready", **ready},
        {"type": "ContainersReady", **ready},
        {"type": "PodScheduled", **holds},
    ]


def killing_event(pod, container):
    """What the kubelet writes as it tells a container to stop."""
    names = {key: pod["metadata"][key] for key in ("name", "namespace", "uid")}
    return {
        "metadata": {"generateName": f"{names['name']}."},
        "involvedObject": {"kind": "Pod", **names, "fieldPath": f"spec.containers{{{container}}}"},
        "type": "Normal",
        "reason": "Killing",
        "message": f"Stopping container {container}",
        "source": {"component": "kubelet"},
        "reportingComponent": "kubelet",
        "firstTimestamp": now(),
        "lastTimestamp": now(),
        "count": 1,
    }


def has_ended(job):
    return any(condition["type"] in ("Complete", "Failed") for condition in job["status"].get("conditions", []))


class Kubelet:
    def __init__(self, cluster, namespace):
        self.cluster = cluster
        self.namespace = namespace
        self.path = f"/api/v1/namespaces/{namespace}/pods"

    def pods(self, selector=""):
        return self.cluster.call("GET", f"{self.path}?labelSelector={selector}")["items"]

    def pod(self, job):
        return until(lambda: self.pods(f"job-name={job}"), f"a pod of {job}")[-1]

    def report(self, pod, how, **details):
        running = (pod.get("status", {}).get("containerStatuses") or [{}])[0].get("state", {}).get("running", {})
        status = pod_status(pod, how, **{"started": running.get("startedAt"), **details})
        # This kind of patch keeps the conditions that others have set, such as DisruptionTarget.
        path = f"{self.path}/{pod['metadata']['name']}/status"
        answer = self.cluster.request("PATCH", path, {"status": status}, patch="strategic-merge")
        assert answer.status == 200 or (answer.status == 404 and how == "killed"), answer.data

    def stop(self, pod, how="killed"):
        """Do as the kubelet does with a pod that has been deleted: stop it, report its end, and delete it for good."""
        for container in pod["spec"]["containers"]:
            event = killing_event(pod, container["name"])
            self.cluster.call("POST", f"/api/v1/namespaces/{self.namespace}/events", event)
        self.report(pod, how)
        self.remove(pod)

    def remove(self, pod):
        self.cluster.request("DELETE", f"{self.path}/{pod['metadata']['name']}?gracePeriodSeconds=0")

    def play(self, endings, messages=None):
        """End, or start, each named Job's pod, and wait for the Job controller to notice."""
        for job, how in endings.items():
            pod = self.pod(job)
            if how == "deleted":
                self.cluster.call("DELETE", f"{self.path}/{pod['metadata']['name']}")
                self.stop(pod)
            else:
                self.report(pod, how, message=(messages or {}).get(job))
        self.settle(job for job, how in endings.items() if how != "running")

    def settle(self, names):
        """Wait until the Job controller has ended these Jobs."""
        names = list(names)

        def over():
            jobs = self.cluster.jobs(self.namespace)
            return all(has_ended(jobs[name]) for name in names)

        until(over, f"the end of {names[:5]}")

    def add_node(self, memory, suffix=""):
        """A node for this namespace's pods alone, which select it by label."""
        name = self.namespace + suffix
        room = {"cpu": "64", "memory": memory, "pods": "500"}
        self.cluster.call("POST", "/api/v1/nodes", {"metadata": {"name": name, "labels": {"pool": name}}})
        ready = {"type": "Ready", "status": "True"}
        self.cluster.call(
            "PATCH",
            f"/api/v1/nodes/{name}/status",
            {"status": {"capacity": room, "allocatable": room, "conditions": [ready]}},
        )
        taint = {"key": "pool", "value": name, "effect": "NoSchedule"}
        self.cluster.call("PATCH", f"/api/v1/nodes/{name}", {"spec": {"taints": [taint]}})
        return {"nodeSelector": {"pool": name}, "tolerations": [taint]}


@contextmanager
def node_controllers(cluster):
    """The real node lifecycle and taint eviction, with short periods. Gives the set of nodes that fall silent."""
    cluster.call("DELETE", "/api/v1/nodes")
    silent = set()
    over = threading.Event()

    def beat():
        while not over.wait(0.5):
            for name in {node["metadata"]["name"] for node in cluster.call("GET", "/api/v1/nodes")["items"]} - silent:
                ready = {"type": "Ready", "status": "True", "lastHeartbeatTime": now()}
                cluster.request("PATCH", f"/api/v1/nodes/{name}/status", {"status": {"conditions": [ready]}})

    flags = """--leader-elect=false --secure-port=0 --controllers=nodelifecycle,taint-eviction-controller
        --node-monitor-period=1s --node-monitor-grace-period=8s --node-eviction-rate=10"""
    cluster.start("nodes", "kube-controller-manager", "--kubeconfig", cluster.kubeconfig, *flags.split())
    heart = threading.Thread(target=beat)
    heart.start()
    try:
        yield silent
    finally:
        over.set()
        heart.join()
        cluster.stop("nodes")
