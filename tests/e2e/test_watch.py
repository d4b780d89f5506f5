"""`watch` on a real cluster."""

import itertools
import os
import pty
import re
import signal
from dataclasses import replace
from datetime import UTC, datetime, timedelta

import pytest
import yaml
from prometheus_client.parser import text_string_to_metric_families

from gitgen.api import Scope
from gitgen.commands.report import report
from gitgen.views.report.server import ReportServer
from tests.support import samples
from tests.support.asking import ask
from tests.support.golden import lines_with, worded
from tests.support.processes import free_port, until
from tests.support.programs import need
from tests.support.prometheus import Prometheus
from tests.support.repos import ROOT
from tests.support.samples import STRESS, entries, manifest
from tests.support.watching import watching
from tests.support.web import Proxy, Web

QUICK = ("--settle=1s", "--interval=1s", "--timeout=3m")
# The chart without its podFailurePolicy, so that only `watch` can know why a pod went.
FORGETFUL = ("charts/stress/templates/_workloads.tpl", "if not .backoffLimit", "if false")


def without_times(text):
    return re.sub(r"(?m)^\S*\d\d:\d\d:\d\d\S* +", "", text)


def test_it_tells_a_drain_from_a_kill_and_remembers_how_an_expired_job_ended(live, cluster, kubelet, tmp_path):
    names = ("drained", "killed", "expired-pass", "expired-fail")
    files = {FORGETFUL[0]: STRESS[FORGETFUL[0]].decode().replace(*FORGETFUL[1:])}
    repo = live(entries(*names), {"defaults": kubelet.add_node("8Gi")}, files)
    repo.publish(tmp_path / "remote.git")
    until(lambda: [pod["spec"].get("nodeName") for pod in kubelet.pods()] == [kubelet.namespace] * 4, "the scheduler")
    kubelet.play({f"{name}-soak-1": "running" for name in names})
    record = tmp_path / "record.json"
    with watching(repo, tmp_path, "--push", "--record", record, "--settle=5s", "--interval=1s") as watch:
        watch.says("4 running")
        drained = kubelet.pod("drained-soak-1")
        name = drained["metadata"]["name"]
        cluster.call(
            "POST", f"{kubelet.path}/{name}/eviction", manifest("policy/v1", "Eviction", name, kubelet.namespace)
        )
        kubelet.play({"drained-soak-1": "killed", "killed-soak-1": "deleted"})
        kubelet.remove(drained)
        for job, how in (("expired-pass-soak-1", "pass"), ("expired-fail-soak-1", "oom")):
            cluster.call(
                "PATCH",
                f"/apis/batch/v1/namespaces/{kubelet.namespace}/jobs/{job}",
                {"spec": {"ttlSecondsAfterFinished": 0}},
            )
            kubelet.report(kubelet.pod(job), how)
        until(lambda: len(cluster.jobs(kubelet.namespace)) == 2, "the TTL controller")
        watch.says("Pushed")
        repo.install("soak-retry1")
        kubelet.play({"drained-soak-retry1-1": "pass", "expired-fail-soak-retry1-1": "pass"})
        assert watch.wait(90) == 1
    written = repo.yaml("lab/apps/soak-retry1/retry.yaml")
    assert {s["name"]: s["cause"] for s in written["scenarios"]} == {"drained": "disrupted", "expired-fail": "oom"}
    assert written["others"] == {"failed/pod-gone": ["killed"], "passed": ["expired-pass"]}
    assert "EvictionByEvictionAPI" in record.read_text()
    repo.git("reset", "-q", "--hard", "HEAD~")
    assert repo.status("--snapshot", record)["expired-pass"]["state"] == "passed"


@pytest.mark.parametrize("forge", ["gitlab"], indirect=True)
def test_it_survives_outages_and_410s_and_ends_when_its_pull_request_is_declined(
    live, cluster, kubelet, forge, tmp_path
):
    repo = live(entries("a"), forge={"type": "gitlab"})
    repo.publish(forge)
    kubelet.play({"a-soak-1": "running"})
    with Proxy(cluster) as proxy:
        repo.use(cluster.write_kubeconfig(tmp_path / "proxied", url=proxy.origin))
        watches = itertools.count()
        gone = b'{"type": "ERROR", "object": {"code": 410}}\n'
        proxy.fault = lambda request: "watch=" in request.path and {0: (410, {}), 1: (200, gone)}.get(next(watches))
        with watching(repo, tmp_path, "--pr", *QUICK) as watch:
            watch.says("1 running")
            until(lambda: sum("watch=" in request.path for request in proxy.requests) > 3, "new watches")
            proxy.fault = forge.fault = lambda request: (503, {})
            watch.says("cannot read the cluster")
            kubelet.play({"a-soak-1": "error"})
            proxy.fault = lambda request: None
            watch.says("cannot use the forge")
            forge.fault = lambda request: None
            watch.says("Opened")
            forge.close(1)
            assert watch.wait(90) == 1
    assert len(forge.pulls()) == 1


def test_it_holds_when_most_of_a_suite_fails_at_once(live, kubelet, tmp_path):
    repo = live([{"name": "a", "copies": 4}], policy={"massFailure": {"atLeast": 3}})
    repo.publish(tmp_path / "remote.git")
    kubelet.play({"a-1-soak-1": "pass", **{f"a-{number}-soak-1": "error" for number in (2, 3, 4)}})
    before = repo.head
    with watching(repo, tmp_path, "--push", *QUICK) as watch:
        assert watch.wait(90) == 1
    worded("watch/a-mass-failure", without_times(lines_with(watch.said(), "3 of")))
    assert repo.head == before


def test_it_samples_usage_where_the_metrics_api_is_served_and_stops_on_sigterm(live, cluster, kubelet, tmp_path):
    """No metrics server runs here, so the proxy answers for it."""
    operators = [{"name": name, "namespace": name, "selector": "app=x"} for name in ("kueue", "absent")]
    repo = live(entries("a"), operators=operators)
    kubelet.play({"a-soak-1": "running"})
    pod, readings = kubelet.pod("a-soak-1")["metadata"]["name"], itertools.count(1)

    def metrics(request):
        if "metrics.k8s.io" not in request.path or "/absent/" in request.path:
            return None
        usage = (
            {"cpu": "250000000n", "memory": "64Mi"}
            if "/kueue/" in request.path
            else {"cpu": f"{min(next(readings), 2)}", "memory": "1024Ki"}
        )
        return 200, {"metadata": {}, "items": [{"metadata": {"name": pod}, "containers": [{"usage": usage}] * 2}]}

    record = tmp_path / "record.json"
    with Proxy(cluster) as proxy:
        proxy.fault = metrics
        repo.use(cluster.write_kubeconfig(tmp_path / "proxied", url=proxy.origin))
        with watching(repo, tmp_path, "--forever", "--interval=1s", "--record", record) as watch:
            until(lambda: '"samples":3' in record.read_text(), "three samples")
            watch.send_signal(signal.SIGTERM)
            assert watch.wait(60) == 0
    (report,) = repo.gitgen("report", "--snapshot", record, "-o", "json").json["releases"]
    assert [(r["name"], r["cpuPeak"], r["memoryPeak"]) for r in report["resources"]] == [
        ("jobs", 4, 2**21),
        ("kueue", 0.5, 2**27),
        ("absent", None, None),
    ]


@pytest.mark.parametrize("no_color", ["", "1"])
def test_on_a_terminal_it_shows_a_table_until_the_timeout(live, kubelet, no_color):
    repo = live(entries("a"))
    kubelet.play({"a-soak-1": "running"})
    ours, theirs = pty.openpty()
    process = repo.spawn("watch", "--timeout=1s", stdout=theirs, env={"TERM": "xterm", "NO_COLOR": no_color})
    assert process.wait(60) == 1
    shown = os.read(ours, 65536).decode()
    assert "SCENARIO" in shown
    assert ("\x1b[36m" in shown) != bool(no_color)


@pytest.mark.parametrize("home", ["another repository", "another branch"])
def test_forever_it_sees_a_chart_on_a_branch_move(live, kubelet, tmp_path, home):
    repo = live(entries("a"))
    kubelet.play({"a-soak-1": "running"})
    remote = repo.publish(tmp_path / "remote.git")
    charts = repo.clone(tmp_path / "charts")
    charts.git("checkout", "-q", "-b", "charts")
    charts.commit({"charts/stress/values.yaml": {"scenarios": entries("a")}})
    charts.git("push", "-q", "-u", "origin", "charts")
    namespace, url = kubelet.namespace, str(remote) if home == "another branch" else f"file://{charts.root}"
    sources = (
        samples.source(namespace=namespace, url=url, ref={"branch": "charts"}),
        samples.helm_release(namespace=namespace),
    )
    ours = samples.source(namespace="flux-system", url=str(remote), ref={"branch": "main"})
    repo.commit({"lab/apps/soak.yaml": sources, "sync.yaml": (ours, samples.flux_sync())})
    repo.git("push", "-q")
    repo.git("fetch", "-q")
    with watching(repo, tmp_path, "--forever", "--interval=1s") as watch:
        watch.says("1 running")
        charts.commit({"charts/stress/values.yaml": {"scenarios": entries("a", "added")}})
        charts.git("push", "-q")
        watch.says("added attempt 0: missing")


def test_it_works_on_the_applied_branch_whatever_is_checked_out(live, cluster, kubelet, tmp_path):
    repo = live(entries("a"), branch="staging")
    repo.publish(tmp_path / "remote.git")
    repo.git("push", "-q", "origin", "main:staging")
    before = repo.state()
    kubelet.play({"a-soak-1": "error"})
    with watching(repo, tmp_path, "--push", *QUICK) as watch:
        watch.says("Pushed")
    record = yaml.safe_load(repo.clone(tmp_path / "flux").git("show", "origin/staging:lab/apps/soak-retry1/retry.yaml"))
    assert record["cluster"] == cluster.call("GET", f"/api/v1/namespaces/{kubelet.namespace}")["metadata"]["uid"]
    assert (repo.state(), repo.git("rev-parse", "origin/main")) == (before, before[0])


@pytest.mark.parametrize("forge", ["gitea"], indirect=True)
def test_it_tells_people_once_and_says_whose_pull_request_holds_it_up(live, kubelet, forge, tmp_path, monkeypatch):
    rules = [{"when": {"scenario": "held"}, "retry": False}]
    repo = live(entries("a", "held"), forge={"type": "gitea"}, policy={"rules": rules})
    repo.publish(forge)
    kubelet.play({"a-soak-1": "error", "held-soak-1": "error"}, {"held-soak-1": "@channel secret text"})
    repo.retry("--pr", "--set", "memory=1Gi")
    with Web() as chat:
        chat.answer = lambda request: (500 if "broken" in request.path else 200, {})
        host = chat.origin.removeprefix("http://")
        monkeypatch.setenv("GITGEN_NOTIFY", f"json://{host}/hush json://{host}/broken")

        def heard():
            return "\n".join(f"{r.body['title']}\n{r.body['message']}" for r in chat.requests if "hush" in r.path)

        with watching(repo, tmp_path, "--pr", *QUICK) as watch:
            watch.says("holds up the retries of soak")
            until(lambda: "waits for review" in heard(), "the first message")
            forge.merge(1)
            # In a clone of its own, since two fetches in one can fail to lock a ref.
            repo.install("soak-retry1", repo.clone(tmp_path / "flux").yaml("lab/apps/soak-retry1/values.yaml"))
            kubelet.play({"a-soak-retry1-1": "pass"})
            assert watch.wait(60) == 1
        (warning,) = set(without_times(lines_with(watch.said(), "URL 2")).splitlines())
        worded("watch/a-message-is-not-delivered", warning)
        assert "hush" not in watch.said()
        with watching(repo, tmp_path, "--pr", *QUICK) as again:
            assert again.wait(60) == 1
    assert [heard().count(words) for words in ("held: failed", "/pulls/1", "gitgen finish soak")] == [1, 1, 1]
    assert "--only held" in heard()
    assert "secret text" not in heard()


def test_it_serves_a_current_report_that_agrees_with_status_and_metrics_that_set_off_an_alert(live, kubelet, tmp_path):
    need("prometheus")
    repo, port = live(entries("a", "b"), policy={"maxRetries": 0, "logLines": 5}), free_port()
    kubelet.play({"a-soak-1": "running", "b-soak-1": "running"})

    def get(path, method="GET"):
        answer = ask(method, f"http://127.0.0.1:{port}{path}", retries=False)
        return answer.status, answer.data.decode()

    assert "HOST:PORT" in repo.refuses("watch", "--serve", str(port), code=2)
    with watching(repo, tmp_path, "--serve", f"127.0.0.1:{port}", *QUICK) as watch:
        watch.says("2 running")
        assert (get("/healthz")[0], "2 running" in get("/")[1]) == (200, True)
        kubelet.play({"a-soak-1": "error"}, {"a-soak-1": "3 messages lost"})
        until(lambda: "1 failed, 1 running" in get("/")[1], "the page to follow")
        assert "3 messages lost" in get("/")[1]
        rows = repo.gitgen("report", "-o", "json").json["releases"][0]["scenarios"]
        assert {row["name"]: row["state"] for row in rows} == {n: s["state"] for n, s in repo.status().items()}
        assert [get(path)[0] for path in ("/page.css", "/lab/gitgen.yaml")] + [get("/", "POST")[0]] == [404, 404, 501]
        metrics = get("/metrics")[1]
        rules = ROOT / "docs/examples/alerts.rules"
        with Prometheus(tmp_path / "prometheus", port, rules) as prometheus:
            until(lambda: prometheus.alerts() == ["GitgenNeedsPerson"], "that alert, and no other")
    served = {
        family.name: [(sample.labels, sample.value) for sample in family.samples]
        for family in text_string_to_metric_families(metrics)
    }
    soak = {"environment": "lab", "release": "soak"}
    assert served["gitgen_scenarios_by_cause"] == [({**soak, "state": "failed", "cause": "error"}, 1)]
    assert served["gitgen_scenarios_needing_person"] == [(soak, 1)]
    assert all(served[name] for name in re.findall(r"gitgen_\w+", rules.read_text()))


def test_health_needs_a_recent_read(known):
    (page,) = report(Scope(known.root, snapshot=known.cluster_flags[1]))
    server = ReportServer("127.0.0.1:0", 1, 30)
    try:
        codes = [server.answer("/healthz").status]
        for age in (10, 400):
            read_at = datetime.now(UTC) - timedelta(seconds=age)
            server.pages = [replace(page, timeline=replace(page.timeline, read_at=read_at))]
            codes.append(server.answer("/healthz").status)
    finally:
        server.close()
    assert codes == [503, 200, 503]


def test_it_rides_out_a_broken_commit_on_the_branch(live, kubelet, tmp_path):
    repo = live(entries("a"))
    repo.publish(tmp_path / "remote.git")
    kubelet.play({"a-soak-1": "running"})
    other = repo.clone(tmp_path / "other")
    with watching(repo, tmp_path, "--push", *QUICK) as watch:
        watch.says("1 running")
        other.commit({"lab/apps/soak.yaml": "spec: [broken"})
        other.git("push", "-q")
        watch.says("not valid YAML")
        other.git("revert", "--no-edit", "HEAD")
        other.git("push", "-q")
        kubelet.play({"a-soak-1": "pass"})
        assert watch.wait(60) == 0
