"""Tests that exit with 0 when a real kubelet stops them.

Two of these stories are races. GITGEN_NODE_TRIES says how often to try each.
"""

import os

import pytest

from tests.support.node import TRAPS_SIGTERM, shell
from tests.support.node.guest import PATIENCE_SECONDS
from tests.support.processes import until
from tests.support.watching import watching

TRIES = range(int(os.environ.get("GITGEN_NODE_TRIES", "1")))
# Such a Job takes a deleted pod's exit code for its result. Any other counts that pod as failed at once.
WAITS_FOR_ITS_POD = {"podReplacementPolicy": "Failed"}
TRAPS_AND_LEAVES_A_FILE = TRAPS_SIGTERM.replace("echo working", "touch /trapped")
FAILS_ONCE_TRAPPED = {"exec": shell("until test -e /trapped; do sleep 1; done; exit 1")}
PROBE = {**FAILS_ONCE_TRAPPED, "periodSeconds": 2, "failureThreshold": 1, "timeoutSeconds": PATIENCE_SECONDS}
CHECKS = {
    "liveness": {"livenessProbe": PROBE},
    "startup": {"startupProbe": PROBE},
    "poststart": {"lifecycle": {"postStart": FAILS_ONCE_TRAPPED}},
}


@pytest.mark.parametrize("_try", TRIES)
def test_under_watch_a_deleted_test_is_held_a_drained_one_is_disrupted_and_a_pass_stays(suite, pods, tmp_path, _try):
    repo = suite(deleted=shell(TRAPS_SIGTERM, job=WAITS_FOR_ITS_POD), drained=shell(TRAPS_SIGTERM), done=shell("true"))
    record = tmp_path / "record.json"
    with watching(repo, tmp_path, "--interval=1s", "--record", record) as watch:
        until(record.exists, "the first round")
        pods.ended("done")
        pods.delete("done")
        pods.says("deleted", "working")
        pods.says("drained", "working")
        pods.evict("drained")
        pods.gone("drained")
        pods.delete("deleted")
        watch.wait(PATIENCE_SECONDS)
    repo.cluster_flags = ["--snapshot", record]
    assert {name: (found["state"], found["cause"], found["retry"]) for name, found in repo.status().items()} == {
        "deleted": ("failed", "pod-gone", False),
        "drained": ("failed", "disrupted", True),
        "done": ("passed", None, False),
    }


def test_a_test_that_a_probe_or_a_hook_killed_has_failed(suite, pods):
    repo = suite(**{name: shell(TRAPS_AND_LEAVES_A_FILE, container=check) for name, check in CHECKS.items()})
    pods.settle(*CHECKS)
    assert [pods.ended(name)["status"]["phase"] for name in CHECKS] == ["Succeeded"] * 3
    until(lambda: all(was_killed(pods, name) for name in CHECKS), "the events")
    assert repo.verdicts() == dict.fromkeys(CHECKS, "failed/error")
    for name, found in repo.status().items():
        assert name in found["reason"].lower()


def test_a_deleted_or_drained_test_has_not_passed_though_the_nodes_clock_is_behind(suite, pods, node):
    stopped = shell(TRAPS_SIGTERM, job=WAITS_FOR_ITS_POD)
    repo = suite(deleted=stopped, drained=stopped)
    pods.says("deleted", "working")
    pods.says("drained", "working")
    with node.clock_behind(2), node.controllers_paused():
        pods.delete("deleted")
        pods.evict("drained")
        pods.last_deleted("deleted")
        pods.last_deleted("drained")
        until(lambda: was_killed(pods, "deleted") and was_killed(pods, "drained"), "the events")
        assert repo.verdicts() == {"deleted": "failed/pod-gone", "drained": "failed/disrupted"}


@pytest.mark.parametrize("_try", TRIES)
def test_watch_retries_a_long_test_that_the_kubelet_evicts(suite, pods, node, tmp_path, _try):
    # A test is long once it has run for longer than stuckAfter.
    repo = suite({"policy": {"stuckAfter": "2s"}}, long=shell(TRAPS_SIGTERM))
    repo.publish(tmp_path / "remote.git")
    pods.says("long", "working")
    with watching(repo, tmp_path, "--push", "--settle=1s", "--interval=1s") as watch:
        watch.says("1 running")
        with node.short_of("pids"):
            pods.ended("long")
        watch.wait(PATIENCE_SECONDS)
    (retried,) = repo.clone(tmp_path / "flux").yaml("lab/apps/soak-retry1/retry.yaml")["scenarios"]
    assert (retried["name"], retried["cause"]) == ("long", "disrupted")


def was_killed(pods, scenario):
    return any(event["reason"] == "Killing" for event in pods.events(scenario))
