"""What the lab's pods do, since no kubelet runs them."""

import time
from contextlib import suppress

from tests.support.example_suite import FAILURES, LONG, Ending, image_id_of, passing, scenario_of
from tests.support.kubelet import Kubelet, has_ended

FIRST_SECONDS = 2
RETRY_SECONDS = 6  # long enough to be seen running
LONG_SECONDS = 600
TOO_LITTLE_MEMORY = "512Mi"


def is_in_the_base(pod):
    return pod["metadata"]["labels"].get("release") == "soak"


def ending_of(pod) -> Ending:
    """A pod runs out of memory until it is given more. Any other failure happens only in the base."""
    failure = FAILURES.get(scenario_of(pod))
    if failure and failure.how == "oom":
        limits = pod["spec"]["containers"][0]["resources"].get("limits", {})
        fails = limits.get("memory") == TOO_LITTLE_MEMORY
    else:
        fails = failure and is_in_the_base(pod)
    return failure if fails else passing(scenario_of(pod))


def seconds_of(pod):
    if not is_in_the_base(pod):
        return RETRY_SECONDS
    return LONG_SECONDS if scenario_of(pod) in LONG else FIRST_SECONDS


class PlayedPods:
    def __init__(self, cluster, namespace):
        self.kubelet = Kubelet(cluster, namespace)
        self.first_seen = {}

    def step(self):
        """Start each new pod, and end each whose time is up."""
        for pod in self.kubelet.pods():
            # The user may delete a pod between the list and the report.
            with suppress(AssertionError):
                self._move_on(pod)

    def _move_on(self, pod):
        phase = pod["status"]["phase"]
        if phase not in ("Pending", "Running"):
            return
        ending = ending_of(pod)
        age = time.monotonic() - self.first_seen.setdefault(pod["metadata"]["uid"], time.monotonic())
        if age >= seconds_of(pod):
            self.kubelet.report(pod, ending.how, message=ending.message, image_id=image_id_of(pod))
        elif phase == "Pending" and ending.how != "init":
            self.kubelet.report(pod, "running", image_id=image_id_of(pod))

    def only_long_ones_run(self):
        jobs = self.kubelet.cluster.jobs(self.kubelet.namespace).values()
        ended = {scenario_of(job) for job in jobs if has_ended(job)}
        running = {scenario_of(job) for job in jobs} - ended
        return ended >= set(FAILURES) and running == set(LONG)
