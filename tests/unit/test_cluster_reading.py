"""What the cluster package asks of the chart, the engines and the API server, and how a kind is added to it."""

import json
import re
import threading
from contextlib import closing
from dataclasses import replace

import msgspec
import pytest

from gitgen.cluster import kinds
from gitgen.cluster.from_chart import ExpectedGroup, ExpectedPod, FromChart
from gitgen.cluster.kinds.owners import OwnerFacts
from gitgen.cluster.live import LiveCluster
from gitgen.cluster.objects import Condition, Owner, OwnerStatus
from gitgen.cluster.observe import Observer
from gitgen.cluster.sharing import Sharing
from gitgen.cluster.snapshots import encode
from gitgen.cluster.source import Query
from gitgen.cluster.watched import WatchedCluster
from gitgen.config.kinds import PRESETS
from gitgen.config.schema import ReleaseConfig
from gitgen.core.errors import Unreachable, UsageError
from gitgen.core.model import Cause, Identity, State
from gitgen.engines.definition import ENGINE_RESOURCES
from tests.support.kubernetes import write_kubeconfig
from tests.support.repos import ROOT
from tests.support.samples import job, manifest
from tests.support.shapes import RUNS, as_group, containers, ended, event, kueue_workload, on_job, on_pod, shaped
from tests.support.web import Web

QUERY = Query(ENGINE_RESOURCES[0], Identity("flux", "soak", "stress", "soak", "stress"), "soak", "stress")
CONFIG = ReleaseConfig(manifest="soak.yaml")
CHART = FromChart(
    frozenset({ExpectedPod(frozenset({"test"}))}),
    {"a-soak-1": ExpectedGroup({}, ("helm:stress/soak",), ("a-soak-1-x",))},
)
MESHED = shaped("running", *containers("test", proxy=RUNS, test=ended(1)))


def evicted(name):
    return event("EvictedDueToPreempted", "", 100, kind="Workload", name=name, uid=name)


def queued_job():
    workload = kueue_workload()
    workload["metadata"]["ownerReferences"][0]["kind"] = "Job"
    return [*job("a", "running"), workload]


@pytest.mark.parametrize(
    "items",
    [
        pytest.param(MESHED, id="a Job has its own template"),
        pytest.param(as_group(job("a", "error")), id="a group's pod has one container"),
        pytest.param([*queued_job(), on_job("Stopped", "", 100), evicted("job-a")], id="Kueue stopped a Job"),
        pytest.param(
            [*as_group(job("a", "killed")), on_pod("Stopped", "", 100, "a-soak-1-x"), evicted("a-soak-1")],
            id="Kueue stopped a group that is still there",
        ),
    ],
)
def test_the_chart_is_not_rendered_where_the_cluster_can_tell(read, items):
    observation = Observer().observe(read(items), QUERY, CONFIG, lambda: pytest.fail("the chart was rendered"))
    assert len(observation.workloads) == 1


@pytest.mark.parametrize(
    ("items", "state", "cause"),
    [
        (as_group(MESHED), State.FAILED, Cause.ERROR),
        ([evicted("a-soak-1")], State.FAILED, Cause.DISRUPTED),
        ([on_pod("Stopped", "Workload is deleted", 100, "a-soak-1-x")], State.CANCELLED, None),
    ],
)
def test_the_chart_tells_of_a_groups_test_and_of_a_group_that_has_gone(read, items, state, cause):
    (workload,) = Observer().observe(read(items), QUERY, CONFIG, lambda: CHART).workloads
    assert (workload.outcome.state, workload.outcome.cause) == (state, cause)


def test_releases_in_one_namespace_are_each_judged_by_their_own_chart(read):
    observer = Observer()
    cluster_objects = read(evicted("a-soak-1"))
    assert observer.observe(cluster_objects, QUERY, CONFIG, FromChart).workloads == ()
    assert len(observer.observe(cluster_objects, QUERY, CONFIG, lambda: CHART).workloads) == 1


class TrialStatus(OwnerStatus, frozen=True):
    result: str = ""


class Trial(Owner, frozen=True):
    status: TrialStatus = TrialStatus()


class TrialFacts(OwnerFacts):
    reads = "Trial.example.com"
    shape = Trial

    def find_success(self):
        return Condition("Good", "True") if self.owner.status.result == "Good" else None

    def find_failure(self):
        return Condition("Bad", "True") if self.owner.status.result == "Bad" else None


@pytest.mark.parametrize(("result", "state", "cause"), [("Good", State.PASSED, None), ("Bad", State.FAILED, Cause.OOM)])
def test_a_kind_is_one_class_and_one_line_and_survives_a_snapshot(read, monkeypatch, result, state, cause):
    monkeypatch.setattr(kinds, "READERS", [*kinds.READERS, TrialFacts])
    described = {"apiVersion": "example.com/v1", "kind": "Trial", "passed": "Good", "failed": "Bad"}
    config = msgspec.convert({"manifest": "soak.yaml", "kinds": [described]}, ReleaseConfig)
    trial = manifest("example.com/v1", "Trial", "t", "stress", metadata={"uid": "t"}, status={"result": result})
    _, pod = job("a", "oom")
    pod["metadata"]["ownerReferences"] = [{"uid": "t", "controller": True}]
    snapshot = json.loads(encode(Sharing((), job_text=False).cut(read(trial, pod)), "lab"))
    (workload,) = Observer().observe(read(snapshot["items"]), QUERY, config, FromChart).workloads
    assert (workload.kind, workload.outcome.state, workload.outcome.cause) == ("Trial", state, cause)


def test_only_the_annotations_that_gitgen_or_an_engine_reads_are_kept(read):
    made, _ = shaped("running", (0, "metadata", "annotations", "example.com/token", "sekrit"))
    (kept,) = read(made).objects["Job"]
    assert kept.metadata.annotations.keys() == {"meta.helm.sh/release-name", "meta.helm.sh/release-namespace"}


@pytest.mark.parametrize("annotations", ["text", {"gitgen/vanished": "soon"}, {"meta.helm.sh/release-name": 1}])
def test_an_annotation_that_cannot_be_read_is_an_error_that_names_its_object(read, annotations):
    with pytest.raises(UsageError, match="Job a-soak-1"):
        read(shaped("running", (0, "metadata", "annotations", annotations)))


def test_the_cluster_package_knows_no_engines_labels_or_kinds():
    engines_own = re.compile(r'fluxcd\.io|argocd\.argoproj|meta\.helm\.sh|"(HelmRelease|Application)"')
    files = list((ROOT / "gitgen/cluster").rglob("*.py"))
    assert files
    assert [file.name for file in files if engines_own.search(file.read_text())] == []


@pytest.mark.parametrize("status", [403, 404])
@pytest.mark.parametrize("watched", [False, True])
def test_a_kind_may_be_unreadable_only_if_gitgen_yaml_does_not_list_it(tmp_path, status, watched):
    denied = "/jobsets"
    empty = {"metadata": {"name": "stress"}, "items": []}
    kind = "JobSet.jobset.x-k8s.io"
    unlisted = replace(QUERY, kinds=(PRESETS[kind],))
    listed = replace(unlisted, listed_kinds=frozenset([kind]))
    with Web() as server:
        server.answer = lambda request: (status, {}) if denied in request.path else (200, empty)
        kubeconfig = write_kubeconfig(tmp_path / "config", {"server": server.origin}, {})
        live = LiveCluster(kubeconfig, None, engines=ENGINE_RESOURCES)
        with closing(WatchedCluster(live, threading.Event())) as remembering:
            source = remembering if watched else live
            assert source.read(unlisted).objects[kind] == []
            assert source.read(unlisted).forbidden_kinds == ({kind} if status == 403 else set())
            with pytest.raises(Unreachable):
                source.read(listed)
            denied = "/pods"
            source.refresh()
            with pytest.raises(Unreachable):
                source.read(unlisted)
