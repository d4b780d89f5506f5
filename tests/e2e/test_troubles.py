"""Whatever is missing or not applied, gitgen gives the engine's reason: under Flux, and under real Argo CD."""

import shlex

import pytest

from tests.support import charts
from tests.support.golden import worded
from tests.support.layouts import BASE, PARENT, SYNC
from tests.support.merges import ABC, BY_REVISION, BY_RUN, argo_base, flux_base, under_argo, under_flux
from tests.support.processes import until
from tests.support.samples import flux_sync, kustomization, manifest
from tests.support.troubles import blamed, every_view_agrees, is_blamed, named, release_status
from tests.support.web import Proxy

SYSTEM = {"sourceRef": {"kind": "GitRepository", "name": "flux-system", "namespace": "flux-system"}}
SCHEMA = {"charts/own/values.schema.json": '{"properties": {"size": {"type": "integer"}}}'}
UNKNOWN_KIND = {"lab/apps/unknown.yaml": manifest("example.com/v1", "Unknown", "unknown", "default")}
UNFIT = {**ABC, "size": "huge"}


def allow_jobs(kubelet, count):
    """Give the namespace a quota of Jobs, and wait until it is in force."""
    hard = {"count/jobs.batch": str(count)}
    kubelet.cluster.apply(manifest("v1", "ResourceQuota", "jobs", kubelet.namespace, spec={"hard": hard}))
    path = f"/api/v1/namespaces/{kubelet.namespace}/resourcequotas/jobs"
    until(lambda: kubelet.cluster.call("GET", path)["status"]["hard"] == hard, "the quota")


def push(repo, files):
    repo.commit(files)
    repo.git("push", "-q")


def one_of_two_is_let_in(repo, kubelet, trouble):
    """Give the scenario whose Job a quota has refused, once the other has passed."""
    (made,) = until(lambda: [name for name in kubelet.cluster.jobs(kubelet.namespace) if "retry1" in name], "a Job")
    kubelet.play({made: "pass"})
    refused = "b" if "-a-" in made else "a"
    release = every_view_agrees(repo, refused, trouble)
    (scenario,) = (each for each in release["scenarios"] if each["name"] == refused)
    assert (scenario["state"], scenario["needsPerson"], "exceeded quota" in scenario["reason"]) == (
        "missing",
        True,
        True,
    )
    return refused


def without_fluxs_other_objects(repo, cluster):
    """The troubles that `status` gives to someone who may read only releases, and how often it asked for more."""

    def is_forbidden(request):
        return "source.toolkit" in request.path or "kustomize.toolkit" in request.path

    with Proxy(cluster) as proxy:
        proxy.fault = lambda request: is_forbidden(request) and (403, {"message": "forbidden"})
        kubeconfig = cluster.write_kubeconfig(repo.root.parent / "proxied", url=proxy.origin)
        troubles = release_status(repo, "--kubeconfig", kubeconfig)["troubles"]
    return named(troubles), sum(map(is_forbidden, proxy.requests))


def follow_the_advice_of_finish(repo, cluster):
    """Finish, and give a function that runs the command which it says removes the retry that stays."""
    said = repo.gitgen("finish", "soak", "--push").err
    assert "Remove soak-retry1" not in repo.git("log", "-1")
    _, command, _ = said.split("`")
    return lambda: cluster.kubectl(*shlex.split(command)[1:])


@pytest.mark.xdist_group("flux")
def test_under_flux_the_first_object_that_is_not_ready_gives_the_reason(make, flux, gitea, cluster, kubelet):
    project, namespace = gitea.project(), kubelet.namespace
    where = {"namespace": namespace, "template": SYSTEM}
    sync = flux_sync(name=namespace, prune=False, **SYSTEM)
    repo = make({**under_flux(BY_REVISION, values=UNFIT, **where), **SCHEMA, SYNC: sync})
    repo.publish(project)
    repo.use(cluster)

    def reconcile(**source):
        flux.reconcile(repo, SYNC, project.url, ready=False, source=source)

    # The base fails its schema.
    reconcile()
    every_view_agrees(repo, "a", "failed HelmRelease soak InstallFailed")
    assert repo.gitgen("status").err == ""
    push(repo, {BASE: flux_base(**where)})
    flux.reconcile(repo, SYNC, project.url)
    kubelet.play({"soak-a-1": "error", "soak-b-1": "error", "soak-c-1": "pass"})
    assert without_fluxs_other_objects(repo, cluster) == ([], 0)

    # The source rejects the retry's commit.
    repo.retry()
    cluster.apply(manifest("v1", "Secret", "signers", "flux-system", stringData={"nobody.asc": "no key"}))
    verifying = {"verify": {"secretRef": {"name": "signers"}}}
    reconcile(**verifying)
    push(repo, {**UNKNOWN_KIND, PARENT: kustomization("soak.yaml", "soak-retry1", "unknown.yaml")})
    reconcile(**verifying)
    is_blamed(repo, "a", "failed GitRepository flux-system InvalidCommitSignature")

    # The Kustomization cannot apply it.
    reconcile()
    is_blamed(repo, "a", f"failed Kustomization {namespace} ReconciliationFailed")
    assert repo.verdicts()["a"] == "waiting"
    assert without_fluxs_other_objects(repo, cluster) == ([f"forbidden Kustomization {namespace}"], 1)

    # A quota lets in one of its two Jobs.
    allow_jobs(kubelet, 4)
    push(repo, {PARENT: kustomization("soak.yaml", "soak-retry1")})
    reconcile()
    one_of_two_is_let_in(repo, kubelet, "stalled HelmRelease soak-retry1 InstallFailed")

    # The Kustomization does not prune.
    remove_the_retry = follow_the_advice_of_finish(repo, cluster)
    reconcile()
    assert flux.get("HelmRelease", namespace, "soak-retry1")
    remove_the_retry()
    assert flux.get("HelmRelease", namespace, "soak-retry1") is None

    # The upgrade that would begin the next run fails, and Flux gives up.
    allow_jobs(kubelet, 0)
    repo.gitgen("start", "soak", "--push")
    reconcile()
    is_blamed(repo, "a", "stalled HelmRelease soak UpgradeFailed")
    assert set(repo.verdicts().values()) == {"stuck/not-applied"}
    assert repo.status()["a"]["needsPerson"]
    (explained,) = repo.gitgen("why", "soak", "a", "-o", "json").json["scenarios"]
    worded("troubles/stalled-under-flux", explained["next"].replace(namespace, "stress"))


@pytest.mark.xdist_group("argo")
def test_under_argo_cd_the_first_object_that_is_not_ready_gives_the_reason(make, argo, gitea, cluster, kubelet):
    project = gitea.project()
    once = {"automated": {"prune": True}, "retry": {}}
    where = {"url": project.url, "namespace": kubelet.namespace, "syncPolicy": once}
    files = {**under_argo(BY_RUN), **charts.under_argo({}, project.url), BASE: argo_base(UNFIT, **where), **SCHEMA}
    files["root.yaml"]["spec"]["syncPolicy"] = {"automated": {}, "retry": {}}
    repo = make(files)
    repo.publish(project)
    repo.use(cluster)
    argo.register(project.url)
    cluster.apply(files["root.yaml"])

    # The base fails its schema.
    every_view_agrees(repo, "a", "failed Application soak ComparisonError")
    push(repo, {BASE: argo_base(**where)})
    kubelet.play({"soak-a-1": "error", "soak-b-1": "error", "soak-c-1": "pass"})

    # The parent cannot apply it.
    repo.retry()
    retry = repo.yaml("lab/apps/soak-retry1.yaml")
    retry["spec"]["syncPolicy"]["retry"] = {}  # or it would take minutes to give up
    push(repo, {**UNKNOWN_KIND, "lab/apps/soak-retry1.yaml": retry})
    is_blamed(repo, "a", "stalled Application root SyncError")

    # A quota lets in one of the retry's two Jobs.
    allow_jobs(kubelet, 4)
    push(repo, dict.fromkeys(UNKNOWN_KIND))
    one_of_two_is_let_in(repo, kubelet, "stalled Application soak-retry1 SyncError")

    # Someone deletes a Job of the base.
    cluster.kubectl("delete", "job", "-n", kubelet.namespace, "soak-a-1")
    until(lambda: "out-of-sync Application soak" in named(release_status(repo)["troubles"]), "OutOfSync")
    assert blamed(release_status(repo), "c") is None

    # The parent does not prune.
    remove_the_retry = follow_the_advice_of_finish(repo, cluster)
    argo.has_seen("root", repo.head)
    assert "deletionTimestamp" not in argo.application("soak-retry1")["metadata"]
    remove_the_retry()
    until(lambda: not any("retry1" in name for name in cluster.jobs(kubelet.namespace)), "the retry's Job to go")
