"""One verdict for each scenario, from what the cluster shows."""

import pytest

from tests.support import samples
from tests.support.samples import at, condition, entries, job
from tests.support.shapes import (
    CREATED,
    DEFAULT_CONTAINER,
    DELETING,
    OOM,
    PENDING,
    SIDECAR,
    TEST,
    event,
    policy,
    shaped,
)

CASES = {
    "a false condition is no failure": (
        "running",
        shaped("running", (0, "status", "conditions", [condition("Failed", status="False")])),
    ),
    "FailureTarget comes first": (
        "failed/error",
        shaped("error", (0, "status", "conditions", [condition("FailureTarget")])),
    ),
    "SuccessCriteriaMet is success": (
        "passed",
        shaped("running", (0, "status", "conditions", [condition("SuccessCriteriaMet")])),
    ),
    "137 alone is no OOM": ("failed/error", shaped("oom", (*TEST, "state", "terminated", "reason", "Error"))),
    "143 in a pod being deleted": ("failed/pod-gone", shaped("killed", (1, *DELETING))),
    "1 in a pod being deleted": ("failed/error", shaped("error", (1, *DELETING))),
    "an OOM that was recovered from": ("failed/error", shaped("error", (*TEST, "lastState", OOM))),
    "an OOM in an init step": ("failed/oom", shaped("init", (1, "status", "initContainerStatuses", 0, "state", OOM))),
    "a native sidecar's end": (
        "failed/error",
        shaped(
            "error",
            (1, "status", "initContainerStatuses", 0, "state", {"terminated": {"exitCode": 143}}),
            (1, "spec", "initContainers", 0, "restartPolicy", "Always"),
        ),
    ),
    "its own storage limit": (
        "failed/storage",
        shaped(
            "killed",
            (1, "status", "reason", "Evicted"),
            (1, "status", "message", "Pod ephemeral local storage usage exceeds the total limit"),
        ),
    ),
    "a drain": ("failed/disrupted", shaped("disrupted", (1, *DELETING))),
    "a policy keeps the exit code": ("failed/error", shaped("gone", policy(2))),
    "a policy names the init step": ("failed/init", shaped("gone", policy(2, "setup"))),
    "a policy keeps only a signal": ("failed/pod-gone", shaped("gone", policy(137))),
    "events tell of a preemption": (
        "failed/disrupted",
        [*job("a", "gone"), CREATED, event("Preempted", "by x", kind="Pod", name="p")],
    ),
    "events of another pod": (
        "failed/pod-gone",
        [*job("a", "gone"), CREATED, event("Preempted", "by x", kind="Pod", name="q")],
    ),
    "the last of two pods was killed": (
        "failed/pod-gone",
        shaped("error", (0, "status", "failed", 2), (0, "status", "conditions", [condition("Failed", when=900)])),
    ),
    "a failed Job being deleted": ("cancelled", shaped("error", (0, *DELETING))),
    "a failed Job expiring": (
        "failed/error",
        shaped("error", (0, *DELETING), (0, "spec", "ttlSecondsAfterFinished", 100)),
    ),
    "a passed Job being deleted": ("passed", shaped("pass", (0, *DELETING))),
    "parallelism set to 0": ("cancelled", shaped("running", (0, "spec", "parallelism", 0))),
    "no node fits": (
        "stuck/unschedulable",
        shaped(
            "running",
            *PENDING,
            (1, "status", "conditions", [condition("PodScheduled", "Unschedulable", status="False")]),
        ),
    ),
    "a missing Secret": (
        "stuck/config",
        shaped("running", (*TEST, "state", {"waiting": {"reason": "CreateContainerConfigError"}})),
    ),
    "a volume that will not mount": (
        "stuck/config",
        [*shaped("running", *PENDING), event("FailedMount", "no", kind="Pod", name="a-soak-1-x")],
    ),
    "a crash loop within its limit": (
        "running",
        shaped("running", (*TEST, "state", {"waiting": {"reason": "CrashLoopBackOff"}})),
    ),
    "another release with a longer name": ("missing", job("a", "error", "soak-eu")),
    "another namespace": ("missing", job("a", "error", namespace="other")),
    "a label in another case": ("missing", job("A", "error")),
    "the older of two Jobs is being deleted": (
        "cancelled",
        shaped("running", (0, *DELETING)) + job("a", "error", tag="2", start=1),
    ),
    "the last of several workers were killed": (
        "failed/pod-gone",
        shaped(
            "error",
            (0, "spec", "parallelism", 2),
            (0, "status", "failed", 3),
            (0, "status", "conditions", [condition("Failed", when=900)]),
        ),
    ),
    "one of two Jobs was killed": ("failed/pod-gone", job("a", "error") + job("a", "gone", tag="2")),
}


@pytest.mark.parametrize(("expected", "items"), CASES.values(), ids=CASES)
def test_verdict(plain, expected, items):
    assert plain(samples.flux_files(entries("a")), items).verdicts() == {"a": expected}


WITH_A_SIDECAR = {
    "a sidecar died, and the test runs": (
        "running",
        shaped("running", *SIDECAR, (1, "status", "containerStatuses", 1, "state", OOM)),
    ),
    "the named test died": (
        "failed/oom",
        shaped("running", *SIDECAR, (*DEFAULT_CONTAINER, "proxy"), (1, "status", "containerStatuses", 1, "state", OOM)),
    ),
    "the first container passed": (
        "running",
        shaped("running", *SIDECAR, (*TEST, "state", {"terminated": {"exitCode": 0}})),
    ),
    "the named test passed": (
        "passed",
        shaped("running", *SIDECAR, (*DEFAULT_CONTAINER, "test"), (*TEST, "state", {"terminated": {"exitCode": 0}})),
    ),
}


@pytest.mark.parametrize(("expected", "items"), WITH_A_SIDECAR.values(), ids=WITH_A_SIDECAR)
def test_verdict_where_the_chart_has_a_sidecar(plain, renderers, expected, items):
    template = samples.job_template().replace("busybox}]", "busybox}, {name: proxy, image: busybox}]")
    files = samples.flux_files(entries("a")) | {"charts/stress/templates/scenarios.yaml": template}
    assert plain(files, items).verdicts() == {"a": expected}


def test_trouble_is_stuck_only_after_a_while_by_the_snapshots_own_clock(plain):
    repo = plain(samples.flux_files(entries("a")))
    items = shaped("running", (*TEST, "state", {"waiting": {"reason": "ErrImagePull"}}))
    repo.see(items, takenAt=at(599))
    assert repo.verdicts() == {"a": "waiting"}
    repo.see(items, takenAt=at(600))
    assert repo.verdicts() == {"a": "stuck/image"}


def test_a_scenario_with_a_job_that_still_runs_is_held(plain):
    (found,) = (
        plain(samples.flux_files(entries("a")), job("a", "error"), job("a", "running", tag="2")).status().values()
    )
    assert (found["state"], found["retry"]) == ("failed", False)


def test_an_entry_that_is_switched_off_is_no_scenario(plain):
    files = samples.flux_files([{"name": "a"}, {"name": "b", "run": False}], {"scenarios": {"enabled": "run"}})
    assert plain(files, job("a", "pass")).verdicts() == {"a": "passed"}
