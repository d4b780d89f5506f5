"""demo, init and doctor."""

import pytest

from gitgen.checks import limits
from tests.support import flux, samples
from tests.support.golden import golden
from tests.support.layouts import BASE, FLUX, SYNC, TWO, argo_files, beside, overlay, plainest
from tests.support.repos import ROOT, Repo, files_in, to_yaml
from tests.support.samples import CONFIG, application, chart, flux_sync, git_source, helm_release, job_template, jobs


def test_the_demo_renders_when_it_can_and_never_writes_over_anything(repo, tmp_path):
    repo.gitgen("demo", tmp_path / "demo")
    record = Repo(tmp_path / "demo").yaml("staging/apps/soak-retry1/retry.yaml")
    assert limits.CHECK.claim in record["checks"]
    assert str(repo.root) in repo.refuses("demo", repo.root, code=2)


@pytest.mark.parametrize(
    ("changes", "expected"),
    [
        ({}, {"manifest": "../../lab/apps/soak.yaml"}),
        (
            FLUX["a map, partly in the chart's defaults"][0],
            {"manifest": "../../lab/apps/soak.yaml", "scenarios": {"path": "suite.cases"}},
        ),
        (
            {
                **chart(job_template("range .Values.tests", ".id", label="case")),
                **beside(values={"tests": [{"x": 1, "id": "a"}, {"x": 1, "id": "b"}]}),
            },
            {"manifest": "../../lab/apps/soak.yaml", "scenarios": {"path": "tests", "key": "id", "label": "case"}},
        ),
        (
            {**overlay(), "prod/kustomization.yaml": None},
            {"manifest": "../../base/soak.yaml", "overlay": "../../lab/apps"},
        ),
    ],
)
def test_init_and_retry_is_all_that_it_takes(make, renderers, changes, expected):
    web = {
        **chart("kind: Service\napiVersion: v1\nmetadata: {name: web}", name="web"),
        "web.yaml": helm_release("web", path="charts/web"),
    }
    label = expected.get("scenarios", {}).get("label", "scenario")
    repo = make(plainest({**changes, **web, CONFIG: None}), jobs(options={"label": label}, a="error", b="running"))
    repo.gitgen("init")
    assert repo.yaml("gitgen/default/gitgen.yaml") == {"version": 1, "releases": [expected]}
    assert repo.retry() == ["a"]
    assert repo.gitgen("init", "-o", "json").json["environments"] == []


def test_init_gives_each_overlay_of_one_base_an_environment(make, renderers):
    repo = make(plainest({**overlay(), CONFIG: None}))
    assert sorted(each["file"] for each in repo.gitgen("init", "-o", "json").json["environments"]) == [
        "gitgen/apps/gitgen.yaml",
        "gitgen/prod/gitgen.yaml",
    ]


def test_init_does_not_break_a_build_that_scans_the_whole_repository(make, renderers):
    packaged = make(chart(job_template()), name="chart")
    files = {
        BASE: (
            samples.source(url=f"file://{packaged.root}", ref={"branch": "main"}),
            helm_release(path="charts/own", values=TWO),
        ),
        SYNC: flux_sync("./"),
    }
    repo = make(files)
    before = flux.build(repo.root, SYNC)
    golden("init.txt", repo.gitgen("init").out)
    assert repo.yaml("gitgen/default/gitgen.yaml")
    assert flux.build(repo.root, SYNC) == before


def test_init_writes_what_the_argo_cd_example_has(make, renderers):
    example = files_in(ROOT / "environments/argocd", "environments/argocd")
    expected = example.pop("environments/argocd/gitgen.yaml")
    repo = make({**samples.STRESS, **example})
    repo.gitgen("init")
    assert repo.text("environments/argocd/gitgen.yaml") == expected.decode()


def test_init_names_the_template_that_renders_each_application_of_a_parents_chart(make, renderers):
    def child(name):
        return to_yaml(application(name, source=git_source(path="charts/own", valuesObject=TWO)))

    # Only a render shows that the second template makes an Application.
    parent = chart("# Nothing here\n", child("soak"), '{{ include "load" . }}', name="parent")
    parent["charts/parent/templates/_load.tpl"] = '{{ define "load" }}' + child("load") + "{{ end }}"
    needs_values = chart('{{ fail "give some values" }}', name="strict")
    repo = make({**chart(job_template()), **parent, **needs_values})
    assert repo.gitgen("init").err == ""
    releases = repo.yaml("gitgen/default/gitgen.yaml")["releases"]
    assert {release["name"]: release["manifest"] for release in releases} == {
        "soak": "../../charts/parent/templates/1.yaml",
        "load": "../../charts/parent/templates/2.yaml",
    }


HAZARDS = {
    "Revision": plainest(beside(values=TWO, template={"reconcileStrategy": "Revision"})),
    "disableWait": plainest(beside(values=TWO, install={})),
    "remediation": plainest(beside(values=TWO, upgrade={"disableWait": True, "remediation": {"retries": 1}})),
    "RetryOnFailure": plainest(
        beside(values=TWO, install={"disableWait": True, "strategy": {"name": "RetryOnFailure"}})
    ),
    "drift": plainest(beside(values=TWO, driftDetection={"mode": "enabled"})),
    "ttlSecondsAfterFinished": plainest(
        chart(job_template().replace("\nspec:", "\nspec:\n  ttlSecondsAfterFinished: 0"))
    ),
    "scenarios.label": plainest(chart(job_template(label="case"))),
    "selfHeal": argo_files(
        {"source": git_source(path="charts/own", valuesObject=TWO), "syncPolicy": {"automated": {"selfHeal": True}}}
    ),
    "any commit": argo_files({})
    | {BASE: application(narrow=None, source=git_source(path="charts/own", valuesObject=TWO))},
}


@pytest.mark.parametrize("word", HAZARDS)
def test_doctor_names_each_hazard_and_its_fix(make, renderers, word):
    checks = make(HAZARDS[word], jobs(a="running", b="running")).gitgen("doctor", "-o", "json", code=1).json["checks"]
    (problem,) = (check for check in checks if check["level"] == "problem")
    assert word in problem["detail"] + problem["fix"]


def diagnoses(repo, code=0):
    return repo.gitgen("doctor", "-o", "json", code=code).json["checks"]


@pytest.mark.parametrize(("ignored", "is_a_problem"), [("*-again*/", True), ("*-retry*/", False)])
def test_doctor_looks_where_retry_name_would_put_a_retry(make, renderers, ignored, is_a_problem):
    settings = samples.config({"retryName": "{{ release }}-again{{ n }}"})
    repo = make(plainest({CONFIG: settings, "lab/apps/.sourceignore": ignored}), jobs(a="error", b="running"))
    problems = [check["detail"] for check in diagnoses(repo, code=int(is_a_problem)) if check["level"] == "problem"]
    assert ["soak-again1" in problem for problem in problems] == ([True] if is_a_problem else [])


def test_doctor_says_that_a_token_is_missing_and_that_it_reads_the_commit(repo):
    repo.commit({samples.CONFIG: samples.config(forge={"type": "gitea"})})
    repo.git("remote", "add", "origin", samples.URL)
    repo.write({"lab/apps/soak.yaml": repo.text("lab/apps/soak.yaml") + "# mended\n"})
    ran = repo.gitgen("doctor")
    golden("doctor.txt", ran.out + ran.err)
