"""What only the real API server and node controller can show about a pod."""

from tests.support.golden import lines_with, worded
from tests.support.kubelet import node_controllers, now
from tests.support.pod_limits import LIMITED_CHART
from tests.support.processes import until
from tests.support.samples import entries
from tests.support.web import Proxy


def test_a_pod_in_an_init_step_on_a_dead_node_is_stuck(live, cluster, kubelet, tmp_path):
    with node_controllers(cluster) as silent:
        placement = kubelet.add_node("8Gi")
        steps = [{"name": "setup", "image": "busybox"}]
        repo = live(entries("a", init=steps, **placement), policy={"stuckAfter": "1s"})
        pod = until(lambda: (pod := kubelet.pod("a-soak-1"))["spec"].get("nodeName") and pod, "the scheduler")
        status = {
            "conditions": [
                {"type": "Ready", "status": "False", "reason": "ContainersNotReady", "lastTransitionTime": now()}
            ],
            "initContainerStatuses": [{"name": "setup", "state": {"running": {"startedAt": now()}}}],
            "containerStatuses": [{"name": "test", "state": {"waiting": {"reason": "PodInitializing"}}}],
        }
        cluster.call("PATCH", f"{kubelet.path}/{pod['metadata']['name']}/status", {"status": status})
        silent.add(kubelet.namespace)
        until(lambda: repo.verdicts() == {"a": "stuck/unknown"}, "the node controller")
    assert kubelet.pod("a-soak-1")["status"]["conditions"][0]["reason"] == "ContainersNotReady"
    worded("containers/a-dead-node", repo.status()["a"]["reason"])
    repo.gitgen("snapshot", tmp_path / "kept.json")
    assert repo.status("--snapshot", tmp_path / "kept.json")["a"]["state"] == "stuck"

    with Proxy(cluster) as proxy:
        proxy.fault = lambda request: "/nodes" in request.path and (403, {"message": "nodes is forbidden"})
        repo.use(cluster.write_kubeconfig(tmp_path / "proxied", url=proxy.origin))
        worded("containers/nodes-are-forbidden", lines_with(repo.gitgen("status").err, "nodes"))


def test_the_api_server_takes_a_container_that_has_grown_up_to_its_pods_limit(live, cluster, kubelet):
    amounts = {"pod": "768Mi", "proxy": "100Mi", "test": "512Mi"}
    entry = {part: {"limits": {"memory": amount}} for part, amount in amounts.items()}
    rule = {"grow": [{"path": "test.limits.memory", "max": "8Gi"}]}
    repo = live(entries("a", **entry), files=LIMITED_CHART, policy={"rules": [rule]})
    kubelet.play({"a-soak-1": "oom"})
    assert repo.retry() == ["a"]
    repo.install("soak-retry1")
    (test,) = kubelet.pod("a-soak-retry1-1")["spec"]["containers"]
    assert test["resources"]["limits"] == {"memory": "668Mi"}
