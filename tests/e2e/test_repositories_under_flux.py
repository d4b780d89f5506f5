"""Repositories as people keep them, under Flux."""

import pytest

from gitgen.core.refusals import RefusalKind
from tests.support import charts, pinning, pointers, signing
from tests.support.flux.objects import condition_of
from tests.support.layouts import PARENT, SYNC
from tests.support.pinning import BOOTSTRAP, GROWN_CHART, SYSTEM
from tests.support.samples import helm_release, kustomization, manifest, source

pytestmark = pytest.mark.xdist_group("flux")


def test_a_retry_keeps_the_chart_of_a_submodule_that_moves_on_as_no_commit_would(make, flux, gitea, cluster, kubelet):
    project, library, namespace = gitea.project(), gitea.project(), kubelet.namespace
    recursing = {"recurseSubmodules": True}
    files = pinning.under_flux(project.url, namespace, **recursing)
    inner = make(pointers.below("charts", files), name="library")
    inner.publish(library)
    repo = make(pointers.outside("charts", files))
    repo.publish(project)
    pointers.add_submodule(repo, library.url, "charts")
    repo.git("push", "-q")
    before_the_move = repo.head
    repo.use(cluster)
    flux.reconcile(repo, SYNC, project.url, source=recursing)
    kubelet.play({"a-soak-1": "error", "b-soak-1": "pass"})

    (made,) = repo.gitgen("retry", "--push", "-o", "json").json["retries"]
    assert made["pin"]["kind"] == "copy"
    flux.reconcile(repo, SYNC, project.url, source=recursing)
    retried = cluster.jobs(namespace)["a-soak-retry1-1"]["metadata"]["uid"]

    # The control names a commit from before the move.
    pointers.move_submodule(repo, "charts", inner, pointers.below("charts", GROWN_CHART))
    at_a_commit = source(namespace=namespace, url=project.url, ref={"branch": "main", "commit": before_the_move})
    at_a_commit["spec"] |= recursing
    control = helm_release("control", namespace, "./charts/own")
    listed = repo.yaml(PARENT)["resources"]
    repo.commit({"lab/apps/control.yaml": (at_a_commit, control), PARENT: kustomization(*listed, "control.yaml")})
    repo.git("push", "-q")
    flux.reconcile(repo, SYNC, project.url, source=recursing)
    jobs = cluster.jobs(namespace)
    assert "new-control-1" in jobs
    assert [job["metadata"]["uid"] for name, job in jobs.items() if "retry1" in name] == [retried]


def test_flux_installs_no_chart_with_an_archive_in_lfs_and_doctor_says_why(make, flux, gitea, cluster, kubelet):
    project = gitea.project()
    repo = make(pinning.under_flux(project.url, kubelet.namespace))
    with pointers.lfs_installed():
        archive = pointers.packaged_subchart(charts.thing("ConfigMap", "sub"))
        pointers.commit_to_lfs(repo, {pointers.ARCHIVE: archive}, "*.tgz")
        repo.publish(project)
    repo.use(cluster)
    flux.reconcile(repo, SYNC, project.url, ready=False)
    assert condition_of(flux.get("HelmRelease", kubelet.namespace, "soak"))["status"] == "False"
    assert cluster.jobs(kubelet.namespace) == {}
    repo.diagnosis("Git LFS", "problem", code=1)


def test_flux_installs_no_job_that_has_generate_name_and_is_no_hook_and_doctor_says_why(
    make, flux, gitea, cluster, kubelet
):
    project = gitea.project()
    repo = make({**pinning.under_flux(project.url, kubelet.namespace), **pinning.NAMELESS_CHART})
    repo.publish(project)
    repo.use(cluster)
    flux.reconcile(repo, SYNC, project.url, ready=False)
    assert condition_of(flux.get("HelmRelease", kubelet.namespace, "soak"))["reason"] == "InstallFailed"
    assert cluster.jobs(kubelet.namespace) == {}
    repo.diagnosis("`generateName`", "problem", code=1)


def test_under_a_source_that_verifies_only_in_the_cluster_only_a_signed_commit_is_pushed(
    make, flux, gitea, cluster, kubelet
):
    project, namespace = gitea.project(), kubelet.namespace
    files = pinning.under_flux(project.url, namespace)
    del files[BOOTSTRAP]
    repo = make(files)
    repo.use(cluster)
    verifying = {"verify": {"secretRef": {"name": namespace}}}
    with signing.openpgp_keys("trusted") as (key,):
        cluster.apply(manifest("v1", "Secret", namespace, "flux-system", stringData={"key.asc": key.public}))
        signing.sign_with(repo, key)
        repo.commit({})
        repo.publish(project)
        flux.reconcile(repo, SYNC, project.url, source=verifying)
        kubelet.play({"a-soak-1": "error", "b-soak-1": "running"})

        signing.sign_with(repo, None)
        repo.diagnosis("signed", "problem", code=1)
        repo.refuses("retry", "--push", kind=RefusalKind.UNSIGNED)

        # What gitgen refused does stop Flux.
        repo.commit({"README.md": "Unsigned"})
        repo.git("push", "-q")
        flux.reconcile(repo, SYNC, project.url, source=verifying, ready=False)
        assert condition_of(flux.get(SYSTEM["kind"], SYSTEM["namespace"], SYSTEM["name"]))["status"] == "False"

        signing.sign_with(repo, key)
        assert repo.retry("--push") == ["a"]
    flux.reconcile(repo, SYNC, project.url, source=verifying)
    assert "a-soak-retry1-1" in cluster.jobs(namespace)
