"""`watch` keeps a store from the real API server's streams, and trusts them no further than it can."""

import threading
import time
from contextlib import closing
from datetime import UTC, datetime

import pytest

from gitgen.assess.assess import assess
from gitgen.assess.plan import plan
from gitgen.assess.timelines import Timelines
from gitgen.cluster import store, streams
from gitgen.cluster.watched import WatchedCluster
from gitgen.core.request import Request
from gitgen.core.reviews import Reviews
from gitgen.workspace.environments import Scope
from gitgen.workspace.workspace import Workspace
from tests.support.processes import until
from tests.support.samples import entries
from tests.support.watching import watching
from tests.support.web import Proxy

QUICK = ("--settle=1s", "--interval=1s", "--timeout=3m")


def is_a_list(request, plural):
    return f"/{plural}?limit=1000" in request.path and "Selector" not in request.path


def is_a_watch(request, plural=""):
    return f"{plural}?watch=" in request.path


@pytest.fixture
def proxy(cluster, tmp_path):
    with Proxy(cluster) as proxy:
        proxy.kubeconfig = cluster.write_kubeconfig(tmp_path / "proxied", url=proxy.origin)
        proxy.lists = lambda plural: sum(is_a_list(request, plural) for request in proxy.requests)
        yield proxy


@pytest.fixture
def followed(live, kubelet, proxy):
    """Scenario a runs. Each call gives the Timeline of one more round."""
    repo = live(entries("a"))
    kubelet.play({"a-soak-1": "running"})
    until(lambda: kubelet.cluster.jobs(kubelet.namespace)["a-soak-1"]["status"].get("ready"), "the Job controller")
    workspace = Workspace(Scope(repo.root, kubeconfig=proxy.kubeconfig))
    (target,) = workspace.targets()

    def look():
        watched.next_round()
        assessment = assess(workspace, target, repo.head)
        return Timelines(workspace, target).live(assessment, plan(workspace, assessment, Request(), Reviews()))

    with closing(WatchedCluster(workspace.clusters.live(target.environment), threading.Event())) as watched:
        workspace.clusters.use(target.environment, watched)
        yield look


def first_verdict_after_running(look):
    def ended():
        (scenario,) = look().scenarios
        return scenario.state != "running" and (scenario.state, scenario.cause)

    return until(ended, "another verdict")


def test_it_lists_at_the_start_and_after_a_410_and_not_for_each_change(live, kubelet, proxy, tmp_path):
    repo = live(entries(*"abcde"))
    repo.use(proxy)
    kubelet.play({f"{name}-soak-1": "running" for name in "abcde"})
    with watching(repo, tmp_path, *QUICK) as watch:
        watch.says("5 running")
        for name in "abc":
            kubelet.play({f"{name}-soak-1": "pass"})
            watch.says(f"{name} attempt 0: passed")
        # A machine so loaded that a stream is overdue costs one more. Without the store there would be six or more.
        assert 1 <= proxy.lists("pods") <= 2
        assert all("allowWatchBookmarks=true" in request.path for request in proxy.requests if is_a_watch(request))

        proxy.fault = lambda request: is_a_watch(request) and (200, b'{"type": "ERROR", "object": {"code": 410}}\n')
        until(lambda: proxy.lists("pods") > 2, "new lists")
        kubelet.play({"d-soak-1": "error"})
        watch.says("d attempt 0: failed")
        proxy.fault = lambda request: None
        kubelet.play({"e-soak-1": "pass"})
        assert watch.wait(90) == 1
    assert "1 failed, 4 passed" in watch.said()


def test_a_failed_job_is_not_judged_by_a_stream_of_pods_that_hangs(followed, kubelet, proxy, monkeypatch):
    monkeypatch.setattr(store, "_PATIENCE_SECONDS", 0.2)
    proxy.fault = lambda request: is_a_watch(request, "pods") and "silence"
    followed()
    kubelet.play({"a-soak-1": "oom"})
    assert first_verdict_after_running(followed) == ("failed", "oom")


def test_a_suspended_job_is_no_failure_while_the_stream_of_jobs_hangs(followed, cluster, kubelet, proxy, monkeypatch):
    monkeypatch.setattr(store, "_PATIENCE_SECONDS", 0.2)
    # An event would tell of the suspension too, but a Role need not allow events.
    proxy.fault = lambda request: (403, {}) if "/events" in request.path else is_a_watch(request, "jobs") and "silence"
    followed()
    job = f"/apis/batch/v1/namespaces/{kubelet.namespace}/jobs/a-soak-1"
    pod = kubelet.pod("a-soak-1")
    # On no node, the pod would go before its end could be reported.
    stays = {"metadata": {"finalizers": [*pod["metadata"]["finalizers"], "example.com/stay"]}}
    cluster.call("PATCH", f"{kubelet.path}/{pod['metadata']['name']}", stays)
    cluster.call("PATCH", job, {"spec": {"suspend": True}})
    until(lambda: "deletionTimestamp" in kubelet.pod("a-soak-1")["metadata"], "the Job controller")
    kubelet.report(pod, "pass")  # it exits with 0 when it is told to stop
    assert first_verdict_after_running(followed) == ("cancelled", None)


def test_streams_that_hang_do_not_look_fresh_and_are_given_up(followed, kubelet, proxy, monkeypatch):
    proxy.fault = lambda request: is_a_watch(request) and "silence"
    monkeypatch.setattr(streams, "WATCH_GRACE_SECONDS", 600)
    followed()
    listed = datetime.now(UTC)
    kubelet.play({"a-soak-1": "error"})
    stale = followed()
    assert stale.scenarios[0].state == "failed" or stale.read_at < listed

    monkeypatch.setattr(streams, "WATCH_GRACE_SECONDS", -10)  # as if their time were up
    fresh = followed()
    assert (fresh.scenarios[0].state, fresh.read_at > listed) == ("failed", True)


def hide_until_the_second_list(proxy, change):
    """The streams look healthy and bring nothing, and the cluster has changed by the second list."""

    def fault(request):
        if is_a_list(request, "jobs") and proxy.lists("jobs") == 2:
            change()
        if is_a_watch(request):
            time.sleep(1)
            return 200, b""
        return None

    proxy.fault = fault


def test_a_commit_rests_on_a_fresh_list(live, cluster, kubelet, proxy, tmp_path):
    repo = live(entries("stopped", "failed"))
    repo.publish(tmp_path / "remote.git")
    repo.use(proxy)
    kubelet.play({"stopped-soak-1": "error", "failed-soak-1": "error"})
    job = f"/apis/batch/v1/namespaces/{kubelet.namespace}/jobs/stopped-soak-1"
    hide_until_the_second_list(proxy, lambda: cluster.call("PATCH", job, {"spec": {"suspend": True}}))
    with watching(repo, tmp_path, "--push", *QUICK) as watch:
        watch.says("Pushed")
    assert [one["name"] for one in repo.yaml("lab/apps/soak-retry1/retry.yaml")["scenarios"]] == ["failed"]


def test_the_end_of_a_run_rests_on_a_fresh_list(live, kubelet, proxy, tmp_path):
    repo = live(entries("a"))
    repo.use(proxy)
    kubelet.play({"a-soak-1": "pass"})
    hide_until_the_second_list(proxy, lambda: repo.install("soak", {"scenarios": entries("a"), "run": 2}))
    with watching(repo, tmp_path, *QUICK) as watch:
        watch.says("1 passed")
        until(lambda: "1 running" in watch.said() or "1 waiting" in watch.said(), "the run that has begun since")
        assert watch.poll() is None


def test_a_role_that_may_list_and_not_watch_works_and_says_so(live, cluster, kubelet, tmp_path):
    repo = live(entries("a"))
    kubelet.play({"a-soak-1": "running"})
    here = ("--namespace", kubelet.namespace)
    cluster.kubectl(*here, "create", "role", "lists", "--verb=list", "--resource=jobs,pods,events")
    account = f"--serviceaccount={kubelet.namespace}:default"
    cluster.kubectl(*here, "create", "rolebinding", "lists", "--role=lists", account)
    token = cluster.kubectl(*here, "create", "token", "default").strip()
    repo.use(cluster.write_kubeconfig(tmp_path / "lister", {"token": token}))
    until(lambda: repo.verdicts() == {"a": "running"}, "the Role")
    with watching(repo, tmp_path, *QUICK) as watch:
        watch.says("cannot watch the pods")
        watch.says("1 running")
        kubelet.play({"a-soak-1": "pass"})
        assert watch.wait(90) == 0
    assert watch.said().count("cannot watch the pods") == 1
