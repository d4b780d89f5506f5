"""Workloads that an operator runs: the presets, kinds that gitgen.yaml describes, and MultiKueue."""

import json
from copy import deepcopy

import pytest

from gitgen.cluster import kinds
from gitgen.config.kinds import PRESETS, Kind
from tests.support import operators, samples
from tests.support.operators import EVERY_STATE, NOW, SECRET, STATES, Case, batch
from tests.support.samples import condition

pytestmark = pytest.mark.usefixtures("renderers")

RETRIED = ("failed/error", "failed/oom", "failed/init", "failed/deadline", "failed/disrupted")
# One failure and one healthy workload of each operator.
SUITE = {
    name: EVERY_STATE[name]
    for pair in (
        ("k6-threshold", "k6-started"),
        ("ray-app-failed", "ray-running"),
        ("spa-oom", "spa-running"),
        ("vol-failed", "vol-running"),
        ("app-oom", "app-running"),
        ("wor-error", "wor-running"),
    )
    for name in pair
}
FAILURES = {name: case for name, case in SUITE.items() if case.verdict in RETRIED}
BENCHMARK = {
    "apiVersion": "example.com/v1",
    "kind": "Benchmark",
    "passed": {"field": "status.result.phase", "is": ["Done"]},
    "failed": {"field": "status.result.phase", "is": ["Broken", "TimedOut"]},
    "cancelled": {"field": "status.aborted", "is": [True]},
}


def benchmark(verdict, phase, *pods, group="example.com", **status):
    # Its start time is not of the type that most kinds give it.
    status |= {"result": {"phase": phase, "log": SECRET}, "startTime": 17}
    return Case(f"{group}/v1", "Benchmark", {"template": operators.POD}, verdict, status, pods)


def lab_of(fixture, cases, **release):
    lab = fixture(operators.files(cases, **release))
    lab.see(operators.objects(cases), takenAt=NOW)
    return lab


def verdicts_of(cases):
    return {name: case.verdict for name, case in cases.items()}


def snapshot_of(lab, tmp_path):
    """Have later commands read a snapshot of what they read now, and give its text."""
    file = tmp_path / "snapshot.json"
    lab.gitgen("snapshot", file)
    snapshot = json.loads(file.read_text())
    lab.see(snapshot.pop("items"), **snapshot)
    return file.read_text()


@pytest.mark.parametrize("operator", STATES)
def test_each_state_gets_its_verdict_and_only_a_final_failure_is_retried(plain, operator):
    cases = STATES[operator]
    lab = lab_of(plain, cases)
    assert lab.verdicts() == verdicts_of(cases)
    retried = {name for name, scenario in lab.status().items() if scenario["retry"]}
    assert retried == {name for name, case in cases.items() if case.verdict in RETRIED}


def test_each_preset_is_judged_by_its_conditions_or_has_a_reader():
    without_conditions = {name for name, kind in PRESETS.items() if not isinstance(kind, Kind)}
    assert without_conditions == {reader.reads for reader in kinds.READERS}


def test_a_state_that_gitgen_does_not_know_is_neither_passed_nor_retried(plain):
    cases = {}
    for how, verdict in (("pass", "stuck/unknown"), ("error", "stuck/unknown"), ("running", "running")):
        cases |= {
            f"k6-{how}": operators.k6(verdict, "archived", how, how),
            f"ray-{how}": operators.ray(verdict, "Archived", "RUNNING", submitter=how),
            f"spark-{how}": operators.spark(verdict, "ARCHIVED", how),
            f"volcano-{how}": operators.volcano(verdict, "Archived", how, how),
            f"wrapper-{how}": operators.wrapper(verdict, "Archived", how),
            f"workflow-{how}": operators.workflow(verdict, "Archived", how),
        }
    lab = lab_of(plain, cases)
    assert lab.verdicts() == verdicts_of(cases)
    assert not any(scenario["retry"] for scenario in lab.status().values())


def test_a_pod_lost_with_its_node_is_left_to_an_operator_that_may_replace_it(plain):
    cases = {"a": operators.workflow("running", "Running", "running")}
    top, pod = operators.objects(cases)
    pod["metadata"] |= {"deletionTimestamp": samples.at(200), "deletionGracePeriodSeconds": 30}
    pod["status"]["conditions"] = [condition("DisruptionTarget", "DeletionByTaintManager")]
    lab = plain(operators.files(cases))
    lab.see(top, pod, takenAt=NOW)
    assert lab.verdicts() == {"a": "running"}


@pytest.mark.parametrize(
    ("case", "evicted", "verdict"),
    [
        (STATES["spark"]["passed"], False, "failed/pod-gone"),
        (STATES["spark"]["passed"], True, "failed/disrupted"),
        (operators.volcano("passed", "Completed", "pass"), True, "failed/disrupted"),
        (operators.workflow("passed", "Succeeded", "pass"), True, "failed/disrupted"),
        (operators.ray("passed", "Complete", "SUCCEEDED", head="pass"), True, "passed"),
    ],
)
def test_a_test_that_exits_with_0_when_told_to_stop_has_not_passed_unless_it_is_rays_pod(plain, case, evicted, verdict):
    top, pod = case.objects("a")
    pod["metadata"] |= {"deletionTimestamp": samples.at(120), "deletionGracePeriodSeconds": 30}
    if evicted:
        pod["status"]["conditions"] = [condition("DisruptionTarget", "EvictionByEvictionAPI", when=90)]
    assert plain(operators.files({"a": case}), top, pod).verdicts() == {"a": verdict}


@pytest.mark.parametrize("name", ["vol-passed", "spa-passed", "wor-passed"])
def test_a_stopped_pod_that_its_operator_has_replaced_does_not_spoil_the_pass(plain, name):
    items = EVERY_STATE[name].objects("a")
    earlier = deepcopy(items[-1])
    earlier["metadata"] |= {"uid": "earlier", "creationTimestamp": samples.at(-50), "deletionTimestamp": samples.at(-5)}
    earlier["status"]["conditions"] = [condition("DisruptionTarget", "EvictionByEvictionAPI", when=-35)]
    if name == "wor-passed":  # each try of a step has a name of its own
        earlier["metadata"]["name"] = "first-try"
        earlier["status"]["phase"] = "Failed"
    assert plain(operators.files({"a": EVERY_STATE[name]}), items, earlier).verdicts() == {"a": "passed"}


def test_a_ray_job_has_the_pods_of_its_cluster(plain):
    cases = {"a": STATES["ray"]["head-oom"]}
    top, head = operators.objects(cases)
    cluster = samples.manifest("ray.io/v1", "RayCluster", "a-x", "stress", metadata={"uid": "cluster"})
    lab = plain(operators.files(cases))
    lab.see(top, operators.owned_by(top, cluster), operators.owned_by(cluster, head))
    assert lab.verdicts() == {"a": "failed/oom"}


def test_a_snapshot_keeps_every_verdict_and_no_operators_message(make, tmp_path):
    lab = lab_of(make, EVERY_STATE)
    assert SECRET not in snapshot_of(lab, tmp_path)
    assert lab.verdicts() == verdicts_of(EVERY_STATE)


def test_an_older_snapshot_whose_kinds_have_no_group_keeps_its_verdicts(plain):
    completed = {"conditions": [condition("Completed")]}
    cases = {
        "a": STATES["workflow"]["terminated"],
        "b": Case("jobset.x-k8s.io/v1alpha2", "JobSet", {}, "passed", completed),
    }
    items = [{key: value for key, value in item.items() if key != "apiVersion"} for item in operators.objects(cases)]
    assert plain(operators.files(cases), items).verdicts() == verdicts_of(cases)


@pytest.mark.parametrize("scenarios", [{}, {"by": "workload"}])
def test_a_failure_of_each_kind_is_retried_proved_and_followed(make, scenarios):
    lab = lab_of(make, SUITE, scenarios=scenarios)
    ending = "-soak-1" if scenarios else ""
    (result,) = lab.gitgen("retry", "-o", "json").json["retries"]
    assert set(result["scenarios"]) == {name + ending for name in FAILURES}
    assert result["differences"] == []
    assert not [line for line in result["notChecked"] if "spec" in json.dumps(line)]
    assert SECRET not in lab.git("log", "--patch", "-1")

    passing = {name: EVERY_STATE[f"{name.split('-')[0]}-passed"] for name in FAILURES}
    lab.see(operators.objects(SUITE), operators.objects(passing, "soak-retry1"), takenAt=NOW)
    assert lab.verdicts() == {name + ending: "passed" if name in FAILURES else "running" for name in SUITE}


def test_init_lists_each_preset_by_a_name_that_gitgen_reads(make):
    files = operators.files(SUITE)
    del files[samples.CONFIG]
    lab = make(files)
    lab.gitgen("init", "--env", "lab")
    (release,) = lab.yaml("gitgen/lab/gitgen.yaml")["releases"]
    assert release["kinds"] == [
        "AppWrapper",
        "Job.batch.volcano.sh",
        "RayJob",
        "SparkApplication",
        "TestRun",
        "Workflow",
    ]
    lab.commit({})
    lab.see(operators.objects(SUITE), takenAt=NOW)
    assert lab.verdicts() == verdicts_of(SUITE)


def test_a_volcano_job_and_a_job_of_one_name_are_two_workloads(plain):
    cases = {"a": STATES["volcano"]["failed"]}
    plain_job, pod = samples.job("b", "pass", name="a-soak-1")
    plain_job["metadata"]["uid"] = pod["metadata"]["ownerReferences"][0]["uid"] = "another"
    files = operators.files(cases)
    files["lab/apps/soak.yaml"]["spec"]["values"]["scenarios"].append(batch("passed").entry("b"))
    lab = plain(files, operators.objects(cases), plain_job, pod)
    assert lab.verdicts() == {"a": "failed/error", "b": "passed"}


def test_a_kind_is_judged_by_a_field_of_its_status_also_in_a_snapshot(make, tmp_path):
    cases = {
        "done": benchmark("passed", "Done", "pass"),
        "broken": benchmark("failed/oom", "Broken", "oom"),
        "timed-out": benchmark("failed/error", "TimedOut", "error"),
        "aborted": benchmark("cancelled", "Broken", "killed", aborted=True),
        "aborted-and-done": benchmark("cancelled", "Done", "pass", aborted=True),
        "measuring": benchmark("running", "Measuring", "running"),
        "unlisted": benchmark("stuck/unknown", SECRET, "pass"),
    }
    lab = lab_of(make, cases, kinds=[BENCHMARK])
    assert lab.verdicts() == verdicts_of(cases)
    assert SECRET not in snapshot_of(lab, tmp_path)
    assert lab.verdicts() == verdicts_of(cases)
    assert set(lab.retry()) == {"broken", "timed-out"}


def test_kinds_of_one_name_in_two_groups_are_each_judged_as_described(plain):
    other = {**BENCHMARK, "apiVersion": "other.io/v1", "passed": BENCHMARK["failed"], "failed": BENCHMARK["passed"]}
    cases = {"a": benchmark("passed", "Done"), "b": benchmark("failed/error", "Done", "error", group="other.io")}
    assert lab_of(plain, cases, kinds=[BENCHMARK, other]).verdicts() == verdicts_of(cases)


@pytest.mark.parametrize(
    "wrong",
    [
        {"passed": {"field": "phase", "is": ["Done"]}},
        {"passed": {"field": "status.phase", "is": []}},
        {"passed": {"field": "status.phase", "is": "Done"}},
        {"passed": {"field": "status.phase", "in": ["Done"]}},
        {"passed": {"field": "status.result.phase", "is": ["Done", "Broken"]}},
    ],
)
def test_a_field_test_that_makes_no_sense_is_an_error_in_gitgen_yaml(make, wrong):
    lab = make(operators.files({"a": benchmark("passed", "Done")}, kinds=[BENCHMARK | wrong]))
    assert samples.CONFIG in lab.refuses("status", code=2)


def test_a_multikueue_job_is_judged_by_its_status_and_names_its_worker_cluster(plain):
    def sent(verdict, **status):
        return batch(verdict, {"startTime": samples.at(0), **status}, managedBy="kueue.x-k8s.io/multikueue")

    by_policy = "Container test for pod stress/x failed with exit code 3 matching FailJob rule at index 0"
    cases = {
        "running": sent("running", active=1, ready=1),
        "pending": sent("waiting", active=1, ready=0),
        "dispatched": sent("waiting"),
        "passed": sent("passed", succeeded=1, conditions=[condition("Complete")]),
        "exit-code": sent("failed/error", failed=1, conditions=[condition("Failed", "PodFailurePolicy", by_policy)]),
        "deadline": sent("failed/deadline", conditions=[condition("Failed", "DeadlineExceeded")]),
        "no-evidence": sent("failed/pod-gone", failed=1, conditions=[condition("Failed", "BackoffLimitExceeded")]),
    }
    jobs = operators.objects(cases)
    queued = [
        operators.owned_by(job, samples.manifest("kueue.x-k8s.io/v1beta2", "Workload", f"job-{number}", "stress"))
        | {"status": {"clusterName": "west-2"}}
        for number, job in enumerate(jobs)
    ]
    lab = plain(operators.files(cases))
    lab.see(jobs, queued, takenAt=NOW)
    assert lab.verdicts() == verdicts_of(cases)
    assert all("west-2" in scenario["reason"] for scenario in lab.status().values())
