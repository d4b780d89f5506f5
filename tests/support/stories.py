"""The story that both engines must play the same way."""

import json

from tests.support.processes import until

FAILURES = {"cold-start": "init", "receive": "error", "large-batch": "oom"}


def nine_scenarios_whittle_down(repo, kubelet, applied):
    """`applied(name)` returns once the engine has dealt with the newest commit for that release."""
    engines_kind = repo.yaml(next(repo.root.glob("environments/*/apps/soak.yaml")))["kind"]
    cluster = kubelet.cluster
    namespace = kubelet.namespace

    def jobs():
        return {
            name: (job["metadata"]["uid"], job["metadata"]["generation"])
            for name, job in cluster.jobs(namespace).items()
        }

    def new_jobs():
        now = jobs()
        assert {name: now[name] for name in base} == base
        return now.keys() - base.keys()

    applied("soak")
    base = until(lambda: len(jobs()) == 9 and jobs(), "the base")
    repo.gitgen("doctor")
    kubelet.play(dict.fromkeys(base, "running") | {f"{name}-soak-1": how for name, how in FAILURES.items()})
    assert {name: verdict for name, verdict in repo.verdicts().items() if verdict != "running"} == {
        name: f"failed/{how}" for name, how in FAILURES.items()
    }

    (made,) = repo.gitgen("retry", "--push", "-o", "json").json["retries"]
    assert set(made["scenarios"]) == FAILURES.keys()
    assert (made["notChecked"], {each["source"] for each in made["differences"]} - {"rule"}) == ([], set())
    repo.diagnosis(f"the live {engines_kind}", "ok")
    assert repo.retry("--push") == []
    applied("soak-retry1")
    first = {f"{name}-soak-retry1-1" for name in FAILURES}
    assert until(new_jobs, "retry1") == first

    kubelet.play(dict.fromkeys(first, "pass") | {"receive-soak-retry1-1": "error"})
    (made,) = repo.gitgen("retry", "--push", "-o", "json").json["retries"]
    assert (made["scenarios"], made["notChecked"], made["differences"]) == (["receive"], [], [])
    applied("soak-retry2")
    assert new_jobs() == first | {"receive-soak-retry2-1"}

    # Argo CD treats a deletion differently once a commit has landed since its last sync.
    repo.commit({"NOTES.md": "Unrelated"})
    repo.git("push", "-q")
    applied("soak-retry2")
    cluster.kubectl("delete", "job", "-n", namespace, "receive-soak-retry2-1")
    assert repo.verdicts()["receive"] == "missing"
    assert repo.retry("--push") == []
    repo.commit({"README.md": "Unrelated"})
    repo.git("push", "-q")
    applied("soak-retry2")
    assert new_jobs() == first


def a_sweep_is_retried_by_workload(repo, kubelet, applied):
    """For the chart `charts.SWEEP`, in a repository that has no gitgen.yaml yet."""
    cluster = kubelet.cluster
    namespace = kubelet.namespace

    def held():
        items = json.loads(cluster.kubectl("get", "jobs,configmaps,secrets", "-n", namespace, "-o", "json"))["items"]
        ours = (item["metadata"] for item in items if not item["metadata"]["name"].startswith(("sh.helm", "kube-")))
        return {each["name"]: (each["uid"], each.get("annotations")) for each in ours}

    applied("soak")
    until(lambda: len(cluster.jobs(namespace)) == 4, "the base")
    base = held()
    repo.gitgen("init")
    (release,) = repo.yaml(next(repo.root.glob("gitgen/*/gitgen.yaml")))["releases"]
    assert release["scenarios"] == {"by": "workload"}
    repo.commit({})
    repo.git("push", "-q")
    kubelet.play(dict.fromkeys(cluster.jobs(namespace), "running") | {"sweep-slow-big": "oom"})
    more = "spec.template.spec.containers[0].resources.limits.memory=1Gi"
    (made,) = repo.gitgen("retry", "--push", "--set", more, "-o", "json").json["retries"]
    assert (made["notChecked"], [(d["source"], d["to"]) for d in made["differences"]]) == ([], [("--set", "1Gi")])

    applied("soak-retry1")
    again = until(lambda: cluster.jobs(namespace).get("sweep-slow-big-retry1"), "the retry")
    (container,) = again["spec"]["template"]["spec"]["containers"]
    assert container["resources"]["limits"]["memory"] == "1Gi"
    assert {name for each in container["envFrom"] for ref in each.values() for name in ref.values()} <= held().keys()
    assert (len(cluster.jobs(namespace)), held().items() >= base.items()) == (5, True)
    kubelet.play({"sweep-slow-big-retry1": "pass"})
    assert repo.verdicts()["sweep-slow-big"] == "passed"

    repo.gitgen("finish", "soak", "--push")
    applied("soak")
    until(lambda: held() == base, "all of the retry to go, and all of the base to stay")
