"""The comparison, against what a real API server makes of a workload."""

import random
from copy import deepcopy

from gitgen.checks import what_ran
from gitgen.checks.comparison.pairing import Differ
from gitgen.core.paths import children, get_path, set_path
from gitgen.engines.flux.engine import Flux
from gitgen.manifests import defaults
from tests.support.layouts import template
from tests.support.samples import entries

PROBE = {"httpGet": {"port": 80}}
# As many fields with a default, or with a spelling of the server's own, as one scenario can hold.
RICH = {
    "command": ["run"],
    "args": ["--rate", 5],
    "env": {
        "A": "1",
        "EMPTY": "",
        "POD": {"fieldRef": {"fieldPath": "metadata.name"}},
        "CPU": {"resourceFieldRef": {"resource": "limits.cpu"}},
    },
    "resources": {
        "limits": {"cpu": 0.5, "memory": "1024Mi"},
        "requests": {"cpu": "0.25", "ephemeral-storage": 1000000000},
    },
    "init": [{"name": "first", "image": "tools"}, {"name": "second", "image": "tools:latest"}],
    "volumeMounts": [{"name": "scratch", "mountPath": "/s", "readOnly": False}],
    "volumes": [
        {"name": "scratch", "emptyDir": {"sizeLimit": "0.5Gi"}},
        {"name": "keys", "secret": {"secretName": "keys"}},
        {"name": "host", "hostPath": {"path": "/tmp"}},
        {"name": "token", "projected": {"sources": [{"serviceAccountToken": {"path": "t"}}]}},
    ],
    "tolerations": [{"key": "spot", "operator": "Exists"}],
    "nodeSelector": {"pool": "none"},
    "annotations": {"team": "x"},
    "serviceAccountName": "default",
    "deadlineSeconds": 6000,
    "podSpec": {"hostNetwork": False, "automountServiceAccountToken": True, "securityContext": {"runAsUser": 5}},
}


def compared(repo, *flags):
    (made,) = repo.gitgen("retry", "--dry-run", "-o", "json", *flags).json["retries"]
    assert what_ran.CLAIM in made["checks"], made["notChecked"]
    return made["differences"]


def test_an_ordinary_retry_of_a_job_or_a_group_shows_no_difference(live, kubelet, tmp_path):
    scenarios = [
        *entries("job", **RICH),
        *entries("wide", workers=1, backoffLimit=0),
        *entries("group", queue="q", pods=[{"name": "w", "count": 2}], **RICH),
    ]
    repo = live(scenarios)
    kubelet.play({"job-soak-1": "error", "wide-soak-1": "error"})
    for pod in kubelet.pods("scenario=group"):
        kubelet.report(pod, "error")
    repo.gitgen("snapshot", tmp_path / "kept.json")
    assert compared(repo) == compared(repo, "--snapshot", tmp_path / "kept.json") == []


def places(tree, at=()):
    for key, child in children(tree):
        yield (*at, key)
        yield from places(child, (*at, key))


def planted(rng, job, path):
    old = get_path(job, path)
    if isinstance(old, dict):
        return set_path(job, (*path, "planted"), "x")
    if isinstance(old, list):
        return set_path(job, path, old[::-1] if len(old) > 1 and rng.random() < 0.5 else [*old, deepcopy(old[0])])
    return set_path(job, path, not old if isinstance(old, bool) else old + 1 if isinstance(old, int) else f"9{old}")


def test_a_change_planted_anywhere_in_a_live_jobs_pod_template_is_reported(live, cluster, kubelet, tmp_path):
    values = {"scenarios": entries("a", **RICH)}
    repo = live(values["scenarios"])
    kubelet.play({"a-soak-1": "error"})
    job, rng = cluster.jobs(kubelet.namespace)["a-soak-1"] | {"kind": "Job"}, random.Random(12)
    (rendered,) = template(repo.root, "charts/stress", "soak", values)
    own = ("controller-uid", "job-name")  # the Job controller's labels
    paths = [path for path in places(job["spec"]["template"], ("spec", "template")) if not str(path[-1]).endswith(own)]
    assert len(paths) > 100
    changed = [planted(rng, job, path) for path in paths]
    for path, other in zip(paths, changed, strict=True):
        fields = Differ(Flux().adds_label).fields(other, rendered)
        assert any(not defaults.is_filled_in(other, rendered, field) for field in fields), path

    # A sample of them through the whole command, and through a snapshot's digests.
    pod = kubelet.pod("a-soak-1") | {"kind": "Pod"}
    for other in rng.sample(changed, 6):
        repo.see(other, pod)
        repo.gitgen("snapshot", tmp_path / "kept.json")
        for flags in ((), ("--snapshot", tmp_path / "kept.json")):
            assert {each["source"] for each in compared(repo, *flags)} == {"unexplained"}
