"""Meshes, lost nodes, autoscalers and Kueue: `passed` and `running` each need evidence."""

import pytest

from tests.support import samples
from tests.support.golden import worded
from tests.support.samples import at, condition, entries, job
from tests.support.shapes import (
    OOM,
    PENDING,
    POD,
    RUNS,
    TEST,
    as_group,
    containers,
    deleted,
    ended,
    kueue_workload,
    on_job,
    on_pod,
    policy,
    shaped,
    told,
)

NO_POD = job("a", "pass")[:1]
NEVER = (0, "spec", "backoffLimit", 6)
ON_FAILURE = [(0, "spec", "template", "spec", "restartPolicy", "OnFailure"), (1, "spec", "restartPolicy", "OnFailure")]
CREATING = (1, "status", "containerStatuses", [{"name": "test", "state": {"waiting": {"reason": "ContainerCreating"}}}])
LOST = [*deleted(100), told("DeletionByTaintManager", 100), (0, "status", "active", 0)]
QUEUED = shaped("running", (0, "spec", "suspend", True), (0, "metadata", "labels", "kueue.x-k8s.io/queue-name", "q"))[
    :1
]
TOO_BIG = "insufficient quota for memory in flavor f, request (40Gi) > maximum capacity (20Gi)"

# These hold alike for a Job's pod and for a pod group's.
PODS = {
    "a proxy first, and the test failed": (
        "failed/error",
        shaped("running", *containers("test", proxy=RUNS, test=ended(1))),
    ),
    "a proxy first, and the test passed": (
        "passed",
        shaped("running", NEVER, *containers("test", proxy=RUNS, test=ended(0))),
    ),
    "a dead proxy beside a test that runs": ("running", shaped("running", *containers("test", proxy=OOM, test=RUNS))),
    "a dead proxy failed the pod of a passed test": (
        "passed",
        shaped("error", *containers("test", proxy=OOM, test=ended(0))),
    ),
    "a proxy's OOM is not the test's": ("failed/error", shaped("error", *containers("test", proxy=OOM, test=ended(1)))),
    "exit 0 after a drain": ("failed/disrupted", shaped("pass", *deleted(90), told("EvictionByEvictionAPI", 90))),
    "a drain after exit 0": ("passed", shaped("pass", *deleted(101, 0), told("EvictionByEvictionAPI", 101))),
    "cleaned up in the second of its pass": ("passed", shaped("pass", *deleted(100, 0))),
    "a drain long after a failure": (
        "failed/error",
        shaped(
            "error", *containers("test", test=ended(1), proxy=ended(143, when=500)), told("EvictionByEvictionAPI", 499)
        ),
    ),
    "exit 0 after a node's shutdown": ("failed/disrupted", shaped("pass", (1, "status", "reason", "Terminated"))),
    "a runtime that restarted": ("failed/disrupted", shaped("error", (*TEST, "state", ended(255, "Unknown")))),
    "a test's own 255": ("failed/error", shaped("error", (*TEST, "state", ended(255)))),
    "a lost container": ("failed/disrupted", shaped("error", (*TEST, "state", ended(137, "ContainerStatusUnknown")))),
    "a silent node": ("failed/disrupted", shaped("running", *LOST)),
    "ContainerCreating for hours": ("stuck/unknown", shaped("running", *PENDING, CREATING)),
    "no address": (
        "stuck/sandbox",
        [*shaped("running", *PENDING), on_pod("FailedCreatePodSandBox", "no IP", 9, "a-soak-1-x")],
    ),
    "a gate that nobody lifts": (
        "stuck/unknown",
        shaped(
            "running",
            *PENDING,
            (1, "status", "conditions", [condition("PodScheduled", "SchedulingGated", status="False")]),
        ),
    ),
    "a silent node that evicts nothing": (
        "stuck/unknown",
        shaped(
            "running", (1, "status", "conditions", [condition("Ready", status="False"), condition("ContainersReady")])
        ),
    ),
    "a test that is merely unready": (
        "running",
        shaped("running", (1, "status", "conditions", [condition("Ready", "ContainersNotReady", status="False")])),
    ),
}


def indexed(index, how, end):
    pod = job("a", how, end=end)[1]
    notes = {"batch.kubernetes.io/job-completion-index": str(index)}
    return {
        **pod,
        "metadata": {**pod["metadata"], "name": f"{index}-{end}", "uid": f"{index}-{end}", "annotations": notes},
    }


def pending(message, reason="Pending"):
    return [*QUEUED, kueue_workload(condition("QuotaReserved", reason, message, "False"))]


JOBS = {
    "exit 0 after someone deleted its pod": ("failed/pod-gone", shaped("pass", *deleted(90))),
    "exit 1 after someone deleted its pod": ("failed/pod-gone", shaped("error", *deleted(90))),
    "a lost container in a deleted pod": (
        "failed/pod-gone",
        shaped("error", *deleted(90), (*TEST, "state", ended(137, "ContainerStatusUnknown"))),
    ),
    "preempted, with the event of its creation long expired": (
        "failed/disrupted",
        [*NO_POD, on_pod("Preempted", "by x", 95)],
    ),
    "an eviction after the pass": ("passed", [*NO_POD, on_pod("Evicted", "Underutilized", 200)]),
    "an eviction of a Job with a longer name": ("passed", [*NO_POD, on_pod("Evicted", "x", 95, "a-soak-1-b-x7k2p")]),
    "an earlier pod was preempted, and the next passed": (
        "passed",
        [*NO_POD, on_pod("Preempted", "by x", 50), on_job("SuccessfulCreate", "Created pod: a-soak-1-later", 60)],
    ),
    "exit 0 after the kubelet stopped it": (
        "failed/pod-gone",
        [*NO_POD, on_pod("Killing", "Stopping container test", 95)],
    ),
    "Kueue stopped a pod before the Job last resumed": (
        "passed",
        [
            *shaped("pass", (0, "status", "startTime", at(60)))[:1],
            on_job("SuccessfulDelete", f"Deleted pod: {POD}", 50),
            on_job("Stopped", "Preempted", 50),
            on_pod("Killing", "", 50),
        ],
    ),
    "the kubelet stopped only its sidecar": ("passed", [*NO_POD, on_pod("Killing", "Stopping container proxy", 99)]),
    "exit 0 after someone suspended it": (
        "cancelled",
        [
            *NO_POD,
            on_pod("Killing", "", 95),
            on_job("SuccessfulDelete", f"Deleted pod: {POD}", 95),
            on_job("Suspended", "", 95),
        ],
    ),
    "the cluster autoscaler": ("failed/disrupted", [*job("a", "gone"), on_pod("ScaleDown", "deleting pod", 95)]),
    "a scale-down that failed": (
        "failed/pod-gone",
        [*job("a", "gone"), on_pod("ScaleDown", "deleting pod", 50), on_pod("ScaleDownFailed", "failed", 60)],
    ),
    "a policy names a proxy": ("failed/pod-gone", shaped("gone", policy(1, "istio-proxy"))),
    "someone deleted a pod that will not end": ("failed/pod-gone", shaped("running", *deleted(100))),
    "no pod, and no word of why": ("stuck/unknown", job("a", "running")[:1]),
    "a failure that is never followed by a pod": (
        "stuck/unknown",
        shaped("error", NEVER, (0, "status", "conditions", [])),
    ),
    "restarts used up the limit": ("failed/error", shaped("gone", ON_FAILURE[0], NEVER)),
    "one killed pod used up a limit of 0": ("failed/pod-gone", shaped("gone", ON_FAILURE[0])),
    "a crash used up a limit of 0": (
        "failed/error",
        [*shaped("gone", ON_FAILURE[0]), on_job("SuccessfulDelete", f"Deleted pod: {POD}", 100)],
    ),
    "restarts after OOMs": (
        "failed/oom",
        shaped("killed", *ON_FAILURE, NEVER, *deleted(99), (*TEST, "lastState", OOM)),
    ),
    "an index that recovered from an OOM": (
        "failed/error",
        [
            *shaped(
                "gone",
                (0, "spec", "parallelism", 2),
                (0, "spec", "completions", 2),
                (0, "status", "failedIndexes", "1"),
            ),
            *(indexed(0, "oom", 10), indexed(0, "pass", 50), indexed(1, "oom", 20), indexed(1, "error", 100)),
        ],
    ),
    "a queue that is busy": ("waiting", pending("insufficient unused quota for memory in flavor f, 1Gi more needed")),
    "one flavor too small, and one busy": (
        "waiting",
        pending(f"{TOO_BIG}, insufficient unused quota for memory in flavor g"),
    ),
    "one flavor, too small and busy": (
        "stuck/queue",
        pending(f"insufficient unused quota for cpu in flavor f, 1 more, {TOO_BIG}"),
    ),
    "a resource that the queue lacks": ("stuck/queue", pending("resource nvidia.com/gpu unavailable in ClusterQueue")),
    "no ClusterQueue": ("stuck/queue", pending("ClusterQueue x doesn't exist", "Inadmissible")),
    "Kueue made no Workload": ("stuck/queue", [*QUEUED, kueue_workload(owner=job("b", "gone")[0])]),
}
CASES = {**PODS, **JOBS, **{f"group: {name}": (verdict, as_group(items)) for name, (verdict, items) in PODS.items()}}


@pytest.fixture
def one(plain, renderers):
    return plain(samples.flux_files(entries("a")))


@pytest.mark.parametrize(("expected", "items"), CASES.values(), ids=CASES)
def test_verdict(one, expected, items):
    one.see(items, takenAt=at(10_000))
    assert one.verdicts() == {"a": expected}


def test_a_recent_start_and_a_grace_period_are_running(one):
    for items, now in ((shaped("running", *PENDING, CREATING), 599), (shaped("running", *LOST), 160)):
        one.see(items, takenAt=at(now))
        assert one.verdicts() == {"a": "running"}


def test_a_lost_pod_that_its_job_will_replace_is_not_retried_in_the_meantime(one):
    one.see(shaped("running", *LOST, NEVER, (0, "status", "failed", 5)), takenAt=at(250))
    assert one.verdicts() == {"a": "running"}


def test_an_unnamed_stall_gives_the_newest_warning(one):
    warning = on_pod("FailedKillPod", "the runtime is away", 9, "a-soak-1-x")
    one.see(shaped("running", *PENDING, CREATING), warning)
    worded("evidence/an-unnamed-stall", one.status()["a"]["reason"])


@pytest.mark.parametrize(
    ("sender", "receiver", "expected"),
    [
        (RUNS, ended(1), "failed/error"),
        (ended(1), RUNS, "failed/error"),
        (ended(0), RUNS, "running"),
        (ended(0), ended(0), "passed"),
    ],
)
def test_of_several_named_containers_any_can_fail_and_all_must_pass(plain, sender, receiver, expected):
    files = samples.flux_files(entries("a"), {"scenarios": {"container": ["sender", "receiver"]}})
    edits = containers("logs sender receiver", logs=RUNS, sender=sender, receiver=receiver)
    repo = plain(files, shaped("running", *edits))
    assert (repo.verdicts()["a"], repo.status()["a"]["retry"]) == (expected, expected.startswith("failed"))
