"""Retrying some indexes on other nodes, with the real Job controller and the real scheduler."""

from tests.support.golden import lines_with, worded
from tests.support.layouts import BASE
from tests.support.processes import until

INDEX = "batch.kubernetes.io/job-completion-index"


def test_only_the_failed_indexes_run_again_each_with_its_own_number(live, kubelet):
    rules = [{"set": {"indexes": "{{ failedIndexes }}"}}]
    base = {"name": "a", "workers": 12, "backoffLimitPerIndex": 0}
    repo = live([base], policy={"rules": rules})

    def play(release, indexes, failing):
        def pods():
            found = kubelet.pods(f"release={release}")
            return len(found) == len(indexes) and found

        by_index = {int(pod["metadata"]["annotations"][INDEX]): pod for pod in until(pods, f"the pods of {release}")}
        assert sorted(by_index) == indexes
        for index, pod in by_index.items():
            if release != "soak":
                assert {"name": "JOB_COMPLETION_INDEX", "value": str(index)} in pod["spec"]["containers"][0]["env"]
            kubelet.report(pod, "error" if index in failing else "pass")
        kubelet.settle({pod["metadata"]["labels"]["job-name"] for pod in by_index.values()})

    def retry(name):
        (made,) = repo.gitgen("retry", "-o", "json").json["retries"]
        assert {difference["source"] for difference in made["differences"]} == {"rule"}
        repo.install(name)

    play("soak", list(range(12)), failing={0, 3, 10})
    retry("soak-retry1")
    play("soak-retry1", [0, 3, 10], failing={3})
    retry("soak-retry2")
    play("soak-retry2", [3], failing=())
    assert repo.verdicts() == {"a": "passed"}
    worded("hangs/indexes-of-each-attempt", lines_with(repo.gitgen("why", "soak", "a").out, "indexes:", "changed:"))

    repo.gitgen("finish", "soak")
    repo.gitgen("start", "soak", "--promote")
    assert repo.yaml(BASE)["spec"]["values"]["scenarios"] == [base]


def test_the_retry_leaves_the_node_that_the_scheduler_likes_best_unless_there_is_no_other(live, kubelet):
    roomy = kubelet.add_node("64Gi", "-roomy")
    small = kubelet.add_node("2Gi", "-small")
    names = [node["nodeSelector"]["pool"] for node in (roomy, small)]
    pools = {"matchExpressions": [{"key": "pool", "operator": "In", "values": names}]}
    affinity = {"nodeAffinity": {"requiredDuringSchedulingIgnoredDuringExecution": {"nodeSelectorTerms": [pools]}}}
    either = {"tolerations": roomy["tolerations"] + small["tolerations"], "podSpec": {"affinity": affinity}}
    scenarios = [{"name": "moved", **either}, {"name": "control", **either}, {"name": "bound", **roomy}]
    rules = [{"when": {"scenario": ["moved", "bound"]}, "avoidNode": True}]
    repo = live(scenarios, {"defaults": {"memory": "1Gi"}}, policy={"rules": rules})

    def nodes_of(release):
        def placed():
            pods = kubelet.pods(f"release={release}")
            nodes = {pod["metadata"]["labels"]["scenario"]: pod["spec"]["nodeName"] for pod in pods}
            return len(nodes) == len(scenarios) and nodes

        return until(placed, f"the pods of {release} to be scheduled")

    assert set(nodes_of("soak").values()) == {names[0]}
    kubelet.play({f"{scenario['name']}-soak-1": "error" for scenario in scenarios})
    repo.retry()
    repo.install("soak-retry1")
    assert nodes_of("soak-retry1") == {"moved": names[1], "control": names[0], "bound": names[0]}
