"""Whole stories through real Argo CD, Gitea and Kubernetes."""

import json
import re
import shlex

import pytest

from gitgen.core.refusals import RefusalKind
from tests.support import charts, samples
from tests.support.layouts import BASE, seen_values
from tests.support.processes import run, until
from tests.support.repos import ROOT, files_in
from tests.support.samples import application, entries, git_source, kustomization
from tests.support.stories import a_sweep_is_retried_by_workload, nine_scenarios_whittle_down
from tests.support.web import Files

pytestmark = pytest.mark.xdist_group("argo")


def example(make, project, namespace):
    files = files_in(ROOT / "environments/argocd", "environments/argocd")
    local = {
        name: data.decode().replace(samples.URL, project.url).replace("namespace: stress", f"namespace: {namespace}")
        for name, data in files.items()
    }
    repo = make({**samples.STRESS, **local})
    repo.publish(project)
    return repo


def test_the_example_retries_only_what_failed_and_a_deleted_job_stays_deleted(make, argo, gitea, cluster, kubelet):
    project = gitea.project()
    argo.register(project.url)
    repo = example(make, project, kubelet.namespace)
    repo.use(cluster)
    cluster.apply(repo.text("environments/argocd/parent.yaml"))
    nine_scenarios_whittle_down(repo, kubelet, lambda name: argo.has_seen(name, repo.head))
    assert argo.application("soak-retry2")["status"]["sync"]["status"] == "OutOfSync"

    repo.gitgen("finish", "soak", "--push")
    until(lambda: not any("retry" in name for name in cluster.jobs(kubelet.namespace)), "the retries' Jobs to go")
    assert len(cluster.jobs(kubelet.namespace)) == 9
    assert repo.verdicts()["cold-start"] == "passed"


def test_watch_opens_pull_requests_under_the_read_only_role_until_all_pass(
    make, argo, gitea, cluster, kubelet, tmp_path
):
    project, namespace = gitea.project(), kubelet.namespace
    repo = example(make, project, namespace)
    repo.commit({"environments/argocd/gitgen.yaml": samples.config(forge={"type": "gitea"})})
    repo.git("push", "-q")
    flags = ["-n", namespace, "--set", f"repository={project.url}", "--set", "rbac.engineNamespaces={argocd}"]
    cluster.apply(
        run("helm", "template", "gitgen", ROOT / "charts/gitgen", *flags), repo.text("environments/argocd/parent.yaml")
    )
    token = cluster.kubectl("create", "token", "gitgen", "-n", namespace).strip()
    repo.use(cluster.write_kubeconfig(tmp_path / "read-only", {"token": token}))
    until(lambda: len(cluster.jobs(namespace)) == 9, "the base")
    before = repo.state()

    watch = repo.spawn(
        "watch", "--pr", "--settle=1s", "--interval=1s", "--timeout=4m", env={"GITEA_TOKEN": project.token}
    )
    try:
        kubelet.play(dict.fromkeys(cluster.jobs(namespace), "pass") | {"send-soak-1": "error", "receive-soak-1": "oom"})
        until(lambda: "2 of 9" in project.pulls()[0]["title"], "the first pull request")
        project.merge(1)
        kubelet.play({"send-soak-retry1-1": "pass", "receive-soak-retry1-1": "error"})
        until(lambda: len(project.pulls()) == 2, "the second pull request")
        project.merge(2)
        kubelet.play({"receive-soak-retry2-1": "pass"})
        said = watch.communicate(timeout=120)[0]
    finally:
        watch.kill()
    assert watch.returncode == 0, said
    assert "9 passed" in said
    assert repo.state() == before

    repo.git("pull", "-q")
    told = repo.gitgen("history", "-o", "json").json["retries"]
    assert [
        (r["name"], r["pullRequest"], [(s["name"], s["cause"], s["outcome"]) for s in r["scenarios"]]) for r in told
    ] == [
        ("soak-retry1", "#1", [("send", "error", "passed"), ("receive", "oom", "failed")]),
        ("soak-retry2", "#2", [("receive", "error", "unknown")]),
    ]


def test_each_layout_syncs_its_retry_and_no_later_commit_brings_a_deleted_job_back(
    make, argo, gitea, cluster, kubelet, tmp_path
):
    project, namespace, values = gitea.project(), kubelet.namespace, {"scenarios": entries("a", "b")}
    url = project.url
    argo.register(url)
    run("helm", "package", ROOT / "charts/stress", "--version", "0.1.0", "-d", tmp_path / "index")
    run("helm", "repo", "index", tmp_path / "index")
    repo = make({**samples.STRESS, "values/all.yaml": values})
    repo.git("tag", "v1.0.0")
    parameters = [{"name": "scenarios[0].name", "value": "a"}, {"name": "scenarios[1].name", "value": "b"}]
    with Files(tmp_path / "index") as charts:
        packaged = {"repoURL": charts.origin, "chart": "stress", "targetRevision": "0.1.0"}
        sources = {
            "plain/object": {"source": git_source(url, valuesObject=values)},
            "plain/text": {"source": git_source(url, revision="HEAD", values=json.dumps(values))},
            "plain/tag": {"source": git_source(url, revision="v1.0.0", valueFiles=["/values/all.yaml"])},
            "deep/er/commit": {"source": git_source(url, revision=repo.head, parameters=parameters)},
            "deep/er/ref": {
                "sources": [
                    {**packaged, "helm": {"valueFiles": ["$values/values/all.yaml"]}},
                    {"repoURL": url, "targetRevision": "main", "ref": "values"},
                ]
            },
            "built/version": {"source": {**packaged, "helm": {"valuesObject": values}}},
        }
        names = [path.rpartition("/")[2] for path in sources]
        parents = {
            "plain": git_source(url, "plain"),
            "deep": git_source(url, "deep") | {"directory": {"recurse": True}},
            "built": git_source(url, "built"),
        }
        repo.commit(
            {
                f"{path}.yaml": application(name, namespace, "/charts/stress;/values", **spec)
                for name, (path, spec) in zip(names, sources.items(), strict=True)
            }
            | {
                "parents.yaml": tuple(
                    application(name, "argocd", None, source=source) for name, source in parents.items()
                )
            }
            | {"built/kustomization.yaml": kustomization("version.yaml")}
            | {"lab/gitgen.yaml": {"version": 1, "releases": [{"manifest": f"../{path}.yaml"} for path in sources]}}
        )
        repo.publish(project)
        repo.git("push", "-q", "--tags")
        repo.use(cluster)
        cluster.apply(repo.text("parents.yaml"))
        kubelet.play(
            {f"{scenario}-{name}-1": how for name in names for scenario, how in (("a", "error"), ("b", "running"))}
        )
        base = {name: job["metadata"]["uid"] for name, job in cluster.jobs(namespace).items()}

        assert len(repo.gitgen("retry", "--push", "-o", "json").json["retries"]) == len(names)
        retries = {f"a-{name}-retry1-1" for name in names}
        until(lambda: cluster.jobs(namespace).keys() == base.keys() | retries, "the retries")
        repo.gitgen("verify")

        for name in names:
            until(
                lambda name=name: (
                    argo.application(f"{name}-retry1")["status"]["operationState"]["phase"] == "Succeeded"
                ),
                name,
            )
        # A parent that recurses reads any file that has these three words.
        repo.gitgen("quarantine", "ref", "a", "--for=1d", "--reason=apiVersion: kind: metadata:", "--push")
        argo.has_seen("deep", repo.head)
        assert not argo.application("deep")["status"].get("conditions")
        cluster.kubectl("delete", "job", "-n", namespace, *retries)
        repo.commit({"README.md": "Unrelated"})
        repo.git("push", "-q")
        for name in ("object", "text", "ref", "version"):
            argo.has_seen(f"{name}-retry1", repo.head)
        assert {name: job["metadata"]["uid"] for name, job in cluster.jobs(namespace).items()} == base
        assert repo.retry() == []


def test_a_retry_by_workload_runs_under_a_parent_that_reads_every_folder(make, argo, gitea, cluster, kubelet):
    project = gitea.project()
    files = charts.under_argo(charts.SWEEP, project.url, kubelet.namespace)
    files["root.yaml"]["spec"]["source"]["directory"] = {"recurse": True}
    repo = make(files)
    repo.publish(project)
    repo.use(cluster)
    cluster.apply(files["root.yaml"])
    a_sweep_is_retried_by_workload(repo, kubelet, lambda name: argo.has_seen(name, repo.head))


def test_following_the_advice_on_a_base_that_each_commit_changes_replaces_no_job(make, argo, gitea, cluster, kubelet):
    project, namespace = gitea.project(), kubelet.namespace
    chart = samples.chart(samples.job_template(suffix="-{{ $.Release.Name }}-{{ $.Values.commit | trunc 7 }}"))
    files = charts.under_argo(chart, project.url, namespace)
    files[BASE]["spec"]["sources"][0]["helm"] = {
        "valuesObject": {"scenarios": entries("a", "b")},
        "parameters": [{"name": "commit", "value": "c$ARGOCD_APP_REVISION"}],
    }
    del files[BASE]["metadata"]["annotations"]
    repo = make({**files, samples.CONFIG: samples.config()})
    repo.publish(project)
    repo.use(cluster)
    cluster.apply(files["root.yaml"])
    failing, healthy = until(lambda: len(found := sorted(cluster.jobs(namespace))) == 2 and found, "the base")
    kubelet.play({failing: "error", healthy: "running"})
    before = {name: job["metadata"]["uid"] for name, job in cluster.jobs(namespace).items()}

    command = re.search("`kubectl (.*?)`", repo.refuses("retry", "--push", kind=RefusalKind.RESTARTS))[1]
    cluster.kubectl(*shlex.split(command))
    del files[BASE]["spec"]["syncPolicy"]["automated"]
    repo.commit({BASE: files[BASE]})
    repo.git("push", "-q")
    for name in ("root", "soak"):
        argo.has_seen(name, repo.head)
    assert {name: job["metadata"]["uid"] for name, job in cluster.jobs(namespace).items()} == before
    repo.gitgen("cancel", "soak", "a", "--reason", "gitgen may commit again", "--push")


def test_a_retry_copies_what_a_real_application_set_took_from_git_and_not_what_it_took_from_a_secret(
    make, argo, gitea, cluster, kubelet
):
    project, namespace = gitea.project(), kubelet.namespace
    helm = {"values": "zone: z-{{ .zone }}\nscenarios: {{ toJson .scenarios }}\n"}
    helm["parameters"] = [{"name": "dsn", "value": "{{ .metadata.annotations.dsn }}"}]
    made = application("{{ .path.basename }}", namespace, "/charts/own")
    made["spec"]["sources"] = [git_source(project.url, "charts/own", **helm)]
    from_files = {"git": {"repoURL": project.url, "revision": "main", "files": [{"path": "suites/*/suite.json"}]}}
    from_clusters = {"clusters": {"selector": {"matchLabels": {"lab": namespace}}}}
    spec = {
        "goTemplate": True,
        "generators": [{"matrix": {"generators": [from_files, from_clusters]}}],
        "template": {"metadata": made["metadata"], "spec": made["spec"]},
    }
    generator = samples.manifest("argoproj.io/v1alpha1", "ApplicationSet", "suites", "argocd", spec=spec)
    release = {"manifest": "set.yaml", "name": "soak", "overlay": "apps"}
    files = {
        **charts.under_argo(samples.chart(samples.job_template()), project.url),
        "lab/set.yaml": generator,
        "suites/soak/suite.json": json.dumps({"zone": "eu", "scenarios": entries("a", "b")}),
        samples.CONFIG: samples.config(release),
    }
    del files[BASE]
    repo = make(files)
    repo.publish(project)
    repo.use(cluster)
    with argo.application_sets(labels={"lab": namespace}, annotations={"dsn": "from-the-secret"}):
        cluster.apply(generator)
        kubelet.play({"a-soak": "error", "b-soak": "running"})
    assert 'copyFromCluster: ["dsn"]' in repo.refuses("retry", kind=RefusalKind.NOT_IN_GIT)
    repo.commit({samples.CONFIG: samples.config({**release, "copyFromCluster": ["dsn"]})})
    assert repo.retry("--push") == ["a"]
    (verified,) = repo.gitgen("verify", "--against", "HEAD~", "--strict", "-o", "json").json["retries"]
    assert (verified["name"], verified["findings"]) == ("soak-retry1", [])
    cluster.apply(files["root.yaml"])
    job = until(lambda: cluster.jobs(namespace)["a-soak-retry1"], "the retry")
    assert seen_values(job) == {"zone": "z-eu", "dsn": "from-the-secret"}
