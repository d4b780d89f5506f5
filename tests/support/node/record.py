"""Record tests/fixtures/clusters/real-node, all but its expected.yaml: `make node-recordings`."""

import json
import tempfile
from pathlib import Path

from tests.support import samples
from tests.support.kubelet import now
from tests.support.node import TRAPS_SIGTERM, Pods, allocates, real_node, shell
from tests.support.node.endings import PLAYED, SMALL, bring_about_played, without
from tests.support.node.scenarios import PLAIN_CHART, entries
from tests.support.repos import FIXTURES, Repo

FOLDER = FIXTURES / "clusters/real-node"
NAMESPACE = "stress"
# Bulky fields that say nothing of how a test ended.
LEFT_OUT = {"managedFields", "resourceVersion", "volumes", "volumeMounts", "tolerations", "selector"}
SHORT_GRACE = {"terminationGracePeriodSeconds": 3}
ABSENT_KEY = {"name": "TOKEN", "valueFrom": {"secretKeyRef": {"name": "absent", "key": "token"}}}
FILLS_THE_DISK = "dd if=/dev/zero of=/tmp/big bs=1M count=20"
LITTLE_DISK = {"resources": {"limits": {"ephemeral-storage": "5Mi"}}}
FAILS = {"exec": {"command": ["sh", "-c", "sleep 3; false"]}}
PROBE = {**FAILS, "timeoutSeconds": 30, "failureThreshold": 1}

UNDER_PRESSURE = {"node-pressure": shell(TRAPS_SIGTERM)}
ENDING = {
    "oom-child": shell(f"{allocates(64)}; exit 0", container=SMALL),
    "bad-command": {"command": ["/no/such/program"]},
    "storage": shell(f"{FILLS_THE_DISK}; sleep 3000", container=LITTLE_DISK, pod=SHORT_GRACE),
    "job-deadline": shell(TRAPS_SIGTERM, job={"activeDeadlineSeconds": 60}),
    "pod-deadline": shell(TRAPS_SIGTERM, pod={"activeDeadlineSeconds": 60}),
    "sidecar": shell(
        "true",
        pod={"initContainers": [shell("sleep 3000", name="proxy", image="busybox:1.37", restartPolicy="Always")]}
        | SHORT_GRACE,
    ),
}
# Each exits with 0 when it is told to stop.
INTERRUPTED = {
    "storage-exit0": shell(f"{FILLS_THE_DISK}; {TRAPS_SIGTERM}", container=LITTLE_DISK),
    "liveness-exit0": shell(TRAPS_SIGTERM, container={"livenessProbe": PROBE}),
    "startup-exit0": shell(TRAPS_SIGTERM, container={"startupProbe": PROBE}),
    "post-start-exit0": shell(TRAPS_SIGTERM, container={"lifecycle": {"postStart": FAILS}}),
    "deleted-exit0": shell(TRAPS_SIGTERM),
    "evicted-exit0": shell(TRAPS_SIGTERM),
}
STUCK = {
    "no-image": shell("true", container={"image": "localhost/absent:1"}),
    "no-secret": shell("true", container={"env": [ABSENT_KEY]}),
}


class Recording:
    """One release, to which scenarios are added a few at a time, since the node is small."""

    def __init__(self, node, repo):
        self.node = node
        self.repo = repo
        self.pods = Pods(node.cluster, node.cluster.namespace(NAMESPACE))
        self.scenarios = []

    def add(self, scenarios):
        self.scenarios += entries(scenarios)
        self.node.cluster.helm_install(
            "soak", self.repo.root / "charts/stress", NAMESPACE, {"scenarios": self.scenarios}
        )

    def play(self):
        pods = self.pods
        # This comes first, because a shortage takes every pod that runs.
        self.add(UNDER_PRESSURE)
        pods.says("node-pressure", "working")
        with self.node.short_of("pids"):
            pods.settle("node-pressure")
        self.node.wait_until_ready()

        self.add(ENDING | STUCK)
        pods.settle(*ENDING)
        for scenario in STUCK:
            pods.wait(scenario, _cannot_start)

        self.add(INTERRUPTED)
        for scenario, stop in (("deleted-exit0", pods.delete), ("evicted-exit0", pods.evict)):
            pods.says(scenario, "working")
            pods.keep(scenario)
            with self.node.clock_behind():
                stop(scenario)
                pods.last_deleted(scenario)
        pods.settle(*INTERRUPTED)

        self.add(PLAYED)
        bring_about_played(pods)
        self.save()

    def save(self):
        listed = self.node.cluster.kubectl("get", "jobs,pods,events", "--namespace", NAMESPACE, "--output", "json")
        lines = [json.dumps(without(LEFT_OUT, item), separators=(",", ":")) for item in json.loads(listed)["items"]]
        items = ",\n".join(lines)
        dump = f'{{"schema":1,"apiVersion":"v1","kind":"List","takenAt":"{now()}","items":[\n{items}\n]}}\n'
        files = {
            "cluster.json": dump,
            "repo/lab/config.yaml": samples.config(policy={"stuckAfter": "1m"}),
            "repo/lab/apps/kustomization.yaml": samples.kustomization("soak.yaml"),
            "repo/lab/apps/soak.yaml": samples.helm_release(values={"scenarios": self.scenarios}),
            **{f"repo/{path}": text for path, text in PLAIN_CHART.items()},
        }
        Repo(FOLDER).write(files)


def _cannot_start(pod):
    return pod["status"]["containerStatuses"][0]["state"]["waiting"]["reason"] != "ContainerCreating"


def main():
    with tempfile.TemporaryDirectory() as scratch, real_node(Path(scratch)) as node:
        repo = Repo(Path(scratch, "repo"))
        repo.write(samples.STRESS | PLAIN_CHART)
        Recording(node, repo).play()


if __name__ == "__main__":
    main()
