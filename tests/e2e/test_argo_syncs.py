"""What real Argo CD's syncs do to running Jobs, and that gitgen sets off none that harms them.

Each story also has an Application that gitgen does not guard, which shows that the danger is real.
"""

import json

import pytest
import yaml

from gitgen.core.refusals import RefusalKind
from tests.support import samples
from tests.support.argo_samples import FORCED, HOOK, IGNORING, RESPECT, WAVE, annotated_chart, plain_job
from tests.support.argocd import APPLICATIONS
from tests.support.charts import under_argo
from tests.support.layouts import BASE
from tests.support.processes import run, until
from tests.support.samples import CONFIG, application, config, entries, git_source, manifest
from tests.support.web import Files

pytestmark = pytest.mark.xdist_group("argo")
RESUMED = {"suspend": False}
NO_REPEATS = {"automated": {}, "retry": {}}


def deploy(make, project, cluster, files, *unguarded):
    """Publish the files, and apply their parent and these other Applications."""
    repo = make({**under_argo({}, project.url), CONFIG: config(), **files})
    repo.publish(project)
    repo.use(cluster)
    cluster.apply(repo.text("root.yaml"), *unguarded)
    return repo


def push(repo, files):
    repo.commit(files)
    repo.git("push", "-q")


def wait_for_phase(argo, name, phase):
    until(lambda: argo.application(name)["status"]["operationState"]["phase"] == phase, f"{name} to be {phase}")


def wait_until_applied(argo, name, job):
    def applied():
        return [item["name"] for item in argo.application(name)["status"]["operationState"]["syncResult"]["resources"]]

    until(lambda: job in applied(), f"{name} to apply {job}")


def uid(kubelet, job):
    return kubelet.cluster.jobs(kubelet.namespace)[job]["metadata"]["uid"]


def is_suspended(kubelet, job):
    return kubelet.cluster.jobs(kubelet.namespace)[job]["spec"]["suspend"]


def admit(kubelet, *jobs):
    """Play Kueue's part."""
    for job in jobs:
        until(lambda job=job: is_suspended(kubelet, job), f"{job} to be queued")
        kubelet.cluster.call("PATCH", f"/apis/batch/v1/namespaces/{kubelet.namespace}/jobs/{job}", {"spec": RESUMED})


def test_jobs_that_kueue_admitted_run_on_through_the_advice_the_retry_and_its_next_sync(
    make, argo, gitea, cluster, kubelet
):
    project, namespace = gitea.project(), kubelet.namespace
    argo.register(project.url)
    source = git_source(project.url, valuesObject={"scenarios": entries("a", "b", queue="tests")})
    base, single, converted = (application(name, namespace, source=source) for name in ("soak", "single", "converted"))
    repo = deploy(make, project, cluster, {**samples.STRESS, BASE: base}, single, converted)
    for name in ("soak", "single", "converted"):
        wait_for_phase(argo, name, "Succeeded")
    admit(kubelet, "a-soak-1", "b-soak-1", "a-single-1", "b-single-1", "b-converted-1")
    kubelet.play({"a-soak-1": "error", "b-soak-1": "running"})

    cluster.call("PATCH", f"{APPLICATIONS}/converted", {"spec": {"source": None, "sources": [source]}})
    until(lambda: is_suspended(kubelet, "b-converted-1"), "the sync that `sources` sets off")
    repo.diagnosis("suspend: true", "problem", code=1)
    repo.refuses("retry", "--push", kind=RefusalKind.RESTARTS)

    advised = {"ignoreDifferences": [IGNORING], "syncPolicy": {"automated": {"prune": True}, "syncOptions": [RESPECT]}}
    cluster.call("PATCH", f"{APPLICATIONS}/soak", {"spec": advised})
    push(repo, {BASE: application("soak", namespace, sources=[source], **advised)})
    until(lambda: "sources" in argo.application("soak")["spec"], "the base as advised")
    repo.gitgen("doctor")

    # With a single `source`, the annotation holds only until a Job changes.
    argo.has_seen("single", repo.head)
    kubelet.play({"a-single-1": "error"})
    until(lambda: is_suspended(kubelet, "b-single-1"), "the sync that a Job's end sets off")

    assert repo.retry("--push") == ["a"]
    wait_for_phase(argo, "soak-retry1", "Succeeded")
    admit(kubelet, "a-soak-retry1-1")
    push(repo, {"lab/apps/soak-retry1/values.yaml": {"scenarios": entries("a", "c", queue="tests")}})
    until(lambda: len(argo.application("soak-retry1")["status"]["history"]) == 2, "the retry's second sync")
    assert is_suspended(kubelet, "c-soak-retry1-1")
    assert not is_suspended(kubelet, "a-soak-retry1-1")
    assert not is_suspended(kubelet, "b-soak-1")


def test_a_failed_hook_runs_once_in_a_retry_which_starts_though_its_repository_is_not_registered(
    make, argo, gitea, cluster, kubelet
):
    project, namespace = gitea.project(), kubelet.namespace
    later = manifest("v1", "ConfigMap", "{{ .Release.Name }}", None, metadata={"annotations": {WAVE: "1"}})
    chart = {**annotated_chart(f"{HOOK}: Sync"), "charts/own/templates/later.yaml": later}
    sources = [git_source(project.url, "charts/own", valuesObject={"scenarios": entries("a")})]
    base = application("soak", namespace, "/charts/own", sources=sources, syncPolicy=NO_REPEATS)
    unguarded = (
        application("repeats", namespace, "/charts/own", sources=sources),
        application("follows", namespace, None, sources=sources, syncPolicy=NO_REPEATS),
        application("stalls", namespace, "/plain", sources=[git_source(project.url, "plain")]),
    )
    repo = deploy(make, project, cluster, {**chart, BASE: base, "plain/first.yaml": plain_job("first")}, *unguarded)
    pod = kubelet.pod("a-repeats")
    repeated = uid(kubelet, "a-repeats")
    kubelet.report(pod, "error")
    kubelet.play({"a-soak": "error", "a-follows": "error"})
    for name, phase in {"soak": "Failed", "follows": "Failed", "stalls": "Succeeded"}.items():
        wait_for_phase(argo, name, phase)
    failed, followed = uid(kubelet, "a-soak"), uid(kubelet, "a-follows")

    repo.diagnosis("registered", "not checked")
    push(repo, {"plain/second.yaml": plain_job("second")})
    assert repo.retry("--push") == ["a"]
    kubelet.pod("a-soak-retry1")
    retried = uid(kubelet, "a-soak-retry1")
    kubelet.play({"a-soak-retry1": "error"})
    wait_for_phase(argo, "soak-retry1", "Failed")
    assert repo.verdicts() == {"a": "failed/error"}
    argo.has_seen("stalls", repo.head)
    assert "second" not in cluster.jobs(namespace)
    until(lambda: uid(kubelet, "a-repeats") != repeated, "the hook that a repeated sync runs again")
    until(lambda: uid(kubelet, "a-follows") != followed, "the hook that a commit runs again")
    until(lambda: argo.application("root")["status"]["sync"]["status"] == "Synced", "the parent to be in sync")
    assert (uid(kubelet, "a-soak"), uid(kubelet, "a-soak-retry1")) == (failed, retried)

    repo.commit({BASE: application("soak", namespace, None, sources=sources)})
    repo.diagnosis("five times", "problem", code=1)
    repo.refuses("cancel", "soak", "a", "--reason", "it fails", kind=RefusalKind.RESTARTS)


def test_a_folders_jobs_keep_their_order_in_a_retry(make, argo, gitea, cluster, kubelet):
    project, namespace = gitea.project(), kubelet.namespace
    argo.register(project.url)
    suite = {
        "suite/seed.yaml": plain_job("seed", {HOOK: "PreSync"}),
        "suite/load.json": json.dumps(plain_job("load")),
        "suite/late/.check.yaml": plain_job("check", {WAVE: "1"}),
        "suite/old.yaml": plain_job("old"),
        "suite/other.yml": plain_job("other"),
    }
    directory = {"recurse": True, "include": "{*.yaml,*.json}", "exclude": "old.*"}
    sources = [{**git_source(project.url, "suite"), "directory": directory}]
    base = application("soak", namespace, "/suite", sources=sources, syncPolicy=NO_REPEATS)
    repo = deploy(make, project, cluster, {**suite, BASE: base, CONFIG: config({"scenarios": {"by": "workload"}})})
    kubelet.play({"seed": "pass"})
    kubelet.play({"load": "running"})
    wait_until_applied(argo, "soak", "load")
    assert repo.verdicts() == {"seed": "passed", "load": "running", "check": "waiting"}
    kubelet.play({"load": "error"})
    wait_for_phase(argo, "soak", "Failed")
    assert repo.verdicts() == {"seed": "passed", "load": "failed/error", "check": "missing"}

    order = ["seed", "load", "check"]
    assert sorted(repo.retry("soak", "--push", "--force", *(f"--only={name}" for name in order))) == sorted(order)
    for count, name in enumerate(order, 1):
        wait_until_applied(argo, "soak-retry1", f"{name}-retry1")
        assert {job for job in cluster.jobs(namespace) if "retry" in job} == {f"{n}-retry1" for n in order[:count]}
        assert [repo.verdicts()[later] for later in order[count:]] == ["waiting"] * (len(order) - count)
        kubelet.play({f"{name}-retry1": "pass"})
    assert repo.verdicts() == dict.fromkeys(order, "passed")
    assert cluster.jobs(namespace).keys().isdisjoint({"old", "other"})


def test_a_packaged_chart_is_guarded_by_its_render_and_pinned_by_its_own_source(
    make, argo, gitea, cluster, kubelet, tmp_path
):
    project, namespace = gitea.project(), kubelet.namespace
    argo.register(project.url)
    charts = make(annotated_chart(yaml.safe_dump(FORCED).strip()), name="charts")

    def release(version):
        run("helm", "package", charts.root / "charts/own", "--version", version, "-d", tmp_path / "index")
        run("helm", "repo", "index", tmp_path / "index")

    release("0.1.0")
    with Files(tmp_path / "index") as index:
        helm = {"valueFiles": ["$values/values.yaml"]}
        chart = {"repoURL": index.origin, "chart": "own", "targetRevision": "0.1.x", "helm": helm}
        values = {"repoURL": project.url, "targetRevision": "main", "ref": "values"}
        base, unguarded = (application(name, namespace, ".", sources=[values, chart]) for name in ("soak", "other"))
        files = {BASE: base, "values.yaml": {"scenarios": entries("a", "b", "c")}}
        repo = deploy(make, project, cluster, files, unguarded)
        kubelet.play({"a-soak": "error", "b-soak": "running", "b-other": "running"})
        for name in ("soak", "other"):
            wait_for_phase(argo, name, "Succeeded")
        healthy, exposed = uid(kubelet, "b-soak"), uid(kubelet, "b-other")
        cluster.kubectl("delete", "job", "-n", namespace, "c-soak", "c-other")

        repo.refuses("retry", "--push", kind=RefusalKind.RESTARTS)
        (change,) = repo.gitgen("retry", "--dry-run", "--no-render", "-o", "json").json["retries"]
        assert "a commit can sync soak" in change["notChecked"][0]["reason"]

        cluster.call("PATCH", f"{APPLICATIONS}/soak", {"spec": {"syncPolicy": {"automated": None}}})
        push(repo, {BASE: application("soak", namespace, ".", sources=[chart, values], syncPolicy={})})
        until(lambda: uid(kubelet, "b-other") != exposed, "the sync that any commit sets off")
        until(lambda: argo.application("soak")["status"]["sync"]["comparedTo"]["sources"][0] == chart, "the new order")
        release("0.1.1")
        assert repo.retry("--push") == ["a"]
        assert repo.yaml("lab/apps/soak-retry1.yaml")["spec"]["sources"][0]["targetRevision"] == "0.1.0"
        kubelet.pod("a-soak-retry1")
        assert uid(kubelet, "b-soak") == healthy
