"""A retry's priority never preempts the healthy jobs of its release, unless a person says so."""

import pytest

from tests.support import samples
from tests.support.layouts import TWO, plainest
from tests.support.samples import chart, entries, job_template, jobs, manifest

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
CASES = {
    "it can preempt": (RAISE, {}, [RUNNING, pod_class()], "lets the scheduler preempt"),
    "the class cannot be read": (RAISE, {}, [RUNNING], "cannot be read"),
    "it never preempts": (RAISE, {}, [RUNNING, NEVER], None),
    "it is lower": (RAISE, {}, [RUNNING, pod_class(-5)], None),
    "nothing else runs": (RAISE, {}, [jobs(a="error", b="pass"), pod_class()], None),
    "Kueue ignores Never": (
        RAISE,
        {"queue": "q"},
        [RUNNING, NEVER, queues(withinClusterQueue="LowerPriority")],
        "lets Kueue",
    ),
    "Kueue's own class": (KUEUE, {"queue": "q"}, [RUNNING, queues(withinClusterQueue="LowerPriority")], "lets Kueue"),
    "the queue cannot be read": (KUEUE, {"queue": "q"}, [RUNNING], "Kueue might preempt"),
    "a queue that does not preempt": (KUEUE, {"queue": "q"}, [RUNNING, queues()], None),
}


@pytest.mark.parametrize(("rule", "entry", "objects", "reason"), CASES.values(), ids=CASES)
def test_a_rules_priority_is_applied_only_where_it_cannot_preempt(make, renderers, rule, entry, objects, reason):
    repo = make(samples.flux_files(entries("a", "b", **entry), policy={"rules": [rule]}), *objects)
    said = repo.gitgen("retry").err
    values = repo.text("lab/apps/soak-retry1/values.yaml")
    assert ("priority" in values, "keeps the base's priority" in said) == (not reason, bool(reason))
    assert (reason or "") in said
    assert ("WHY: again" in values) == (rule is RAISE)


def test_the_policy_and_a_person_may_allow_it_and_doctor_reports_the_rule(make, renderers):
    repo = make(samples.flux_files(entries("a", "b"), policy={"rules": [RAISE]}), RUNNING, pod_class())
    assert "rule 1 raises the priority" in repo.gitgen("doctor").out
    assert [change["path"] for change in repo.status()["a"]["changes"]] == ["env.WHY"]
    for setting in ("priorityClassName=high", "/defaults.priorityClassName=high"):
        ran = repo.gitgen("retry", "--dry-run", "--set", setting)
        assert "raised by hand" in ran.err
        assert "priorityClassName: high" in ran.out
    repo.commit({samples.CONFIG: samples.config(policy={"rules": [RAISE], "allowPreemption": True})})
    assert "priorityClassName: high" in repo.gitgen("retry", "--dry-run").out


def test_it_is_found_under_any_key_and_by_its_key_without_helm(make, renderers, monkeypatch):
    tiered = chart(job_template().replace("restartPolicy:", "priorityClassName: {{ .tier }}\n      restartPolicy:"))
    files = plainest({**tiered, samples.CONFIG: samples.config(policy={"rules": [{"set": {"tier": "high"}}]})})
    assert make(files, RUNNING, pod_class()).status()["a"]["changes"] == []
    repo = make(samples.flux_files(TWO["scenarios"], policy={"rules": [RAISE]}), RUNNING, pod_class(), name="plain")
    monkeypatch.setattr("gitgen.system.process.find_tool", lambda name: None)
    assert "keeps the base's priority" in repo.gitgen("retry", "--no-render").err


def test_one_that_an_earlier_rule_raised_is_taken_back_once_others_run(make, renderers):
    rule = {"when": {"attempt": 0, "scenario": "a"}, **RAISE}
    repo = make(samples.flux_files(entries("a", "b"), policy={"rules": [rule]}), jobs(a="error", b="gone"), pod_class())
    repo.retry()
    repo.retry("--only", "b")
    repo.see(jobs(a="error", b="gone"), jobs("soak-retry1", a="error"), jobs("soak-retry2", b="running"), pod_class())
    repo.retry()
    assert ["priority" in repo.text(f"lab/apps/soak-retry{n}/values.yaml") for n in (1, 3)] == [True, False]
