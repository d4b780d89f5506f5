"""Parents, generators, kustomizations and ignore files as other people's repositories have them."""

import os

import pytest

from gitgen.core.refusals import RefusalKind
from tests.support import charts, engines, samples
from tests.support.engines import names
from tests.support.golden import lines_with, worded
from tests.support.layouts import BASE, SYNC
from tests.support.repos import to_yaml
from tests.support.samples import CONFIG, application, at, config, flux_sync, git_source, kustomization, manifest

pytestmark = pytest.mark.usefixtures("renderers")


def retried(repo, failed, parent="lab/apps", *flags):
    """From `init` to what Argo CD runs for the first retry."""
    repo.gitgen("init")
    repo.commit({})
    before = engines.under_argo(repo, parent)
    repo.see(engines.as_cluster(before, {failed: "error"}, argo=True))
    assert len(repo.retry(*flags)) == 1
    repo.gitgen("verify", "--against", "HEAD~")
    after = engines.under_argo(repo, parent)
    assert after["soak"] == before["soak"]
    repo.see(
        engines.as_cluster(after, dict.fromkeys(names(after["soak-retry1"]), "pass") | {failed: "error"}, argo=True)
    )
    assert "passed" in repo.verdicts().values()
    repo.gitgen("finish", "soak")
    assert engines.under_argo(repo, parent) == before
    return after["soak-retry1"]


@pytest.mark.parametrize(
    ("files", "failed", "again"),
    [(charts.UNLABELLED, "soak-beta", "soak-retry1-beta"), (charts.SINGLE, "only", "only-retry1")],
)
def test_a_parent_that_is_a_helm_chart(make, files, failed, again):
    files = charts.under_argo(files)
    base = files.pop(BASE)
    base["metadata"]["annotations"]["note"] = "BRACES"
    template = (
        to_yaml(base)
        .replace("namespace: stress", "namespace: {{ .Values.where }}")
        .replace("BRACES", """'{{ "{{ x }}" }}'""")
    )
    files |= {**samples.chart(template, values={"where": "stress"}, name="apps")}
    files["root.yaml"]["spec"]["source"]["path"] = "charts/apps"
    assert names(retried(make(files), failed, "charts/apps")) == [again]


def folder_app(files):
    layout = charts.under_argo(files)
    layout[BASE] = application(narrow="/suite", sources=[git_source(path="suite")])
    return layout


PLAIN = {
    "suite/jobs.yaml": "".join(charts.job(name) for name in ("a", "b"))
    .replace(charts.RELEASE, "soak")
    .replace("{{ $.Values.tag | default 1 }}", "1")
}
INFLATED = {
    **{path.replace("charts/", "suite/charts/"): text for path, text in charts.UNLABELLED.items()},
    "suite/kustomization.yaml": kustomization(
        helmCharts=[{"name": "own", "releaseName": "x", "valuesInline": {"tag": 2}}]
    ),
}


@pytest.mark.parametrize(
    ("files", "failed"),
    [
        (PLAIN, "b"),
        ({**PLAIN, "suite/kustomization.yaml": kustomization("jobs.yaml", namePrefix="p-")}, "p-b"),
        (INFLATED, "x-beta"),
    ],
    ids=["a folder", "a kustomization", "helmCharts"],
)
def test_an_application_that_is_no_chart_is_picked_by_workload(make, files, failed):
    assert names(retried(make(folder_app(files)), failed)) == [f"{failed}-retry1"]


def test_a_kustomization_may_not_bring_helm_plugins(make):
    content = {**INFLATED["suite/kustomization.yaml"], "helmGlobals": {"configHome": "plugins"}}
    repo = make(folder_app({**INFLATED, "suite/kustomization.yaml": content}))
    assert "configHome" in repo.refuses("init", code=2)


@pytest.mark.parametrize(
    ("generator", "folder"),
    [({"list": {}}, "lab/apps"), ({"git": {"directories": [{"path": "lab/apps/*"}]}}, "gitgen-retries")],
)
def test_init_finds_the_applications_of_an_application_set(make, generator, folder):
    files = charts.under_argo(charts.UNLABELLED)
    live = files[BASE]
    deployed = engines.under_argo(make(files, name="plain"))
    files[BASE] = manifest(
        "argoproj.io/v1alpha1", "ApplicationSet", "suites", "argocd", spec={"generators": [generator]}
    )
    live["metadata"]["ownerReferences"] = [{"kind": "ApplicationSet", "name": "suites", "controller": True}]
    live["spec"]["destination"] = {"name": "spoke-eu", "namespace": "stress"}
    repo = make(files)
    said = repo.refuses("init", code=2).replace(os.environ["KUBECONFIG"], "<kubeconfig>")
    worded("charts/an-application-set-and-no-cluster", said)
    dump = repo.see(live, engines.as_cluster(deployed, {"soak-beta": "error"}, argo=True))
    said = repo.gitgen("init", "--snapshot", dump).out
    worded(f"charts/an-application-set-of-{next(iter(generator))}", lines_with(said, f" {folder},", f" {folder}."))
    assert "gitgen/spoke-eu/gitgen.yaml" in said
    assert "engineContext" in said
    repo.commit({})
    assert repo.retry() == ["beta"]


@pytest.mark.parametrize(
    ("files", "refused"),
    [
        ({".sourceignore": "/*\n!/charts/\n!/lab/apps/\n"}, False),
        ({".sourceignore": "/*\n!/charts/\n!/lab/apps/soak.yaml\n!/lab/apps/kustomization.yaml\n"}, True),
        ({".sourceignore": "values.yaml\n!/charts/**\n"}, True),
        ({".sourceignore": "values.yaml\n", "lab/.sourceignore": "!values.yaml\n"}, False),
        ({"lab/apps/.sourceignore": "\ufeff# Ours\r\n/*-retry*/\r\n"}, True),
        ({"source.yaml": samples.source(namespace="flux-system", ignore="**/values.yaml\n")}, True),
    ],
)
def test_a_retry_that_flux_would_ignore_is_refused(plain, files, refused):
    lab = plain({**samples.flux_files(), SYNC: flux_sync(), **files}, samples.USUAL)
    if refused:
        assert "lab/apps/soak-retry1" in lab.refusal(RefusalKind.NOT_APPLIED).remedy
    else:
        assert lab.proof()["scenarios"] == ["a"]


def test_an_allow_list_hides_a_stray_file_only_if_it_leaves_it_out(plain):
    stray = {**samples.flux_files(), "lab/apps/kustomization.yaml": None, "lab/apps/notes.yaml": {"to": "do"}}
    allowed = plain({**stray, ".sourceignore": "/*\n!/charts/\n!/lab/\n"}, samples.USUAL)
    assert "lab/apps/notes.yaml" in allowed.refusal(RefusalKind.NOT_APPLIED).remedy
    left_out = plain({**stray, ".sourceignore": "/*\n!/charts/\n!/lab/\nnotes.yaml\n"}, samples.USUAL)
    assert left_out.proof()["scenarios"] == ["a"]


@pytest.mark.parametrize(
    ("phase", "spec", "verdict"),
    [
        ("Succeeded", {}, "passed"),
        ("Failed", {}, "failed/error"),
        ("Error", {}, "failed/error"),
        ("Failed", {"shutdown": "Terminate"}, "cancelled"),
    ],
)
def test_an_argo_workflow_is_judged_by_its_phase(plain, phase, spec, verdict):
    kind = {"apiVersion": "argoproj.io/v1alpha1", "kind": "Workflow", "passed": "Completed", "failed": "Failed"}
    lab = plain({**samples.flux_files(), CONFIG: config({"kinds": [kind]})})
    workflow, pod = samples.job("a", "pass" if phase == "Succeeded" else "error")
    pod["metadata"]["ownerReferences"][0]["kind"] = "Workflow"
    status = {"phase": phase, "finishedAt": at(100), "conditions": [{"type": "Completed", "status": "True"}]}
    lab.see({**workflow, "apiVersion": kind["apiVersion"], "kind": "Workflow", "spec": spec, "status": status}, pod)
    assert lab.verdicts()["a"] == verdict
