"""What commands say and do about pods of several containers, and about workloads under Kueue."""

from gitgen.core.model import QUEUE_LABEL
from tests.support import samples
from tests.support.golden import lines_with, worded
from tests.support.layouts import plainest
from tests.support.samples import chart, condition, entries, job, job_template
from tests.support.shapes import (
    OOM,
    RUNS,
    as_group,
    containers,
    event,
    kueue_workload,
    on_pod,
    shaped,
)


def test_with_several_containers_and_no_name_each_command_says_so(make, renderers):
    two = chart(job_template().replace("busybox}]", "busybox}, {name: peer, image: busybox}]"))
    repo = make(
        plainest({**two, samples.CONFIG: None}), shaped("running", *containers("test peer", test=RUNS, peer=OOM))
    )
    worded("evidence/no-container-is-named-in-init", repo.gitgen("init").err)
    worded("evidence/a-peer-ran-out-of-memory", repo.status()["a"]["reason"])
    worded("evidence/no-container-is-named-in-doctor", repo.diagnosis("peer", "note"))
    repo.commit(
        {
            "gitgen/default/gitgen.yaml": None,
            samples.CONFIG: samples.config({"scenarios": {"container": ["test", "pear"]}}),
        }
    )
    worded("evidence/a-container-that-is-not-rendered", repo.diagnosis("pear", "problem", code=1))


def test_a_vanished_group_of_a_retry_is_judged_from_events_and_stays_in_its_run(make, renderers):
    def evicted(name, reason="EvictedDueToPreempted"):
        return event(reason, "", 100, kind="Workload", name=name, uid=name)

    repo = make(
        samples.flux_files(entries("a", queue="q", pods=[{"name": "w"}]), policy={"maxDisruptions": 1}),
        evicted("a-soak-1"),
    )
    assert repo.retry() == ["a"]
    repo.see(evicted("a-soak-1"), evicted("a-soak-retry1-1"))
    spent = repo.status()["a"]
    assert (spent["step"], spent["retry"]) == ("held", False)
    assert "maxDisruptions" in spent["reason"]
    repo.see(evicted("a-soak-retry1-1", "EvictedDueToDeactivated"))
    assert repo.verdicts() == {"a": "cancelled"}
    repo.see(on_pod("Stopped", "Workload is deleted", 100, "a-soak-retry1-1-0"))
    assert repo.verdicts() == {"a": "cancelled"}


def test_stop_commands_go_through_kueue_and_name_the_context(make, renderers):
    queued, _ = shaped("running", (0, "spec", "suspend", True), (0, "metadata", "labels", QUEUE_LABEL, "q"))
    waiting = kueue_workload(condition("QuotaReserved", "Pending", "busy", "False"))
    repo = make(samples.flux_files(entries("a"), context="eu 1"), queued, waiting)
    said = repo.gitgen("cancel", "soak", "a", "--reason", "x", "--dry-run").out
    assert "kubectl --context 'eu 1' -n stress patch workloads.kueue.x-k8s.io job-a --type=merge" in said


def test_status_says_when_a_failed_group_holds_the_quota_that_its_retry_needs(make, renderers):
    failed = as_group(job("a", "error"))
    holder = kueue_workload(condition("QuotaReserved"), owner=failed[0], name="a-soak-1")
    repo = make(samples.flux_files(entries("a")), failed, holder)
    command = "kubectl -n stress delete workloads.kueue.x-k8s.io a-soak-1"
    assert command in repo.gitgen("retry").out
    again = job("a", "running", "soak-retry1")[0]
    again["spec"]["suspend"] = True
    repo.see(failed, holder, again, kueue_workload(condition("QuotaReserved", status="False"), owner=again))
    worded("evidence/quota-that-a-failed-group-holds", lines_with(repo.gitgen("status").out, command))
