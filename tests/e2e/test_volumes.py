"""A retry's claims under real Argo CD, and under Flux."""

import shlex

import pytest

from tests.support import charts, samples
from tests.support.layouts import BASE, OWN, SYNC
from tests.support.processes import until
from tests.support.volumes import RESULTS, chart_with, live_claims

# The claims of each release are kept, or else deleted. Those are the control for the kept ones.
NAMES = [f"{fate}-{way}" for fate in ("keep", "drop") for way in ("values", "workload")]


def suite(releases):
    """A chart with a claim, and a release of it for each way of picking and each way to finish."""
    listed = [{"manifest": f"apps/{name}.yaml", "scenarios": {"by": name.partition("-")[2]}} for name in NAMES]
    return {
        **chart_with(RESULTS),
        **{f"lab/apps/{name}.yaml": releases(name) for name in NAMES},
        samples.CONFIG: {"version": 1, "releases": listed},
    }


def job_uids(cluster, namespace):
    return {name: job["metadata"]["uid"] for name, job in cluster.jobs(namespace).items()}


def finish_keeps_or_deletes_the_retries_claims(repo, kubelet, apply):
    cluster = kubelet.cluster
    namespace = kubelet.namespace
    apply()
    kubelet.play({f"{test}-{name}": how for name in NAMES for test, how in (("a", "error"), ("b", "running"))})
    base_jobs = job_uids(cluster, namespace)
    repo.gitgen("retry", "--push")
    apply()
    kubelet.play({f"a-{name}-retry1": "pass" for name in NAMES})
    claims = live_claims(cluster, namespace)
    assert claims.keys() == {f"{name}{attempt}-results" for name in NAMES for attempt in ("", "-retry1")}

    for name in NAMES:
        repo.gitgen("finish", name, "--push", *(["--delete-volumes"] if name.startswith("drop") else []))
    apply()
    staying = {name: uid for name, uid in claims.items() if not (name.startswith("drop") and "retry1" in name)}
    until(lambda: job_uids(cluster, namespace) == base_jobs, "the retries' Jobs to go")
    until(lambda: live_claims(cluster, namespace) == staying, "the claims to go that were to be deleted")
    return staying


def the_recorded_commands_delete_what_was_kept(repo, kubelet):
    for path in repo.git("ls-files", "*-finish.yaml").split():
        (volumes,) = repo.yaml(path)["volumes"]
        for command in volumes.get("deleteWith", []):
            kubelet.cluster.kubectl(*shlex.split(command)[1:], "--wait=false")
    assert live_claims(kubelet.cluster, kubelet.namespace).keys() == {f"{name}-results" for name in NAMES}


def releases_in(cluster, kind, namespace):
    return {line.rpartition("/")[2] for line in cluster.kubectl("get", kind, "-n", namespace, "-o", "name").split()}


@pytest.mark.xdist_group("argo")
def test_under_argo_cd(make, argo, gitea, cluster, kubelet):
    project = gitea.project()
    files = charts.under_argo({}, project.url, kubelet.namespace)
    base = files.pop(BASE)
    repo = make({**files, **suite(lambda name: {**base, "metadata": {**base["metadata"], "name": name}})})
    repo.publish(project)
    repo.use(cluster)
    cluster.apply(files["root.yaml"])

    staying = finish_keeps_or_deletes_the_retries_claims(repo, kubelet, lambda: argo.has_seen("root", repo.head))
    left = {"root", *NAMES, "drop-values-retry1", "drop-workload-retry1"}
    until(lambda: releases_in(cluster, "applications", "argocd") == left, "the other retries to go")
    assert live_claims(cluster, kubelet.namespace) == staying
    the_recorded_commands_delete_what_was_kept(repo, kubelet)


@pytest.mark.xdist_group("flux")
def test_under_flux(make, flux, gitea, cluster, kubelet):
    project = gitea.project()
    system = {"kind": "GitRepository", "name": "flux-system", "namespace": "flux-system"}
    files = suite(lambda name: samples.helm_release(name, kubelet.namespace, OWN, template={"sourceRef": system}))
    repo = make({**files, SYNC: samples.flux_sync(name="volumes", sourceRef=system)})
    repo.publish(project)
    repo.use(cluster)

    staying = finish_keeps_or_deletes_the_retries_claims(repo, kubelet, lambda: flux.reconcile(repo, SYNC, project.url))
    left = {*NAMES, "drop-values-retry1", "drop-workload-retry1"}
    until(lambda: releases_in(cluster, "helmreleases", kubelet.namespace) == left, "the other retries to go")
    assert live_claims(cluster, kubelet.namespace) == staying
    the_recorded_commands_delete_what_was_kept(repo, kubelet)
