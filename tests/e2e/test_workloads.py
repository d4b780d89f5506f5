"""Kueue, pod groups, JobSet and Kubeflow, through the real API server.

Their controllers do not run here. The tests write what those controllers would.
"""

import pytest

from tests.support import samples
from tests.support.processes import until
from tests.support.samples import condition, entries, manifest
from tests.support.web import Proxy

KUEUE = "kueue.x-k8s.io/v1beta2"
POD = {"restartPolicy": "Never", "containers": [{"name": "main", "image": "busybox"}]}


def create(cluster, api_version, kind, name, namespace, **rest):
    path = f"/{'api' if api_version == 'v1' else 'apis'}/{api_version}/namespaces/{namespace}/{kind.lower()}s"
    return cluster.call("POST", path, manifest(api_version, kind, name, namespace, **rest))


def owned_by(owner):
    return {
        "ownerReferences": [
            {
                **{key: owner[key] for key in ("apiVersion", "kind")},
                "name": owner["metadata"]["name"],
                "uid": owner["metadata"]["uid"],
                "controller": True,
            }
        ]
    }


def test_kueues_jobs_wait_unless_deactivated(live, cluster, kubelet):
    cluster.define(KUEUE, "Workload")
    workloads = {
        "queued": (True, condition("QuotaReserved", "Pending", "insufficient unused quota", "False")),
        "preempted": (True, condition("Evicted", "Preempted", "Preempted to accommodate a workload")),
        "stopped": (False, condition("Evicted", "Deactivated")),
        "given-up": (
            False,
            condition(
                "Evicted",
                "DeactivatedDueToRequeuingLimitExceeded",
                "exceeding the maximum number of re-queuing retries",
            ),
        ),
    }
    repo = live(entries(*workloads, queue="stress"))
    for name, (active, state) in workloads.items():
        uid = cluster.jobs(kubelet.namespace)[f"{name}-soak-1"]["metadata"]["uid"]
        labels = {"labels": {"kueue.x-k8s.io/job-uid": uid}}
        create(
            cluster,
            KUEUE,
            "Workload",
            name,
            kubelet.namespace,
            metadata=labels,
            spec={"active": active},
            status={"conditions": [state]},
        )
    assert repo.verdicts() == {
        "queued": "waiting",
        "preempted": "waiting",
        "stopped": "cancelled",
        "given-up": "failed/disrupted",
    }
    assert "insufficient unused quota" in repo.status()["queued"]["reason"]
    assert repo.retry("soak", "--only", "queued,preempted", "--force") == []
    assert repo.retry() == ["given-up"]


def test_pod_groups_are_judged_and_retried_whole_under_a_new_name(live, cluster, kubelet):
    shapes = [{"name": "driver", "memory": "1Gi"}, {"name": "worker", "count": 2}]
    expected = {
        "passes": "passed",
        "fails": "failed/oom",
        "half": "failed/error",
        "preempted": "failed/disrupted",
        "stopped": "cancelled",
        "killed": "failed/pod-gone",
        "replaced": "running",
    }
    repo = live(entries(*expected, queue="stress", pods=shapes), policy={"stuckAfter": "0s"})
    pods = {name: kubelet.pods(f"scenario={name}") for name in expected}

    def patch(pod, body, part=""):
        cluster.call("PATCH", f"{kubelet.path}/{pod['metadata']['name']}{part}", body)

    endings = {
        "passes": ["pass"] * 3,
        "fails": ["error", "oom", "error"],
        "half": ["error", "running", "running"],
        "replaced": ["running", "running", "error"],
    }
    for name, group in pods.items():
        for pod, how in zip(group, endings.get(name, ["running"] * 3), strict=True):
            kubelet.report(pod, how)
    for name, reason in (("preempted", "WorkloadEvictedDueToPreempted"), ("stopped", "WorkloadDeleted")):
        for pod in pods[name]:
            patch(pod, {"metadata": {"finalizers": ["kueue.x-k8s.io/managed"]}})
            patch(pod, {"status": {"conditions": [condition("TerminationTarget", reason)]}}, "/status")
            kubelet.remove(pod)
            kubelet.report(pod, "killed")
    kubelet.remove(pods["killed"][0])
    lost = pods["replaced"][2]
    patch(lost, {"metadata": {"annotations": {"kueue.x-k8s.io/retriable-in-group": None}}})
    spare = create(
        cluster,
        "v1",
        "Pod",
        "spare",
        kubelet.namespace,
        metadata={"labels": {"kueue.x-k8s.io/pod-group-name": "replaced-soak-1"}},
        spec=POD,
    )
    kubelet.report(spare, "running")

    assert repo.verdicts() == expected
    assert repo.retry() == ["fails", "preempted"]
    repo.install("soak-retry1")
    again = kubelet.pods("release=soak-retry1,scenario=preempted")
    assert [pod["metadata"]["labels"]["kueue.x-k8s.io/pod-group-name"] for pod in again] == [
        "preempted-soak-retry1-1"
    ] * 3
    for pod in again:
        kubelet.report(pod, "running")
    assert repo.verdicts()["preempted"] == "running"


OWN = {"apiVersion": "example.com/v1", "kind": "Benchmark", "passed": "Done", "failed": "Broken"}
# The API version, the conditions, and the objects between the owner and its pods.
KINDS = {
    "JobSet": ("jobset.x-k8s.io/v1alpha2", "Completed", "Failed", ["Job"]),
    "TrainJob": ("trainer.kubeflow.org/v1alpha1", "Complete", "Failed", ["JobSet", "Job"]),
    "TFJob": ("kubeflow.org/v1", "Succeeded", "Failed", []),
    "PyTorchJob": ("kubeflow.org/v1", "Succeeded", "Failed", []),
    "MPIJob": ("kubeflow.org/v2beta1", "Succeeded", "Failed", ["Job"]),
    "Benchmark": ("example.com/v1", "Done", "Broken", []),
}


@pytest.mark.parametrize("kind", KINDS)
def test_other_kinds_are_judged_at_the_top_owner_with_causes_from_their_pods(make, cluster, kubelet, kind):
    version, passed, failed, between = KINDS[kind]
    namespace, names = kubelet.namespace, ("passes", "fails", "restarts", "paused")
    for each in {kind, *between} - {"Job"}:
        cluster.define(KINDS[each][0], each)
    template = f"{{{{- range .Values.scenarios }}}}\n---\napiVersion: {version}\nkind: {kind}\nmetadata:\n"
    template += "  name: {{ .name }}-{{ $.Release.Name }}\n  labels: {scenario: {{ .name }}}\n{{- end }}"
    values = {"scenarios": entries(*names)}
    base = samples.helm_release(namespace=namespace, path="charts/own", values=values)
    repo = make(
        {
            **samples.flux_files(release={"kinds": [OWN]} if kind == OWN["kind"] else None),
            **samples.chart(template),
            "lab/apps/soak.yaml": base,
        }
    )
    repo.use(cluster)
    cluster.helm_install("soak", repo.root / "charts/own", namespace, values)

    def patch(name, body):
        return cluster.call("PATCH", f"/apis/{version}/namespaces/{namespace}/{kind.lower()}s/{name}-soak", body)

    patch("passes", {"status": {"conditions": [condition(passed)]}})
    patch(
        "paused", {"spec": {"runPolicy": {"suspend": True}} if "kubeflow.org/v" in version[:14] else {"suspend": True}}
    )
    for name, conditions in (("fails", [condition(failed, "FailedJobs")]), ("restarts", [])):
        owner = patch(name, {"status": {"conditions": conditions}})
        marks = {key: owner["metadata"][key] for key in ("labels", "annotations")}
        for child in between:
            spec = {"backoffLimit": 0, "template": {"spec": POD}} if child == "Job" else {}
            owner = create(
                cluster,
                KINDS.get(child, ["batch/v1"])[0],
                child,
                name,
                namespace,
                metadata=owned_by(owner) | marks,
                spec=spec,
            )
        if between:
            kubelet.play({name: "oom"})
        else:
            kubelet.report(
                create(cluster, "v1", "Pod", name, namespace, metadata=owned_by(owner) | marks, spec=POD), "oom"
            )
    assert repo.verdicts() == {"passes": "passed", "fails": "failed/oom", "restarts": "running", "paused": "cancelled"}
    assert repo.retry() == ["fails"]


def test_a_bare_pod_is_a_workload(make, cluster, kubelet):
    repo = make(
        {
            **samples.flux_files(),
            "lab/apps/soak.yaml": samples.helm_release(
                namespace=kubelet.namespace, values={"scenarios": entries("a", "b")}
            ),
        }
    )
    repo.use(cluster)
    for name, how in (("a", "oom"), ("b", "pass")):
        marks = {"labels": {"scenario": name}, "annotations": {"meta.helm.sh/release-name": "soak"}}
        kubelet.report(create(cluster, "v1", "Pod", name, kubelet.namespace, metadata=marks, spec=POD), how)
    assert repo.verdicts() == {"a": "failed/oom", "b": "passed"}


def test_what_the_release_does_not_use_costs_no_request(live, cluster, kubelet, tmp_path):
    unused = "{{- if .Values.never }}\nkind: JobSet\n{{- end }}"
    repo = live(entries("a", "b"), files={"charts/stress/templates/unused.yaml": unused})
    kubelet.play({"a-soak-1": "error", "b-soak-1": "running"})
    with Proxy(cluster) as proxy:
        repo.use(cluster.write_kubeconfig(tmp_path / "proxied", url=proxy.origin))
        until(lambda: repo.retry("--dry-run") == ["a"], "the failure")
    assert {request.command for request in proxy.requests} == {"GET"}
    assert {request.path.partition("?")[0].rpartition("/")[2] for request in proxy.requests} == {
        "jobs",
        "pods",
        "helmreleases",
        "log",
        "events",
        kubelet.namespace,
    }
    assert all("Killing" in request.path for request in proxy.requests if "/events" in request.path)
