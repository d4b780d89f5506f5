"""Containers that a webhook added, and containers that restart by rules of their own."""

import pytest

from tests.support import samples
from tests.support.calls import calls
from tests.support.golden import worded
from tests.support.layouts import plainest
from tests.support.samples import at, chart, condition, job_template
from tests.support.shapes import DEFAULT_CONTAINER, RUNS, TEST, as_group, containers, deleted, ended, policy, shaped

pytestmark = pytest.mark.usefixtures("renderers")

WITH_SETUP = job_template().replace("      containers:", "      initContainers: [{name: setup}]\n      containers:")
WITH_PEER = job_template().replace("busybox}]", "busybox}, {name: peer, image: busybox}]")
NO_IMAGE = {"waiting": {"reason": "ImagePullBackOff"}}
BACKS_OFF = {"waiting": {"reason": "CrashLoopBackOff"}}
POD_TEST = (1, "spec", "containers", 0)


def in_step(name, *, in_template):
    """A pod whose only init step still runs."""
    return shaped(
        "running",
        (0, "spec", "template", "spec", "initContainers", [{"name": name}] if in_template else []),
        (1, "spec", "initContainers", [{"name": name}]),
        (1, "status", "phase", "Pending"),
        (1, "status", "initContainerStatuses", [{"name": name, "state": RUNS}]),
        (*TEST, "state", {"waiting": {"reason": "PodInitializing"}}),
    )


def after_an_agent(agent, test, *edits):
    """A Job whose own template has an agent before the test."""
    return shaped("running", *containers("agent test", agent=agent, test=test), *edits)


def restarting(state, *edits, on=(42,), operator="In", otherwise="Never"):
    """A test in this state, whose container has a restart rule."""
    rule = {"action": "Restart", "exitCodes": {"operator": operator, "values": list(on)}}
    own_rules = [(*POD_TEST, "restartPolicy", otherwise), (*POD_TEST, "restartPolicyRules", [rule])]
    return shaped("running", (*TEST, "state", state), *edits, *own_rules)


RESTARTS_ALL = {
    "name": "watcher",
    "restartPolicy": "Never",
    "restartPolicyRules": [{"action": "RestartAllContainers", "exitCodes": {"operator": "In", "values": [88]}}],
}
JUST_NOW = 9_990
CASES = {
    "an init step that was added to the pod hangs": ("stuck/unknown", in_step("vault", in_template=False)),
    "an init step that was added to the Job hangs": ("stuck/unknown", in_step("vault", in_template=True)),
    "an init step that was added to a group hangs": ("stuck/unknown", as_group(in_step("vault", in_template=False))),
    "the chart's init step takes long": ("running", in_step("setup", in_template=True)),
    "the chart's init step takes long in a group": ("running", as_group(in_step("setup", in_template=False))),
    "an agent first, and the test failed": ("failed/error", after_an_agent(RUNS, ended(1))),
    "an agent first, and the test passed": ("passed", after_an_agent(RUNS, ended(0))),
    "an agent last, and the test passed": (
        "passed",
        shaped("running", *containers("test agent", test=ended(0), agent=RUNS)),
    ),
    "an agent first, and the test has no image": ("stuck/image", after_an_agent(RUNS, NO_IMAGE)),
    "a dead agent first, and the test runs": ("running", after_an_agent(ended(1), RUNS)),
    "a mesh made the agent the default": ("running", after_an_agent(ended(1), RUNS, (*DEFAULT_CONTAINER, "agent"))),
    "a policy names the agent, and the pod is gone": (
        "failed/pod-gone",
        after_an_agent(RUNS, RUNS, policy(1, "agent"))[:1],
    ),
    "a rule restarts this exit code": ("running", restarting(ended(42, when=JUST_NOW))),
    "no rule restarts this exit code": ("failed/error", restarting(ended(1, when=JUST_NOW))),
    "a rule restarts all other codes": ("running", restarting(ended(1, when=JUST_NOW), operator="NotIn")),
    "a rule restarts all but this code": ("failed/error", restarting(ended(42, when=JUST_NOW), operator="NotIn")),
    "a rule restarts an exit with 0": ("running", restarting(ended(0, when=JUST_NOW), on=[0])),
    "the container's policy restarts it": ("running", restarting(ended(1, when=JUST_NOW), otherwise="OnFailure")),
    "the container's policy overrides the pod's": (
        "failed/error",
        restarting(ended(1, when=JUST_NOW), (1, "spec", "restartPolicy", "OnFailure")),
    ),
    "a rule restarts it for ever": (
        "stuck/unknown",
        restarting(BACKS_OFF, (*TEST, "lastState", ended(42, when=JUST_NOW))),
    ),
    "another container's rule restarts them all": (
        "running",
        shaped(
            "running",
            *containers("test", test=ended(137, when=JUST_NOW), watcher=ended(88, when=JUST_NOW)),
            (1, "spec", "containers", 1, RESTARTS_ALL),
        ),
    ),
    "the kubelet is restarting them all": (
        "running",
        shaped("running", (*TEST, "state", ended(137, "RestartingAllContainers", when=JUST_NOW))),
    ),
}


@pytest.mark.parametrize(("expected", "items"), CASES.values(), ids=CASES)
def test_verdict(plain, expected, items):
    repo = plain(plainest(chart(WITH_SETUP)))
    repo.see(items, takenAt=at(10_000))
    assert repo.verdicts()["a"] == expected


def test_an_added_init_step_has_its_time_and_is_then_named(plain):
    repo = plain(plainest(chart(WITH_SETUP)))
    repo.see(in_step("vault", in_template=True), takenAt=at(599))
    assert repo.verdicts()["a"] == "running"
    repo.see(in_step("vault", in_template=True), takenAt=at(600))
    worded("containers/an-added-init-step-hangs", repo.status()["a"]["reason"])


def test_a_test_that_git_has_renamed_since_is_not_taken_for_an_agent(plain):
    items = shaped("running", *containers("old peer", old=RUNS, peer=ended(0)))
    assert plain(plainest(chart(WITH_PEER)), items).verdicts()["a"] == "running"


def test_the_chart_is_rendered_only_once_it_matters_which_container_is_the_test(make):
    repo = make(samples.flux_files(samples.entries("a")))
    ends_well = [(1, "status", "phase", "Succeeded"), (0, "status", "conditions", [condition("Complete")])]
    renders = []
    for items in (
        after_an_agent(RUNS, RUNS),
        after_an_agent(ended(0), ended(0), *ends_well),
        after_an_agent(RUNS, ended(1)),
    ):
        repo.see(items)
        renders.append(calls(repo, "status")["helm"])
    assert renders == [0, 0, 1]


def test_a_snapshot_keeps_the_restart_rules(make, tmp_path):
    repo = make(samples.flux_files())
    repo.see(restarting(ended(42)), takenAt=at(110))
    repo.gitgen("snapshot", tmp_path / "kept.json")
    assert repo.status("--snapshot", tmp_path / "kept.json")["a"]["state"] == "running"


GIVEN_UP = (0, "status", "conditions", [condition("FailureTarget", "BackoffLimitExceeded")])
SENTENCES = {
    "the only container has failed": shaped("running", (*TEST, "state", ended(1))),
    "the only container has passed": shaped("running", (*TEST, "state", ended(0))),
    "the test has failed, and a proxy has ended": shaped("running", *containers("test", test=ended(1), proxy=ended(0))),
    "the test has failed, and a proxy runs": shaped("running", *containers("test", test=ended(1), proxy=RUNS)),
    "the test has passed, and a proxy runs": shaped("running", *containers("test", test=ended(0), proxy=RUNS)),
    "a deleted pod still runs": shaped("running", *deleted(99), GIVEN_UP, (0, "status", "failed", 1)),
    "a deleted pod has gone": shaped("gone"),
}


def test_a_reason_says_only_what_is_so_of_the_pod(plain):
    repo = plain(samples.flux_files())
    lines = []
    for name, items in SENTENCES.items():
        repo.see(items, takenAt=at(110))
        lines.append(f"{name}: {repo.status()['a']['reason']}")
    worded("containers/reasons", "\n".join(lines))
