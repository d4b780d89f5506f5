"""Reading a real API server, through a proxy where a fault is needed."""

import itertools
import json
import re
import sys

import pytest
import yaml

from gitgen.cluster import client
from tests.support import samples
from tests.support.golden import worded
from tests.support.kubernetes import write_kubeconfig
from tests.support.processes import free_port, until
from tests.support.samples import entries
from tests.support.web import Proxy

EXPECTED = {"a": "failed/error", "b": "running", "c": "failed/pod-gone"}


@pytest.fixture
def suite(live, kubelet):
    repo = live(entries("a", "b", "c", env={"API": "plain-secret"}, args=["--key=plain-secret"]))
    kubelet.play({"a-soak-1": "error", "b-soak-1": "running", "c-soak-1": "deleted"})
    return repo


@pytest.fixture
def proxy(suite, cluster, tmp_path, monkeypatch):
    monkeypatch.setattr(client, "PAGE_SIZE", 1)
    with Proxy(cluster) as running:
        suite.use(cluster.write_kubeconfig(tmp_path / "proxied", url=running.origin))
        yield running


FAULTS = {
    "401": (401, {"message": "Unauthorized"}),
    "410": (410, {"message": "The provided continue parameter is too old"}),
    "429": (429, {"message": "slow down"}, {"Retry-After": 0}),
    "503": (503, b"upstream is away"),
    "a cut-off page": (200, b'{"metadata": {}, "items": [', {"Content-Length": 9999}),
    "a page that is not a list": (200, b"<html>Sign in</html>"),
    "silence": "silence",
}


def test_a_passing_fault_is_ridden_out_and_a_lasting_one_gives_no_verdict(suite, proxy, monkeypatch):
    monkeypatch.setenv("GITGEN_TIMEOUT", "2s")
    for name, fault in FAULTS.items():
        for times in (1, 99):
            count = itertools.count()
            proxy.fault = lambda r, f=fault, n=times, c=count: (
                "/pods?" in r.path and "continue=" in r.path and next(c) < n and f
            )
            if times == 1:
                assert suite.verdicts() == EXPECTED, name
            else:
                assert suite.refuses("retry", code=4).startswith("error: "), name
            assert next(count) > 1, name


def test_events_and_helmreleases_may_be_forbidden_but_pods_may_not(suite, proxy):
    forbidden = (403, {"message": "pods is forbidden"})
    proxy.fault = lambda request: ("/events" in request.path or "/helmreleases" in request.path) and forbidden
    assert suite.verdicts() == EXPECTED
    suite.diagnosis("events", "note")
    proxy.fault = lambda request: "/pods" in request.path and forbidden
    assert "pods is forbidden" in suite.refuses("retry", code=4)


def test_logs_are_fetched_only_for_a_rule_and_one_that_fails_blocks_nothing(suite, proxy, kubelet, tmp_path):
    def logs():
        return [request.path for request in proxy.requests if "/log?" in request.path]

    assert suite.status()["a"]["retry"]
    assert not logs()
    suite.commit({samples.CONFIG: samples.config(policy={"rules": [{"when": {"log": "fatal"}, "retry": False}]})})
    proxy.fault = lambda request: "/log?" in request.path and (500, b"no kubelet")
    assert suite.status()["a"]["retry"]
    assert all(part in logs()[0] for part in ("container=test", "tailLines=", "limitBytes="))
    proxy.fault = lambda request: "/log?" in request.path and (200, b"fatal: token=abc123")
    assert not suite.status()["a"]["retry"]
    suite.gitgen("snapshot", "--logs", tmp_path / "kept.json")
    assert "abc123" not in (tmp_path / "kept.json").read_text()
    assert not suite.status("--snapshot", tmp_path / "kept.json")["a"]["retry"]


def test_a_snapshot_and_kubectls_dumps_give_the_live_verdicts_and_a_snapshot_holds_no_env(
    suite, cluster, kubelet, tmp_path
):
    dumps = [suite.gitgen("snapshot", "-o", form).out for form in ("json", "yaml")]
    assert "plain-secret" not in "".join(dumps)
    dumps += [
        cluster.kubectl("get", "jobs,pods,events", "-n", kubelet.namespace, "-o", form) for form in ("json", "yaml")
    ]
    live = suite.status()
    for dump in dumps:
        (tmp_path / "dump").write_text(dump)
        assert suite.status("--snapshot", tmp_path / "dump") == live
        (tmp_path / "dump").write_text(dump[: dump.rindex("\n", 0, len(dump) // 2) + 1])
        said = suite.refuses("retry", "--snapshot", tmp_path / "dump", code=2)
        form = "json" if dump.startswith("{") else "yaml"
        worded(f"cluster/a-{form}-dump-that-is-cut-off", re.sub(r"/\S+/dump(:\d+)?", "<dump>", said))


def test_exec_credentials_and_a_service_account_in_a_pod_both_work(suite, cluster, tmp_path, monkeypatch):
    version = "client.authentication.k8s.io/v1"
    answer = json.dumps({"apiVersion": version, "kind": "ExecCredential", "status": {"token": cluster.token}})
    plugin = {"apiVersion": version, "command": sys.executable, "args": ["-c", f"print({answer!r})"]}
    suite.use(cluster.write_kubeconfig(tmp_path / "exec", {"exec": plugin}))
    assert suite.verdicts() == EXPECTED

    (tmp_path / "token").write_text(cluster.token)
    monkeypatch.setattr("kubernetes.config.incluster_config.SERVICE_TOKEN_FILENAME", str(tmp_path / "token"))
    monkeypatch.setattr("kubernetes.config.incluster_config.SERVICE_CERT_FILENAME", str(cluster.ca))
    monkeypatch.setenv("KUBERNETES_SERVICE_HOST", "127.0.0.1")
    monkeypatch.setenv("KUBERNETES_SERVICE_PORT", str(cluster.port))
    suite.cluster_flags = []
    assert suite.verdicts() == EXPECTED


def test_a_cluster_that_is_down_or_unknown_is_one_clear_message(make, tmp_path):
    repo = make(samples.flux_files())
    repo.use(write_kubeconfig(tmp_path / "down", {"server": f"http://127.0.0.1:{free_port()}"}, {"token": "x"}))
    assert repo.refuses("status", code=4).count("\n") == 1
    assert "get-contexts" in repo.refuses("status", "--context", "typo", code=2)
    said = repo.refuses("status", "--kubeconfig", tmp_path / "absent", code=2)
    worded("cluster/no-kubeconfig", said.replace(str(tmp_path), "<folder>"))
    repo.diagnosis("127.0.0.1", "problem", code=1)


def test_a_hub_holds_the_release_and_a_spoke_its_jobs_and_one_snapshot_holds_both(live, cluster, kubelet, tmp_path):
    repo = live(entries("a"), context="spoke", engineContext="hub")
    kubelet.play({"a-soak-1": "error"})
    release = {**repo.yaml("lab/apps/soak.yaml"), "status": {"history": [{"version": 7, "status": "deployed"}]}}
    release["metadata"]["uid"] = "on-the-hub"
    with Proxy(cluster) as spoke, Proxy(cluster) as hub:
        hub.fault = lambda request: (200, {"metadata": {}, "items": [release]})
        places = {"spoke": spoke.origin, "hub": hub.origin}
        kubeconfig = yaml.safe_load(cluster.write_kubeconfig(tmp_path / "both").read_text())
        user = kubeconfig["users"][0]["name"]
        kubeconfig["clusters"] = [{"name": name, "cluster": {"server": url}} for name, url in places.items()]
        kubeconfig["contexts"] = [{"name": name, "context": {"cluster": name, "user": user}} for name in places]
        (tmp_path / "both").write_text(yaml.safe_dump({**kubeconfig, "current-context": "hub"}))
        repo.use(tmp_path / "both")
        until(lambda: repo.verdicts() == {"a": "failed/error"}, "the failure")
        repo.gitgen("snapshot", tmp_path / "both.json")
    assert all("helmreleases" in request.path for request in hub.requests)
    assert not any("helmreleases" in request.path for request in spoke.requests)
    assert repo.retry("--snapshot", tmp_path / "both.json") == ["a"]
    assert repo.yaml("lab/apps/soak-retry1/retry.yaml")["base"]["revision"] == "7"


def test_the_requests_do_not_grow_with_the_jobs_and_status_asks_for_no_spec_or_log(live, cluster, kubelet, tmp_path):
    repo = live(entries(*"abcdef"))

    def asked(*command):
        proxy.requests.clear()
        repo.gitgen(*command)
        paths = [request.path.partition("?")[0] for request in proxy.requests]
        return [sum(path.endswith(ending) for path in paths) for ending in ("/jobs", "/pods", "/events", "/log")]

    with Proxy(cluster) as proxy:
        repo.use(cluster.write_kubeconfig(tmp_path / "proxied", url=proxy.origin))
        kubelet.play({f"{name}-soak-1": "running" for name in "abcdef"})
        for failed in ("a", "bcde"):
            kubelet.play({f"{name}-soak-1": "oom" for name in failed})
            assert asked("status") == [1, 1, 0, 0]
            assert asked("retry", "--dry-run") == [2, 1, 0, 0]
