"""Tests that exit with 0 when they are stopped, and those that had passed by then. Each test here ends at 100."""

import pytest

from tests.support import samples
from tests.support.samples import at, condition, entries, job
from tests.support.shapes import (
    OOM,
    RUNS,
    TEST,
    as_group,
    containers,
    deleted,
    ended,
    event,
    on_job,
    on_pod,
    shaped,
    told,
)

NO_POD = job("a", "pass")[:1]
ITS_POD = "a-soak-1-x"
DRAIN = "EvictionByEvictionAPI"
STOPPING = "Stopping container test"
LIVENESS = "Container test failed liveness probe"
CHECKS = {
    "liveness probe": LIVENESS,
    "startup probe": "Container test failed startup probe",
    "postStart hook": "FailedPostStartHook",
}
CREATED = on_job("SuccessfulCreate", f"Created pod: {ITS_POD}", 0)
JOB_FAILED = (0, "status", {"failed": 1, "conditions": [condition("Failed", "BackoffLimitExceeded", when=90)]})
JOB_UNAWARE = (0, "status", {"active": 1, "startTime": at(0)})
BESIDE_A_PROXY = containers("test", test=ended(0), proxy=RUNS)
WITH_A_SIDECAR, _ = shaped("pass", *containers("test logs"))
STARTED_LATE = (*TEST, "state", "terminated", "startedAt", at(60))
ON_FAILURE = [(0, "spec", "template", "spec", "restartPolicy", "OnFailure"), (1, "spec", "restartPolicy", "OnFailure")]


def killing(message, when, **about):
    return event("Killing", message, when, kind="Pod", name=ITS_POD, fieldPath="spec.containers{test}", **about)


def unhealthy(probe, when, container="test"):
    about = {"kind": "Pod", "name": ITS_POD, "fieldPath": f"spec.containers{{{container}}}"}
    return event("Unhealthy", f"{probe} probe failed: no answer", when, **about)


# For a pod's only container, the kubelet words a probe's kill as it does a deletion.
PROBED = [unhealthy("Liveness", 98), killing(STOPPING, 99)]
CASES = {
    "stopped after its probe failed": ("failed/error", [*shaped("pass"), *PROBED]),
    "someone deleted it after its probe failed once": ("failed/pod-gone", [*shaped("pass", *deleted(99)), *PROBED]),
    "deleted between two lists": ("failed/pod-gone", [*shaped("running", JOB_FAILED), *PROBED]),
    "gone, with both its containers stopped": (
        "failed/pod-gone",
        [WITH_A_SIDECAR, killing(STOPPING, 99), killing("Stopping container logs", 98)],
    ),
    "gone, with only its sidecar stopped": ("passed", [WITH_A_SIDECAR, killing("Stopping container logs", 98)]),
    "evicted by the kubelet, which dated that after its end": (
        "failed/disrupted",
        shaped("pass", told("TerminationByKubelet", 101)),
    ),
    "evicted by the kubelet long after its pass, beside a proxy": (
        "passed",
        shaped("running", *BESIDE_A_PROXY, told("TerminationByKubelet", 200)),
    ),
    "deleted after its node's clock was set back": (
        "failed/pod-gone",
        [*shaped("pass", STARTED_LATE, *deleted(102, 0)), killing(STOPPING, 59)],
    ),
    "gone, for its probe or for a person": ("failed/pod-gone", [*NO_POD, *PROBED]),
    "deleted at last, for its probe or for a person": ("failed/pod-gone", [*shaped("pass", *deleted(110, 0)), *PROBED]),
    "evicted after its probe failed once, and its status is late": (
        "failed/disrupted",
        [*shaped("pass", JOB_UNAWARE), *PROBED, on_pod("Evicted", "low on memory", 99, ITS_POD)],
    ),
    "stopped by its node, after probes that kill no test": (
        "failed/disrupted",
        [*shaped("pass"), unhealthy("Readiness", 98), unhealthy("Liveness", 97, "proxy"), killing(STOPPING, 99)],
    ),
    "the kubelet's last delete hid the first": (
        "failed/pod-gone",
        [*shaped("pass", *deleted(102, 0)), killing(STOPPING, 100)],
    ),
    "deleted, with a clock behind and no events": ("failed/pod-gone", shaped("pass", *deleted(102))),
    "drained, with a clock behind and no events": (
        "failed/disrupted",
        shaped("pass", *deleted(104, 0), told(DRAIN, 102)),
    ),
    "drained, with a clock far behind": (
        "failed/disrupted",
        [*shaped("pass", *deleted(400), told(DRAIN, 400)), killing(STOPPING, 99)],
    ),
    "deleted and gone, with a clock ahead": ("failed/pod-gone", [*NO_POD, killing(STOPPING, 102)]),
    "evicted and gone, with a clock ahead": ("failed/disrupted", [*NO_POD, on_pod("Evicted", "low on memory", 102)]),
    "exit 1 on a deletion, with a clock behind": ("failed/pod-gone", shaped("error", *deleted(102))),
    "cleaned up after its pass, with a clock ahead": ("passed", shaped("pass", *deleted(98, 0))),
    "drained after its pass, with a clock ahead": ("passed", shaped("pass", *deleted(98, 0), told(DRAIN, 98))),
    "deleted after its pass, which only its proxy felt": (
        "passed",
        [*shaped("running", *BESIDE_A_PROXY, *deleted(100)), killing("Stopping container proxy", 100)],
    ),
    "deleted well after its pass, beside a proxy": ("passed", shaped("running", *BESIDE_A_PROXY, *deleted(110))),
    "the kubelet came too late to stop it": ("passed", [*shaped("pass", *deleted(101)), killing(STOPPING, 101)]),
    "an earlier pod of its name was killed": ("passed", [*shaped("pass"), killing(LIVENESS, 50, uid="earlier")]),
    "drained, and its Job gave up before it exited": (
        "failed/disrupted",
        shaped("pass", JOB_FAILED, *deleted(90), told(DRAIN, 90)),
    ),
    "drained, and its Job has yet to notice": (
        "failed/disrupted",
        shaped("pass", JOB_UNAWARE, *deleted(90), told(DRAIN, 90)),
    ),
    "drained, and its Job may make another pod": (
        "running",
        shaped("pass", JOB_UNAWARE, (0, "spec", "backoffLimit", 1), *deleted(90), told(DRAIN, 90)),
    ),
    "stopped for a suspension that is over": (
        "running",
        shaped("pass", JOB_UNAWARE, (0, "status", "startTime", at(105)), *deleted(90)),
    ),
    "killed by a probe, and cleaned up since": (
        "failed/error",
        [*shaped("pass", *deleted(110, 0)), killing(LIVENESS, 99)],
    ),
    "killed by a probe, beside a proxy": ("failed/error", [*shaped("running", *BESIDE_A_PROXY), killing(LIVENESS, 99)]),
    "killed by a probe, in a group": ("failed/error", [*as_group(shaped("pass")), killing(LIVENESS, 99)]),
    "being killed by a probe": ("running", [*shaped("running"), killing(LIVENESS, 99)]),
    "out of memory after its probe failed": (
        "failed/oom",
        [*shaped("error", (*TEST, "state", OOM)), killing(LIVENESS, 99)],
    ),
    "a probe killed only its proxy": ("passed", [*shaped("pass"), killing(LIVENESS.replace("test", "proxy"), 99)]),
    "a probe failed, and not for long enough": (
        "passed",
        [*shaped("pass"), on_pod("Unhealthy", "Liveness probe failed", 99, ITS_POD)],
    ),
    "a probe failed because it had ended": ("passed", [*shaped("pass"), killing(LIVENESS, 101)]),
    "restarted for a probe, it passed": (
        "passed",
        [*shaped("pass", *ON_FAILURE, (*TEST, "lastState", ended(0, when=50))), killing(LIVENESS, 50)],
    ),
    "restarted for a probe, it passed, and its first run is forgotten": (
        "passed",
        [*shaped("pass", *ON_FAILURE, (*TEST, "restartCount", 1), STARTED_LATE), killing(LIVENESS, 50)],
    ),
    "restarted for a probe, it passed and is gone": ("passed", [shaped("pass", *ON_FAILURE)[0], killing(LIVENESS, 50)]),
}


@pytest.fixture
def one(plain, renderers):
    return plain(samples.flux_files(entries("a")))


@pytest.mark.parametrize(("expected", "items"), CASES.values(), ids=CASES)
def test_verdict(one, expected, items):
    one.see(items, CREATED, takenAt=at(120))
    assert one.verdicts() == {"a": expected}


@pytest.mark.parametrize("items", [shaped("pass"), shaped("killed"), NO_POD, job("a", "gone")])
@pytest.mark.parametrize("check", CHECKS)
def test_the_reason_names_the_probe_or_the_hook(one, check, items):
    one.see(items, CREATED, killing(CHECKS[check], 99))
    found = one.status()["a"]
    assert (found["state"], found["cause"], found["retry"]) == ("failed", "error", True)
    assert check in found["reason"]


def test_a_long_test_is_not_stuck_between_its_eviction_and_its_jobs_reaction(one):
    lost = {"terminated": {"exitCode": 137, "reason": "ContainerStatusUnknown"}}
    unready = condition("Ready", "PodFailed", status="False", when=9_999)
    evicted = [(1, "status", "reason", "Evicted"), (1, "status", "conditions", [unready]), (*TEST, "state", lost)]
    one.see(shaped("error", JOB_UNAWARE, (1, "status", "initContainerStatuses", []), *evicted), takenAt=at(10_000))
    assert one.verdicts() == {"a": "running"}


def peer(*edits):
    """A second worker, on a node of its own, that exited with 143."""
    names = [(1, "metadata", "name", "peer"), (1, "metadata", "uid", "peer"), (1, "spec", "nodeName", "other")]
    return shaped("killed", *names, *edits)


def test_a_group_is_held_if_only_two_nodes_clocks_say_that_it_failed_before_someone_deleted_a_pod(one):
    for deleted_at, expected in ((102, "failed/pod-gone"), (110, "failed/error")):
        killed = peer(*deleted(deleted_at), (*TEST, "state", ended(143, when=deleted_at)))
        one.see(as_group(shaped("error"), 2), as_group(killed, 2))
        assert one.verdicts() == {"a": expected}


def test_a_worker_that_its_job_deleted_is_no_cause_of_the_failure_whatever_its_clock_says(one):
    _, killed = peer(*deleted(101), (*TEST, "state", ended(143, when=99)))
    one.see(
        shaped("error", (0, "spec", "parallelism", 2)), killed, on_job("SuccessfulDelete", "Deleted pod: peer", 101)
    )
    assert one.verdicts() == {"a": "failed/error"}
