"""Whole stories under Flux's CRDs and `flux build`, with real Helm, Gitea and Kubernetes."""

import pytest

from gitgen.core.refusals import RefusalKind
from tests.support import charts, samples
from tests.support.golden import lines_with, worded
from tests.support.kubelet import Kubelet
from tests.support.layouts import BASE, OWN, SYNC
from tests.support.processes import until
from tests.support.repos import ROOT, files_in
from tests.support.stories import a_sweep_is_retried_by_workload, nine_scenarios_whittle_down

pytestmark = pytest.mark.xdist_group("flux")


@pytest.fixture
def example(make, flux, gitea, cluster):
    def example(name):
        project = gitea.project()
        repo = make({**samples.STRESS, **files_in(ROOT / "environments" / name, f"environments/{name}")})
        repo.publish(project)
        repo.use(cluster)
        return repo, lambda _=None: flux.reconcile(repo, f"environments/{name}/sync.yaml", project.url)

    return example


def test_the_example_retries_only_what_failed_then_finishes_and_starts_afresh(example, cluster):
    repo, reconcile = example("flux")
    kubelet = Kubelet(cluster, "stress")
    nine_scenarios_whittle_down(repo, kubelet, reconcile)
    grown = cluster.jobs("stress")["large-batch-soak-retry1-1"]["spec"]["template"]["spec"]["containers"][0]
    assert (grown["resources"]["limits"]["memory"], grown["args"]) == ("1Gi", ["-Xms256m", "-Xmx768m"])

    repo.refuses("start", "soak", "--push", kind=RefusalKind.NOT_ENDED)
    kubelet.play({f"{name}-soak-1": "pass" for name, verdict in repo.verdicts().items() if verdict == "running"})
    repo.gitgen("finish", "soak", "--push")
    reconcile()
    until(lambda: len(cluster.jobs("stress")) == 9, "the retries' Jobs to go")

    old = repo.gitgen("status", "-o", "json").json["releases"][0]["run"]
    repo.gitgen("start", "soak", "--push")
    assert set(repo.verdicts().values()) == {"waiting"}
    reconcile()
    kubelet.play({"receive-soak-2": "error"})
    (third,) = repo.gitgen("retry", "--push", "-o", "json").json["retries"]
    assert (third["name"], third["scenarios"]) == ("soak-retry3", ["receive"])
    assert third["run"] != old


def test_the_scale_example_retries_only_the_failed_copies_and_cells_and_reports(example, cluster):
    repo, reconcile = example("scale")
    kubelet = Kubelet(cluster, "scale")
    reconcile()
    pods = until(lambda: len(found := kubelet.pods()) == 205 and found, "every pod")
    failing = ["many-7", "many-42", "payload-http-64k"]
    for pod in pods:
        kubelet.report(pod, "running")
    for pod in kubelet.pods():
        kubelet.report(
            pod, "error" if pod["metadata"]["labels"]["scenario"] in failing else "pass", message='{"requests": 1000}'
        )
    kubelet.settle(cluster.jobs("scale"))
    worded("cluster/status-of-a-large-suite", lines_with(repo.gitgen("status").out, "103 passed"))

    assert repo.retry("--push") == failing
    reconcile()
    again = {name: job for name, job in cluster.jobs("scale").items() if "retry" in name}
    assert again.keys() == {f"{name}-scale-retry1-1" for name in failing}
    env = again["payload-http-64k-scale-retry1-1"]["spec"]["template"]["spec"]["containers"][0]["env"]
    assert {"name": "PARAM_SIZE", "value": "64k"} in env
    kubelet.play(dict.fromkeys(again, "pass"))

    (report,) = repo.gitgen("report", "-o", "json", "--max-error-rate", "0").json["releases"]
    assert (report["firstAttempt"]["failed"], report["firstAttempt"]["ended"]) == (3, 106)
    assert report["latency"]["allRunning"]["count"] == 109
    assert report["figures"]["requests"]["p50"] == 1000
    assert report["flaky"] == sorted(failing)


def test_a_retry_by_workload_runs_under_flux(make, flux, gitea, cluster, kubelet):
    project, system = gitea.project(), {"kind": "GitRepository", "name": "flux-system", "namespace": "flux-system"}
    base = samples.helm_release(namespace=kubelet.namespace, path=OWN, template={"sourceRef": system})
    repo = make(
        {**charts.under_flux(charts.SWEEP), BASE: base, SYNC: samples.flux_sync(name="sweep", sourceRef=system)}
    )
    repo.publish(project)
    repo.use(cluster)
    a_sweep_is_retried_by_workload(repo, kubelet, lambda _: flux.reconcile(repo, SYNC, project.url))
