"""Failures that share a node, and `avoidNode`. tests/e2e/test_shards_and_nodes.py asks the real scheduler."""

import pytest

from tests.support import samples
from tests.support.golden import lines_with, worded
from tests.support.layouts import BASE, OWN
from tests.support.new_files import new_files, new_yaml
from tests.support.samples import CONFIG, application, chart, config, entries, git_source, helm_release, job

pytestmark = pytest.mark.usefixtures("renderers")
POLICY = {"rules": [{"when": {"cause": "error"}, "avoidNode": True}]}
PREFERRED = "preferredDuringSchedulingIgnoredDuringExecution"
RECORD = "lab/apps/soak-retry1/retry.yaml"
ZONE = {"weight": 5, "preference": {"matchExpressions": [{"key": "zone", "operator": "Exists"}]}}
JOBS = """{{- range .Values.scenarios }}
---
apiVersion: batch/v1
kind: Job
metadata: {name: {{ .name }}-{{ $.Release.Name }}-1, labels: {scenario: {{ .name }}}}
spec:
  backoffLimit: 0
  template:
    spec:
      restartPolicy: Never
      affinity: {{ toJson (AFFINITY) }}
      initContainers: [{name: setup}]
      containers: [{name: test, image: busybox}]
{{- end }}
"""
FIXED = "$.Values.fixed"


def on(node, scenario, how="error", release="soak", **options):
    made, pod = job(scenario, how, release, **options)
    affinity = {"nodeAffinity": {PREFERRED: [ZONE]}}
    pod["spec"] = {**pod["spec"], "nodeName": node}
    made["spec"]["template"]["spec"] |= {"affinity": affinity, "containers": [{"name": "test", "image": "busybox"}]}
    return [made, pod]


def against(*nodes):
    fields = [{"key": "metadata.name", "operator": "NotIn", "values": [node]} for node in nodes]
    return {"weight": 100, "preference": {"matchFields": fields}}


def suite_of(affinity, *, argo=False, by="values"):
    """A chart whose pods prefer a zone, and that takes their affinity from this expression."""
    zone = {"nodeAffinity": {PREFERRED: [ZONE]}}
    files = chart(JOBS.replace("AFFINITY", affinity), values={"fixed": zone, "worker": {"affinity": zone}})
    values = {"scenarios": entries("a", "b")}
    files[CONFIG] = config({"scenarios": {"by": by}}, policy=POLICY)
    if argo:
        source = git_source(path="charts/own", valuesObject=values)
        return files | {BASE: application(narrow="/charts/own", sources=[source])}
    return files | {
        BASE: helm_release(path=OWN, values=values),
        "lab/apps/kustomization.yaml": samples.kustomization("soak.yaml"),
    }


def test_why_names_the_node_that_failures_share(make):
    failures = [on("n1", "a"), on("n1", "b", "oom"), on("n2", "c"), on("n2", "d", "pass"), job("e", "gone")]
    repo = make(samples.flux_files(entries(*"abcde")), *failures)

    def shared(*names):
        return repo.gitgen("why", "soak", *names, "-o", "json").json["sharedNodes"]

    assert shared() == shared("a") == [{"node": "n1", "scenarios": ["a", "b"], "outOf": 4}]
    assert shared("c") == []
    worded("hangs/shared-node", lines_with(repo.gitgen("why", "soak").out, "the node"))


@pytest.mark.parametrize("forge", ["github"], indirect=True)
def test_the_pull_request_names_that_node_and_shows_the_preference(make, forge):
    files = suite_of(f".affinity | default {FIXED}")
    files[CONFIG] = config(policy=POLICY, forge={"type": "github"})
    repo = make(files, on("n1", "a"), on("n1", "b"))
    repo.publish(forge)
    repo.gitgen("retry", "--pr")
    worded("hangs/pull-request", lines_with(forge.pulls()[0]["body"], "n1"))


@pytest.mark.parametrize(
    ("affinity", "argo", "by", "file"),
    [
        (f".affinity | default {FIXED}", False, "values", "values.yaml"),
        (f".affinity | default {FIXED}", True, "values", "values.yaml"),
        (FIXED, False, "values", "helmrelease.yaml"),
        ("$.Values.worker.affinity", True, "values", "values.yaml"),
        (FIXED, False, "workload", "helmrelease.yaml"),
        (FIXED, True, "workload", "kustomization.yaml"),
    ],
)
def test_the_retry_prefers_other_nodes_and_keeps_the_affinity_that_it_had(plain, affinity, argo, by, file):
    suite = plain(suite_of(affinity, argo=argo, by=by), on("n1", "a", argo=argo), on("n1", "b", "running", argo=argo))
    proof = suite.proof()
    (difference,) = proof["differences"]
    assert (difference["source"], "nodeAffinity" in difference["path"]) == ("rule", True)
    assert (difference["from"], difference["to"]) == ([ZONE], [ZONE, against("n1")])
    (holder,) = [path for path, text in new_files(proof).items() if "NotIn" in text and not path.endswith("retry.yaml")]
    assert holder.endswith(file)


@pytest.mark.parametrize(
    ("part", "argo", "node", "options"),
    [("no-place", True, "n1", {}), ("no-node", False, None, {}), ("no-render", False, "n1", {"render": False})],
)
def test_the_retry_says_so_where_it_cannot_avoid_the_node(plain, part, argo, node, options):
    proof = plain(suite_of(FIXED, argo=argo), on(node, "a", argo=argo)).proof(**options)
    assert "NotIn" not in proof["diff"]
    (recorded,) = new_yaml(proof, RECORD)["scenarios"]
    worded(f"hangs/{part}", "\n".join(recorded["notes"]))


def test_a_patch_stays_for_a_later_retry_and_verify_accepts_it(make):
    repo = make(suite_of(FIXED), on("n1", "a"))
    repo.retry()
    repo.gitgen("verify", "--against", "HEAD~")
    made, pod = on("n2", "a", "oom", "soak-retry1", start=200, end=300)
    made["spec"]["template"]["spec"]["affinity"]["nodeAffinity"][PREFERRED].append(against("n1"))
    repo.see(on("n1", "a"), [made, pod])
    (second,) = repo.gitgen("retry", "-o", "json").json["retries"]
    assert second["differences"] == []
    assert "NotIn" in repo.text("lab/apps/soak-retry2/helmrelease.yaml")


def test_each_node_of_the_run_is_avoided_and_none_is_promoted(make):
    policy = {"rules": [{"avoidNode": True, "set": {"memory": "2Gi"}}]}
    history = [on("n2", "a")]
    repo = make(samples.flux_files(entries("a"), policy=policy), *history)
    repo.retry()
    history.append(on("n1", "a", release="soak-retry1", start=200, end=300))
    repo.see(*history)
    repo.retry()
    (entry,) = repo.yaml("lab/apps/soak-retry2/values.yaml")["scenarios"]
    assert entry["podSpec"] == {"affinity": {"nodeAffinity": {PREFERRED: [against("n1", "n2")]}}}

    repo.see(*history, on("n3", "a", "pass", "soak-retry2", start=400, end=500))
    repo.gitgen("finish", "soak")
    repo.gitgen("start", "soak", "--promote")
    assert repo.yaml(BASE)["spec"]["values"]["scenarios"] == [{"name": "a", "memory": "2Gi"}]
