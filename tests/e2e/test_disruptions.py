"""Disruptions that the real scheduler and node controllers cause."""

from concurrent.futures import ThreadPoolExecutor

from tests.support import samples
from tests.support.golden import worded
from tests.support.kubelet import node_controllers
from tests.support.processes import until
from tests.support.samples import JVM, MEMORY, entries
from tests.support.watching import watching


def test_oom_then_a_real_preemption_then_oom_then_a_pass(live, cluster, kubelet):
    placement = kubelet.add_node("2Gi")
    repo = live(entries("a", **JVM), {"defaults": placement}, policy={"maxRetries": 2, "rules": [MEMORY]})

    def retried(number):
        assert repo.retry() == ["a"]
        repo.install(f"soak-retry{number}")
        name = f"a-soak-retry{number}-1"
        pod = until(lambda: (pod := kubelet.pod(name))["spec"].get("nodeName") and pod, "the scheduler")
        test = pod["spec"]["containers"][0]
        return name, (test["resources"]["limits"]["memory"], test["args"][1])

    kubelet.play({"a-soak-1": "oom"})
    name, sizes = retried(1)
    assert sizes == ("1Gi", "-Xmx768m")

    kubelet.play({name: "running"})
    bully = {
        "containers": [{"name": "c", "image": "x", "resources": {"requests": {"memory": "2Gi"}}}],
        "priorityClassName": kubelet.namespace,
    }
    cluster.apply(samples.manifest("scheduling.k8s.io/v1", "PriorityClass", kubelet.namespace, None, value=1000))
    bully = cluster.call(
        "POST", kubelet.path, samples.manifest("v1", "Pod", "bully", kubelet.namespace, spec={**bully, **placement})
    )
    victim = until(lambda: "deletionTimestamp" in (pod := kubelet.pod(name))["metadata"] and pod, "the preemption")
    kubelet.play({name: "killed"})
    kubelet.remove(victim)
    kubelet.remove(bully)
    name, sizes = retried(2)
    assert sizes == ("1Gi", "-Xmx768m")

    kubelet.play({name: "oom"})
    name, sizes = retried(3)
    assert sizes == ("2Gi", "-Xmx1536m")
    kubelet.play({name: "pass"})
    repo.gitgen("status", "--check")
    story = [retry["scenarios"][0] for retry in repo.gitgen("history", "-o", "json").json["retries"]]
    assert [(s["cause"], s["rule"], len(s["changes"])) for s in story] == [
        ("oom", "more-memory", 3),
        ("disrupted", None, 0),
        ("oom", "more-memory", 3),
    ]


def scheduled(kubelet, count):
    return until(
        lambda: len(pods := [p for p in kubelet.pods() if p["spec"].get("nodeName")]) == count and pods, "the scheduler"
    )


def exit_0_when_told_to(kubelet, scenario):
    (pod,) = until(
        lambda: [p for p in kubelet.pods(f"scenario={scenario}") if "deletionTimestamp" in p["metadata"]], scenario
    )
    kubelet.stop(pod, "pass")


def test_a_drain_and_a_silent_node_are_disruptions_and_watch_keeps_the_evidence(live, cluster, kubelet, tmp_path):
    with node_controllers(cluster) as silent:
        drained, quiet, healthy = (kubelet.add_node("8Gi", suffix) for suffix in ("-drained", "-quiet", "-healthy"))
        quiet["tolerations"].append(
            {
                "key": "node.kubernetes.io/unreachable",
                "operator": "Exists",
                "effect": "NoExecute",
                "tolerationSeconds": 1,
            }
        )
        scenarios = [
            *entries("job", "done", **drained),
            *entries("group", queue="q", pods=[{"name": "w"}], **drained),
            *entries("silent", podSpec={"terminationGracePeriodSeconds": 1}, **quiet),
            *entries("healthy", **healthy),
        ]
        repo = live(scenarios, policy={"stuckAfter": "5s"})
        for pod in scheduled(kubelet, 5):
            kubelet.report(pod, "running")
        kubelet.report(kubelet.pod("done-soak-1"), "pass", finished=samples.at(0))
        with watching(repo, tmp_path, "--forever", "--interval=1s", "--record", tmp_path / "record.json") as watch:
            watch.says("4 running, 1 passed")
            silent.add(f"{kubelet.namespace}-quiet")
            with ThreadPoolExecutor() as pool:
                drain = pool.submit(cluster.kubectl, "drain", f"{kubelet.namespace}-drained", "--force")
                exit_0_when_told_to(kubelet, "job")
                exit_0_when_told_to(kubelet, "group")
                drain.result()
            watch.says("3 failed, 1 running, 1 passed")
    assert repo.verdicts()["silent"] == "failed/disrupted"
    repo.cluster_flags = ["--snapshot", tmp_path / "record.json"]
    assert repo.verdicts() == {
        **dict.fromkeys(("job", "group", "silent"), "failed/disrupted"),
        "healthy": "running",
        "done": "passed",
    }


def test_exit_0_on_a_preemption_is_retried_and_the_retry_preempts_no_healthy_job(live, cluster, kubelet):
    placement, namespace = kubelet.add_node("2Gi"), kubelet.namespace
    for name, value in (("low", -1), ("high", 1000)):
        cluster.apply(
            samples.manifest("scheduling.k8s.io/v1", "PriorityClass", f"{namespace}-{name}", None, value=value)
        )
    rule = {"when": {"cause": "disrupted"}, "set": {"priorityClassName": f"{namespace}-high"}}
    scenarios = [*entries("victim", priorityClassName=f"{namespace}-low"), *entries("healthy")]
    repo = live(scenarios, {"defaults": {"memory": "1Gi", **placement}}, policy={"rules": [rule]})
    for pod in scheduled(kubelet, 2):
        kubelet.report(pod, "running")
    wants = {"containers": [{"name": "c", "image": "x", "resources": {"requests": {"memory": "1Gi"}}}], **placement}
    cluster.call(
        "POST",
        kubelet.path,
        samples.manifest("v1", "Pod", "other", namespace, spec={**wants, "priorityClassName": f"{namespace}-high"}),
    )
    exit_0_when_told_to(kubelet, "victim")
    kubelet.settle(["victim-soak-1"])
    until(lambda: repo.verdicts() == {"victim": "failed/disrupted", "healthy": "running"}, "the event")

    said = repo.gitgen("retry").err
    worded("cluster/a-retry-keeps-its-priority", said.replace(namespace, "<namespace>"))
    repo.install("soak-retry1")
    until(
        lambda: kubelet.pod("victim-soak-retry1-1")["status"]["conditions"][0]["reason"] == "Unschedulable",
        "the scheduler",
    )
    assert "deletionTimestamp" not in kubelet.pod("healthy-soak-1")["metadata"]
