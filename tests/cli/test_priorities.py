"""A retry's priority never preempts the healthy jobs of its release, unless a person says so."""

import pytest

from tests.support import samples
from tests.support.golden import golden, worded
from tests.support.layouts import TWO, plainest
from tests.support.plain_files import new_file
from tests.support.samples import chart, entries, job_template, jobs, manifest

VALUES = "lab/apps/soak-retry1/values.yaml"
RAISE = {"set": {"priorityClassName": "high", "env.WHY": "again"}}
KUEUE = {"set": {r"labels.kueue\.x-k8s\.io/priority-class": "urgent"}}
RUNNING = jobs(a="error", b="running")


def pod_class(value=1000, **more):
    return manifest("scheduling.k8s.io/v1", "PriorityClass", "high", None, value=value, **more)


def queues(**preemption):
    version = "kueue.x-k8s.io/v1beta2"
    return [
        manifest(version, "WorkloadPriorityClass", "urgent", None, value=10),
        manifest(version, "LocalQueue", "q", "stress", spec={"clusterQueue": "all"}),
        manifest(version, "ClusterQueue", "all", None, spec={"preemption": preemption}),
    ]


NEVER = pod_class(preemptionPolicy="Never")
PREEMPTING = queues(withinClusterQueue="LowerPriority")
QUEUED = {"queue": "q"}
# A rule, the rest of each entry, the cluster, and the golden file that says why the priority is not raised.
CASES = {
    "it can preempt": (RAISE, {}, [RUNNING, pod_class()], "scheduler"),
    "the class cannot be read": (RAISE, {}, [RUNNING], "unread-class"),
    "it never preempts": (RAISE, {}, [RUNNING, NEVER], None),
    "it is lower": (RAISE, {}, [RUNNING, pod_class(-5)], None),
    "nothing else runs": (RAISE, {}, [jobs(a="error", b="pass"), pod_class()], None),
    "Kueue ignores Never": (RAISE, QUEUED, [RUNNING, NEVER, PREEMPTING], "kueue-ignores-never"),
    "Kueue's own class": (KUEUE, QUEUED, [RUNNING, PREEMPTING], "kueue-class"),
    "the queue cannot be read": (KUEUE, QUEUED, [RUNNING], "unread-queue"),
    "a queue that does not preempt": (KUEUE, QUEUED, [RUNNING, queues()], None),
}


@pytest.mark.parametrize(("rule", "entry", "objects", "why_not"), CASES.values(), ids=CASES)
def test_a_rules_priority_is_applied_only_where_it_cannot_preempt(plain, renderers, rule, entry, objects, why_not):
    files = plain(samples.flux_files(entries("a", "b", **entry), policy={"rules": [rule]}), *objects)
    (retried,) = new_file(files.proof(), VALUES)["scenarios"]
    has_priority = "priorityClassName" in retried or bool(retried.get("labels"))
    assert has_priority == (why_not is None)
    assert retried.get("env") == ({"WHY": "again"} if rule is RAISE else None)
    if why_not:
        golden(f"priorities/{why_not}.txt", "\n".join(files.warnings) + "\n")
    else:
        assert files.warnings == []


def test_doctor_reports_a_rule_that_raises_the_priority(make, renderers):
    repo = make(samples.flux_files(entries("a", "b"), policy={"rules": [RAISE]}), RUNNING, pod_class())
    worded("checks/a-rule-raises-the-priority", repo.diagnosis("PriorityClass", "note"))
    assert [change["path"] for change in repo.status()["a"]["changes"]] == ["env.WHY"]


@pytest.mark.parametrize(
    ("where", "setting"), [("entry", "priorityClassName=high"), ("root", "/defaults.priorityClassName=high")]
)
def test_a_person_may_raise_it_and_is_warned(plain, renderers, where, setting):
    files = plain(samples.flux_files(entries("a", "b"), policy={"rules": [RAISE]}), RUNNING, pod_class())
    values = new_file(files.proof(settings=[setting]), VALUES)
    holder = values["defaults"] if where == "root" else values["scenarios"][0]
    assert holder["priorityClassName"] == "high"
    golden(f"priorities/by-hand-in-the-{where}.txt", "\n".join(files.warnings) + "\n")


def test_the_policy_may_allow_it(plain, renderers):
    policy = {"rules": [RAISE], "allowPreemption": True}
    files = plain(samples.flux_files(entries("a", "b"), policy=policy), RUNNING, pod_class())
    (retried,) = new_file(files.proof(), VALUES)["scenarios"]
    assert retried["priorityClassName"] == "high"


def test_it_is_found_under_any_key(plain, renderers):
    tiered = chart(job_template().replace("restartPolicy:", "priorityClassName: {{ .tier }}\n      restartPolicy:"))
    files = plainest({**tiered, samples.CONFIG: samples.config(policy={"rules": [{"set": {"tier": "high"}}]})})
    assert plain(files, RUNNING, pod_class()).status()["a"]["changes"] == []


def test_it_is_found_by_its_key_without_helm(plain, monkeypatch):
    files = plain(samples.flux_files(TWO["scenarios"], policy={"rules": [RAISE]}), RUNNING, pod_class())
    monkeypatch.setenv("PATH", "")
    assert new_file(files.proof(render=False), VALUES)["scenarios"] == [{"name": "a", "env": {"WHY": "again"}}]
    golden("priorities/without-helm.txt", "\n".join(files.warnings) + "\n")


def test_one_that_an_earlier_rule_raised_is_taken_back_once_others_run(make, renderers):
    rule = {"when": {"attempt": 0, "scenario": "a"}, **RAISE}
    repo = make(samples.flux_files(entries("a", "b"), policy={"rules": [rule]}), jobs(a="error", b="gone"), pod_class())
    repo.retry()
    repo.retry("--only", "b")
    repo.see(jobs(a="error", b="gone"), jobs("soak-retry1", a="error"), jobs("soak-retry2", b="running"), pod_class())
    repo.retry()
    assert ["priority" in repo.text(f"lab/apps/soak-retry{n}/values.yaml") for n in (1, 3)] == [True, False]
