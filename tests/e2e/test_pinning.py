"""A new default scenario in the chart reaches no retry that is pinned, under real Argo CD and under Flux."""

import pytest

from tests.support import pinning
from tests.support.layouts import SYNC, seen_values
from tests.support.pinning import GROWN_CHART, RETRY
from tests.support.processes import until
from tests.support.samples import CONFIG, application, git_source


def uids(cluster, namespace, release):
    jobs = cluster.jobs(namespace)
    return {name: job["metadata"]["uid"] for name, job in jobs.items() if f"-{release}-" in name}


@pytest.mark.xdist_group("argo")
def test_under_argo_cd_a_new_default_scenario_reaches_only_the_retry_that_is_not_pinned(
    make, argo, gitea, cluster, kubelet
):
    project, namespace = gitea.project(), kubelet.namespace
    # By release, whether its parent recurses. The last is the control.
    recurses = {"copied": False, "inline": True, "follows": True}
    files = dict(pinning.CHART)
    parents = []
    for name, recurse in recurses.items():
        files[f"{name}/base.yaml"] = application(
            name, namespace, "/charts/own", sources=[git_source(project.url, "charts/own")]
        )
        folder = git_source(project.url, name) | {"directory": {"recurse": recurse}}
        parents.append(application(f"{name}-parent", "argocd", None, source=folder))
    releases = [{"manifest": f"../{name}/base.yaml", "pinByCommit": name == "inline"} for name in recurses]
    repo = make({**files, "parents.yaml": tuple(parents), CONFIG: {"version": 1, "releases": releases}})
    repo.publish(project)
    repo.use(cluster)
    argo.register(project.url)
    cluster.apply(*parents)
    kubelet.play(
        {f"{scenario}-{name}-1": how for name in recurses for scenario, how in (("a", "error"), ("b", "pass"))}
    )

    made = repo.gitgen("retry", "-o", "json").json["retries"]
    assert [retry["pin"]["kind"] for retry in made] == ["copy", "commit", "none"]
    values = "copied/copied-retry1/values.yaml"
    repo.commit({values: repo.text(values) + "reviewed: true\n"})
    repo.git("push", "-q")
    until(lambda: all(uids(cluster, namespace, f"{name}-retry1") for name in recurses), "the retries")
    assert seen_values(cluster.jobs(namespace)["a-copied-retry1-1"]) == {"reviewed": True}
    before = {name: uids(cluster, namespace, f"{name}-retry1") for name in ("copied", "inline")}
    for name in recurses:
        # Argo CD can miss a commit to an Application's paths that arrives during its sync.
        argo.has_synced(f"{name}-retry1")

    repo.commit(GROWN_CHART)
    repo.git("push", "-q")
    until(lambda: "new-follows-retry1-1" in cluster.jobs(namespace), "the retry that follows the branch to change")
    argo.has_seen("copied-retry1", repo.head)
    assert {argo.application(f"{name}-retry1")["status"]["sync"]["status"] for name in before} == {"Synced"}
    assert {name: uids(cluster, namespace, f"{name}-retry1") for name in before} == before
    assert [list(jobs) for jobs in before.values()] == [["a-copied-retry1-1"], ["a-inline-retry1-1"]]


@pytest.mark.xdist_group("flux")
@pytest.mark.parametrize("kind", ["commit", "none", "copy"])
def test_under_flux_a_new_version_of_the_chart_upgrades_only_a_retry_that_is_not_pinned(
    make, flux, gitea, cluster, kubelet, kind
):
    project, namespace = gitea.project(), kubelet.namespace
    files = pinning.under_flux(project.url, namespace)
    if kind == "none":
        del files[pinning.BOOTSTRAP]
    repo = make(files)
    repo.publish(project)
    repo.use(cluster)
    flux.reconcile(repo, SYNC, project.url)
    kubelet.play({"a-soak-1": "error", "b-soak-1": "pass"})
    if kind == "copy":
        repo.commit({"charts/own/README.md": "No commit that the remote holds has this."})

    (made,) = repo.gitgen("retry", "-o", "json").json["retries"]
    assert made["pin"]["kind"] == kind
    repo.commit({f"{RETRY}/values.yaml": repo.text(f"{RETRY}/values.yaml") + "reviewed: true\n"})
    repo.git("push", "-q")
    flux.reconcile(repo, SYNC, project.url)
    assert seen_values(cluster.jobs(namespace)["a-soak-retry1-1"]) == {"reviewed": True}
    before = uids(cluster, namespace, "soak-retry1")

    repo.commit(GROWN_CHART)
    repo.git("push", "-q")
    flux.reconcile(repo, SYNC, project.url)
    assert "new-soak-2" in cluster.jobs(namespace)
    if kind == "none":
        assert {"a-soak-retry1-2", "new-soak-retry1-2"} <= cluster.jobs(namespace).keys()
    else:
        assert uids(cluster, namespace, "soak-retry1") == before
